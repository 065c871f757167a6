import { basename, dirname, join, resolve } from "node:path";
import type { Machine } from "../../../io/machine.ts";
import { diskFile, entriesOf, statOf } from "../../../io/read-files.ts";
import { removeFile } from "../../../io/write-files.ts";
import { derivedFile } from "../../../log/source.ts";
import type { FoundSession, SessionStore } from "../common/agent.ts";
import type { StoreOf } from "../common/define.ts";
import { editorFolders, projectOfStorage } from "../common/editor.ts";
import { foundFile, storageBySuffix } from "../common/file-store.ts";

export const root = (machine: Machine): string => machine.agentRoot ?? join(editorFolders(machine, "Code")[0], "User");

const roots = (machine: Machine): string[] => [
  ...new Set([
    root(machine),
    ...[
      ...["Code", "Code - Insiders"].flatMap((product) => editorFolders(machine, product)),
      join(machine.home, ".vscode-server", "data"),
      ...(machine.env.VSCODE_APPDATA ? [join(machine.env.VSCODE_APPDATA, "Code")] : []),
      ...(machine.env.VSCODE_PORTABLE ? [join(machine.env.VSCODE_PORTABLE, "user-data")] : []),
    ].map((folder) => join(folder, "User")),
  ]),
];

function chatsIn(folder: string): FoundSession[] {
  const chats = entriesOf(folder).flatMap(({ name }) => {
    const id = /^(.+)\.jsonl?$/.exec(name)?.[1];
    return (id && foundFile(join(folder, name), id)) || [];
  });
  // VS Code leaves the document behind when it starts a log, and reads the log.
  const logged = new Set(chats.filter(({ path }) => path.endsWith(".jsonl")).map(({ nativeId }) => nativeId));
  return chats.filter(({ path, nativeId }) => path.endsWith(".jsonl") || !logged.has(nativeId));
}

const below = (folder: string, ...rest: string[]): string[] =>
  entriesOf(folder).map(({ name }) => join(folder, name, ...rest));

const chatFolders = (user: string): string[] => [
  ...below(join(user, "workspaceStorage"), "chatSessions"),
  join(user, "globalStorage", "emptyWindowChatSessions"),
  ...below(join(user, "profiles"), "globalStorage", "emptyWindowChatSessions"),
];

export const store: StoreOf<SessionStore> = ({ name }) => ({
  root,
  otherRoots: roots,
  storageOf: storageBySuffix,
  find: (machine) => roots(machine).filter(statOf).flatMap(chatFolders).flatMap(chatsIn),
  open(session, machine) {
    const path = resolve(machine.cwd, session.path);
    const cwd = basename(dirname(path)) === "chatSessions" ? projectOfStorage(dirname(dirname(path))) : undefined;
    const workspace = cwd === undefined ? [] : [derivedFile("workspace.json", { cwd })];
    return { format: name, files: [diskFile(path, root(machine)), ...workspace] };
  },
  removeCopies({ path, nativeId }) {
    const copies = [
      ...(path.endsWith(".jsonl") ? [path.slice(0, -1)] : []),
      join(dirname(path), "..", "GitHub.copilot-chat", "transcripts", `${nativeId}.jsonl`),
    ].filter(statOf);
    copies.forEach(removeFile);
    return copies;
  },
});
