import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import yazl from "yazl";
import { ExportJob } from "../../src/archive/exchange/export.ts";
import { EXPORT_FORMATS } from "../../src/archive/exchange/export-formats.ts";
import { importPath } from "../../src/archive/exchange/import.ts";
import { writeOutput } from "../../src/archive/exchange/write-output.ts";
import { verify } from "../../src/archive/verify.ts";
import { chosenSessions } from "../../src/cli/commands/export-selection.ts";
import { withSession } from "../../src/cli/open-session.ts";
import { piecesOf } from "../../src/formats/documents/common/container.ts";
import { openZip } from "../../src/formats/documents/common/zip.ts";
import { sha256 } from "../../src/log/ids.ts";
import { archivePath, withWorkspace } from "../../src/sessions/workspace.ts";
import { tempFolder } from "../support/home.ts";

export const importInto = (machine, path, options?) =>
  withWorkspace(machine, "write", (workspace) => importPath(workspace, path, options));
export const load = (machine, reference) =>
  withSession(machine, "read", reference, async (_workspace, session) => session);
export const problemsOf = (machine) =>
  withWorkspace(machine, "read", async ({ store }) => verify(store.archive).problems);
export const archiveHash = (machine) => existsSync(archivePath(machine)) && sha256(readFileSync(archivePath(machine)));
export const jsonLines = (path) =>
  readFileSync(path, "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));

/** Returns the path of the export. */
export function exportOf(machine, reference, name = "bundle", options = {}) {
  const format = EXPORT_FORMATS.get(name);
  const path = join(tempFolder(), `out${format.extension}`);
  return withWorkspace(machine, "read", async (workspace) => {
    const sessions = chosenSessions(workspace, [reference], {}, () => {});
    await writeOutput(path, format.write(new ExportJob(workspace, sessions, options)));
    return path;
  });
}

export function fileOf(name, content) {
  const path = join(tempFolder(), name);
  writeFileSync(path, content);
  return path;
}

export function zipBytes(files, compress = true) {
  const zip = new yazl.ZipFile();
  for (const [name, content] of Object.entries<string | Buffer>(files))
    zip.addBuffer(Buffer.from(content), name, { compress });
  zip.end();
  return buffer(zip.outputStream);
}

export async function unzipped(path) {
  const zip = await openZip(path);
  const files = {};
  for (const member of zip.members) files[member.name] = Buffer.concat(await piecesOf(member));
  zip.close();
  return files;
}

/** A bundle after `change`, with the manifest's file hashes brought up to date. */
export async function edited(path, change) {
  const files = await unzipped(path);
  const manifest = JSON.parse(files["manifest.json"]);
  change(manifest, files);
  for (const name of Object.keys(manifest.files)) if (files[name]) manifest.files[name] = sha256(files[name]);
  return fileOf("edited.carryon", await zipBytes({ ...files, "manifest.json": JSON.stringify(manifest) }));
}

/** All that an export holds, as text. */
export const contentOf = async (path) =>
  path.endsWith(".carryon")
    ? Object.entries(await unzipped(path))
        .flat()
        .join("\n")
    : readFileSync(path, "utf8");
