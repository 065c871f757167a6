import { createHash } from "node:crypto";
import { closeSync, cpSync, openSync, readFileSync, rmSync, writeSync } from "node:fs";
import { repair } from "../../src/archive/repair/repair.ts";
import { search } from "../../src/archive/search/search.ts";
import { openDatabase, releaseClosedDatabases } from "../../src/io/sqlite.ts";
import { sha256 } from "../../src/log/ids.ts";
import { bytesOf } from "../../src/log/source.ts";
import { loadArchived } from "../../src/sessions/load.ts";
import { readVaults } from "../../src/sessions/vaults.ts";
import { archivePath, dataFolder } from "../../src/sessions/workspace.ts";
import { archivedSource } from "../../src/store/source-blocks.ts";
import { pull } from "../../src/vault/pull.ts";
import { withVault } from "../../src/vault/vault.ts";
import { tempFolder } from "../support/home.ts";
import { inArchive } from "./support.ts";

export const PAGE = 8192;

/** Text that does not compress. */
export const noise = (seed: string, length: number) =>
  createHash("shake256", { outputLength: length / 2 })
    .update(seed)
    .digest("hex");

/** Each page of each table and index, with its `name`, `pageno`, `pagetype`, and `path`, which is `/` for a root. */
export async function pagesOf(machine) {
  const database = openDatabase(archivePath(machine));
  const pages = database.prepare("SELECT dbstat.*, type FROM dbstat LEFT JOIN sqlite_master USING (name)").all();
  database.close();
  await releaseClosedDatabases();
  return pages as object[] as { name: string; pageno: number; pagetype: string; path: string; type: string }[];
}

export function overwritePage(machine, number, bytes = Buffer.alloc(PAGE)) {
  const descriptor = openSync(archivePath(machine), "r+");
  writeSync(descriptor, bytes, 0, bytes.length, (number - 1) * PAGE);
  closeSync(descriptor);
}

/** Zeroes the first page of each of these tables or indexes. */
export async function loseRoots(machine, ...names) {
  const roots = (await pagesOf(machine)).filter(({ name, path }) => names.includes(name) && path === "/");
  for (const { pageno } of roots) overwritePage(machine, pageno);
}

/** Returns a function that puts the data folder back as it is now. */
export async function snapshotOf(machine) {
  await releaseClosedDatabases();
  const copy = tempFolder();
  cpSync(dataFolder(machine), copy, { recursive: true });
  return () => {
    rmSync(dataFolder(machine), { recursive: true });
    cpSync(copy, dataFolder(machine), { recursive: true });
  };
}

export function repaired(machine) {
  const [settings] = readVaults(machine);
  const pullAgain = async (workspace, again) => {
    await withVault(workspace, settings, {}, (vault) => pull(vault, { again }));
  };
  return repair(machine, { pull: settings && pullAgain });
}

/** All that a user can get out of the archive, by session. */
export const holdingsOf = (machine, query = "cart") =>
  inArchive(machine, async ({ store }) => {
    const { hits } = await search(store, query, { limit: 1000 });
    const holdings = {};
    for (const { header, title, cwd, name, head } of await store.sessions()) {
      const { events, artifacts } = await loadArchived(store, header.id);
      holdings[header.id] = {
        listing: { header, title, cwd, name, head },
        events: sha256(JSON.stringify(events)),
        artifacts: [...artifacts.keys()].sort(),
        files: store.archive
          .sourceVersions(header.id)
          .map((version) => archivedSource(store, header.id, version).files.map((file) => sha256(bytesOf(file)))),
        hits: hits.filter(({ session }) => session === header.id).length,
      };
    }
    return holdings;
  });

export const bytesOfArchive = (machine) => readFileSync(archivePath(machine));
