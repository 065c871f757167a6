import { join, posix } from "node:path";
import { commandsOf, hasFailed, isEdit, type ToolUse, toolUsesOf } from "../../context/handoff/tool-uses.ts";
import { simpleCommands } from "../../context/shell.ts";
import { pathKey, plainPath, comparablePath } from "../../io/paths.ts";
import type { LoadedSession } from "../../sessions/load.ts";
import type { Project } from "../../sessions/project.ts";
import { relocated } from "../relocate.ts";
import { entryAt } from "./safe-paths.ts";

/** A file system's clock is coarser than an agent's. Any more slack would take files that the user made. */
const SLACK_MS = 20;
/** A call may wait for hours for its approval, and runs only at the end of that time. */
const MAX_RUN_MS = 5 * 60_000;
/** Naming a file to one of these does not make it. */
const ONLY_LOOKS = /^(ls|grep|rg|wc|find|fd|diff|file|stat|du|test|\[|echo|git|awk|jq|\w+sum)$/;

function ranAt({ entry, result }: ToolUse, timeMs: number): boolean {
  const endMs = Date.parse(result?.event.at ?? "");
  return timeMs <= endMs + SLACK_MS && timeMs >= Math.max(Date.parse(entry.event.at), endMs - MAX_RUN_MS) - SLACK_MS;
}

const wordsThatMayWrite = (command: string): string[] =>
  simpleCommands(command).flatMap((words) =>
    ONLY_LOOKS.test(words[0] ?? "") ? [] : words.join(" ").split(/[\s'"=/\\(),]+/),
  );

/** What a line of work shows of the files that it made in a work tree. */
export class WrittenFiles {
  readonly #root: string;
  /** By `pathKey`: the files that a call wrote or edited, or that came with earlier changes. */
  readonly #written = new Set<string>();
  readonly #read = new Set<string>();
  readonly #commands: ToolUse[] = [];
  /** The first command that has each word, by the word's last segment. */
  readonly #named = new Map<string, number>();

  constructor(project: Project, line: LoadedSession[]) {
    const { root } = project;
    this.#root = root;
    for (const { info, events } of line) {
      const [oldRoot, cwd] = [project.repositories.of(info)?.root ?? root, project.folderOf(info)];
      const keysOf = (paths: string[] = []): string[] =>
        paths.map((path) => {
          const inFolder = relocated(path, info.cwd ? [info.cwd] : [], cwd);
          const rooted = posix.isAbsolute(plainPath(path)) ? comparablePath(path) : join(cwd, path);
          return pathKey(inFolder ?? relocated(path, [oldRoot], root) ?? rooted);
        });
      for (const event of events) {
        if (event.type === "changes") for (const { path } of event.files) this.#written.add(pathKey(join(root, path)));
      }
      for (const use of toolUsesOf(events.map((event) => ({ session: info.id, format: info.agent, event })))) {
        for (const action of use.call.actions) {
          const known = isEdit(action) && !hasFailed(use) ? this.#written : action.kind === "read" && this.#read;
          if (known) for (const key of keysOf(action.paths)) known.add(key);
        }
        const commands = commandsOf(use);
        if (commands.length > 0) this.#commands.push(use);
        for (const word of commands.flatMap(wordsThatMayWrite)) {
          if (!this.#named.has(word)) this.#named.set(word, Date.parse(use.entry.event.at));
        }
      }
    }
  }

  /**
   * Whether a call wrote the file by name, or a command made it: it was born while one ran, or after one that names it
   * and does not read it. `path` is from the root.
   */
  made(path: string): boolean {
    if (this.#written.has(pathKey(join(this.#root, path)))) return true;
    const stats = entryAt(this.#root, path);
    if (!stats) return false;
    const bornMs = stats.birthtimeMs || stats.mtimeMs;
    const isNamed = bornMs >= (this.#named.get(posix.basename(path)) ?? Infinity);
    if (isNamed && !this.#read.has(pathKey(join(this.#root, path)))) return true;
    return this.#commands.some((use) => ranAt(use, bornMs));
  }
}
