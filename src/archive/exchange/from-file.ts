import { realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { manifestError } from "../../formats/documents/claude-ai/manifest.ts";
import { type Container, openFolder } from "../../formats/documents/common/container.ts";
import { diskFile, entriesOf, statOf } from "../../io/read-files.ts";
import { CarryonError, messageOf } from "../../log/errors.ts";
import { agentOf, sampleOf, unknownFile } from "../../sessions/detect.ts";
import { isImportableName } from "../../sessions/file-names.ts";
import type { Workspace } from "../../sessions/workspace.ts";
import { fromAgentFile, fromAgentFolder } from "./from-agent.ts";
import { sessionsInBundle } from "./from-bundle.ts";
import { chatsIn, checkMembers, isChatExtra, isChatList, looksLikeChats } from "./from-chats.ts";
import { type ImportItems, incomingOf, known } from "./import-item.ts";

const IMPORTABLE =
  "Carryon imports bundles, agents' session files and folders, ChatGPT and claude.ai exports, and saved API traffic.";

/** How many levels below a named folder an export is looked for. */
const MAX_FOLDER_DEPTH = 4;

const isZip = (name: string): boolean => /\.zip$/i.test(name);
/** One of the zips from OpenAI's Privacy Portal, which are read together. */
const isPortalZip = (name: string): boolean => /-(chatgpt|files)-\d+\.zip$/i.test(name);
const holdsChats = ({ members }: Container): boolean =>
  members.some(({ name }) => isChatList(name) || isChatExtra(name));

async function* fromChats({ store }: Workspace, { path, members }: Container): ImportItems {
  await checkMembers(members.filter((member) => member.path === undefined));
  yield* chatsIn(
    store,
    path,
    members.filter(({ name }) => isChatList(name)),
    members,
  );
}

/** `zipSize` is absent for a folder. */
async function* fromContainer(workspace: Workspace, container: Container, zipSize?: number): ImportItems {
  const { path, members } = container;
  const { readBundle } = await import("../../formats/documents/bundle/read.ts");
  const bundle = await readBundle(container);
  if (bundle) return yield* await sessionsInBundle(workspace, bundle, path);
  if (holdsChats(container)) return yield* fromChats(workspace, container);
  const { withInnerZips } = await import("../../formats/documents/common/inner-zips.ts");
  // A zip that the user once uploaded to a chat is one of its files.
  const isWanted =
    zipSize === undefined ? isPortalZip : (name: string) => isZip(name) && !/(^|\/)file[-_][^/]*$/.test(name);
  const whole = await withInnerZips(container, zipSize ?? members.reduce((sum, { size }) => sum + size, 0), isWanted);
  try {
    if (holdsChats(whole)) return yield* fromChats(workspace, whole);
  } finally {
    whole.close();
  }
  if (zipSize === undefined) return yield* fromLooseFiles(workspace, path, new Set());
  // One of claude.ai's zips holds the account's details alone.
  if (members.some(({ name }) => /(^|\/)users\.json$/.test(name))) return;
  throw new CarryonError({
    code: "unknown_format",
    message: `${path} is a zip with neither a bundle's manifest.json nor a conversations.json.`,
    remedy: `If it holds an agent's files, unpack it and import the folder. ${IMPORTABLE}`,
  });
}

/** Checked before walking a folder, which could be a whole home. */
const isExport = (folder: string): boolean =>
  entriesOf(folder).some(
    ({ name }) => isChatList(name) || isPortalZip(name) || /^(manifest|memories|projects)\.json$/.test(name),
  );

/** Imports one file or folder of many. If we only guessed that it holds sessions, an unknown format is not an error. */
async function* tryImport(offers: ImportItems, isGuess: boolean): ImportItems {
  try {
    yield* offers;
  } catch (error) {
    const code = error instanceof CarryonError ? error.code : "";
    const isOther = ["unknown_format", "empty_file", "binary_file", "links_only"].includes(code);
    if (!isGuess || !isOther) yield { problem: messageOf(error) };
  }
}

/** The files directly in a folder. `taken` holds an agent's session files; its settings and keys lie beside them. */
async function* fromLooseFiles(workspace: Workspace, folder: string, taken: Set<string>): ImportItems {
  const names = entriesOf(folder).flatMap((entry) => (entry.isDirectory() ? [] : entry.name));
  const hasZips = names.some(isZip);
  for (const name of names) {
    const path = join(folder, name);
    if (name.startsWith(".") || !isImportableName(name) || taken.has(path)) continue;
    if (taken.size > 0 && /auth|cred/.test(name)) continue;
    yield* tryImport(importItemsIn(workspace, path), taken.size > 0 || (hasZips && name.startsWith("manifest-")));
  }
}

/** Exports in subfolders, zipped or not. Other files there may belong to sessions, and are skipped. */
async function* fromExportsBelow(workspace: Workspace, folder: string, depth = 1): ImportItems {
  for (const entry of entriesOf(folder)) {
    if (!entry.isDirectory() || /^(\.|node_modules$|__MACOSX$)/.test(entry.name)) continue;
    const path = join(folder, entry.name);
    const names = entriesOf(path).flatMap((inner) => (inner.isFile() ? inner.name : []));
    if (names.some((name) => isChatList(name) || isPortalZip(name))) {
      yield* tryImport(fromContainer(workspace, openFolder(path)), true);
      continue;
    }
    for (const name of names) {
      // claude.ai names the file of a memory or a project by its id.
      const isItem = /^(memories|projects)$/.test(entry.name) && /^[\da-f-]{36}\.json$/.test(name);
      if (isItem || /\.(zip|carryon)$/i.test(name)) yield* tryImport(importItemsIn(workspace, join(path, name)), true);
    }
    if (depth < MAX_FOLDER_DEPTH) yield* fromExportsBelow(workspace, path, depth + 1);
  }
}

async function* fromFolder(workspace: Workspace, folder: string): ImportItems {
  const taken = new Set<string>();
  // An agent's folder comes first: Gemini CLI's has a projects.json too.
  yield* fromAgentFolder(workspace, folder, taken);
  if (taken.size === 0 && isExport(folder)) return yield* fromContainer(workspace, openFolder(folder));
  yield* fromLooseFiles(workspace, taken.size > 0 ? realpathSync(folder) : folder, taken);
  yield* fromExportsBelow(workspace, folder);
}

/** The uploads of an unpacked export lie beside its list, or one folder down. */
function chatsBeside(workspace: Workspace, path: string): ImportItems {
  const folder = dirname(path);
  const hasUploads =
    isChatList(basename(path)) && entriesOf(folder).some(({ name }) => /^(chat\.html$|file[-_])/.test(name));
  const files = hasUploads ? openFolder(folder).members.filter(({ name }) => /(^|\/)file[-_][^/]*$/.test(name)) : [];
  return chatsIn(workspace.store, path, [{ ...diskFile(path), name: path }], files);
}

/** The sessions in a file or folder of any kind that Carryon imports. Changes nothing. */
export async function* importItemsIn(workspace: Workspace, path: string): ImportItems {
  if (statOf(path)?.isDirectory()) return yield* fromFolder(workspace, path);
  const sample = sampleOf(path);
  if (sample.text.startsWith("PK") || (/\.(carryon|zip)$/.test(path) && sample.text !== "")) {
    const { openZip } = await import("../../formats/documents/common/zip.ts");
    const zip = await openZip(path);
    try {
      return yield* fromContainer(workspace, zip, statOf(path)?.size ?? 0);
    } finally {
      zip.close();
    }
  }
  const agent = agentOf(sample);
  if (agent) return yield* fromAgentFile(workspace, agent, path);
  if (looksLikeChats(sample.text) || isChatList(path)) return yield* chatsBeside(workspace, path);
  const { savedTraffic } = await import("../../formats/providers/saved.ts");
  if (savedTraffic.recognizes(sample)) {
    const source = savedTraffic.sourceToKeep({ format: savedTraffic.name, files: [diskFile(path, dirname(path))] });
    const incoming = await incomingOf(workspace.store, savedTraffic, source, path);
    // The id is a hash of the content, so a session with this id already holds the same traffic.
    const isKnown = await workspace.store.session(incoming.row.header.id);
    return yield isKnown ? known(incoming) : { saves: [incoming] };
  }
  const linksOnly = manifestError(path, sample.text);
  if (linksOnly) throw linksOnly;
  const { code, message } = unknownFile(sample);
  throw new CarryonError({ code, message: message.replace(/ \([^()]*\)\.$/, "."), remedy: IMPORTABLE });
}
