import { readdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { errorCode, fileError } from "../../io/file-errors.ts";
import { makeFolder, removeQuietly } from "../../io/write-files.ts";
import { MAX_OBJECT_BYTES, type VaultStorage } from "./storage.ts";

async function unlessMissing<Result>(path: string, read: () => Promise<Result>): Promise<Result | undefined> {
  try {
    return await read();
  } catch (error) {
    if (errorCode(error) === "ENOENT") return undefined;
    throw fileError(error, "read", path);
  }
}

/** Not `writeAtomically`: a draft must carry its object's name, so that an erasure finds it too. */
async function write(path: string, bytes: Uint8Array): Promise<void> {
  const draft = join(dirname(path), `.${basename(path)}.tmp`);
  try {
    makeFolder(dirname(path));
    await writeFile(draft, bytes, { flag: "wx", mode: 0o600, flush: true });
    await rename(draft, path);
  } catch (error) {
    removeQuietly(draft);
    throw fileError(error, "write", path);
  }
}

async function read(path: string): Promise<Uint8Array> {
  const stats = await stat(path);
  return stats.isFile() && stats.size <= MAX_OBJECT_BYTES ? readFile(path) : new Uint8Array();
}

export const folderStorage = (root: string): VaultStorage => ({
  isPaged: false,
  list: async (folder) => (await unlessMissing(join(root, folder), () => readdir(join(root, folder)))) ?? [],
  get: (name) => unlessMissing(join(root, name), () => read(join(root, name))),
  put: (name, bytes) => write(join(root, name), bytes),
  remove: (name) =>
    rm(join(root, name), { force: true }).catch((error: unknown) => {
      throw fileError(error, "write", join(root, name));
    }),
  close() {},
});
