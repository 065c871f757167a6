import { basename, relative } from "node:path";
import { commandsOf, hasFailed, isEdit, type ToolUse, toolUsesOf } from "../context/handoff/tool-uses.ts";
import type { HistoryEntry } from "../context/history.ts";
import { agentNamed } from "../formats/agents/registry.ts";
import { isInside, realPath } from "../io/paths.ts";
import { readText, statOf } from "../io/read-files.ts";
import { relocated } from "./relocate.ts";

const MAX_COMPARED_BYTES = 8 * 1024 * 1024;
const CHANGES_FILES = /\b(rm|mv|del|unlink|Remove-Item|Move-Item|git (checkout|restore))\s/;

/** Whether a file's text, without white space, is as an edit left it. */
type Check = (text: string) => boolean;

// Line endings, indentation and wrapping are changed by git and by formatters, and lose no work.
const squeezed = (text: string): string => text.replace(/\s+/g, "");

/** The text that each hunk of a unified diff leaves in the file. */
const hunksOf = (diff: string): string[] =>
  diff
    .split(/^@@.*$/m)
    .slice(1)
    .map((hunk) => squeezed(hunk.replace(/^([-\\].*|[+ ])/gm, "")));

/** Undefined if the record does not show what the edit left, as for a deletion. */
function checkOf({ entry, call, result: answer }: ToolUse, path: string, isOnlyPath: boolean): Check | undefined {
  const change = agentNamed(entry.format)?.tools.toPortable(call);
  if (change?.kind === "write") return (text) => text === squeezed(change.content);
  if (change?.kind === "edit") {
    return (text) => {
      const [before, after] = [squeezed(change.before), squeezed(change.after)];
      const onlyRemoved = before !== after && before.includes(after);
      return text.includes(after) && !(onlyRemoved && text.includes(before));
    };
  }
  const diff = (answer?.event.diff ?? "").split(/^(?=--- .*\n\+\+\+ )/m).find((section) => {
    const name = /^\+\+\+ (.*)/m.exec(section)?.[1];
    return name !== "/dev/null" && section.includes("@@") && (isOnlyPath || name?.endsWith(path));
  });
  return diff === undefined ? undefined : (text) => hunksOf(diff).every((hunk) => text.includes(hunk));
}

/** The files in `cwd` that are missing, or are not as the session's last edit of them left them. */
export function filesThatDiffer(
  branch: HistoryEntry[],
  oldFolders: string[],
  cwd: string,
  except?: Set<string>,
): string[] {
  const checks = new Map<string, () => Check | undefined>();
  const places = new Map<string, string | undefined>();
  for (const step of toolUsesOf(branch)) {
    if (!step.result || hasFailed(step)) continue;
    // What a command made of a file is not recorded.
    for (const command of commandsOf(step).filter((text) => CHANGES_FILES.test(text))) {
      for (const path of checks.keys()) if (command.includes(basename(path))) checks.delete(path);
    }
    const paths = step.call.actions.filter(isEdit).flatMap((action) => action.paths ?? []);
    for (const recorded of paths) {
      const path = places.get(recorded) ?? relocated(recorded, oldFolders, cwd);
      places.set(recorded, path);
      if (path) checks.set(path, () => checkOf(step, recorded, paths.length === 1));
    }
  }
  return [...checks].flatMap(([path, lastCheck]) => {
    const check = lastCheck();
    if (!check || except?.has(path)) return [];
    const stats = statOf(path);
    if (!stats?.isFile()) return `${relative(cwd, path)} (missing)`;
    if (stats.size > MAX_COMPARED_BYTES || !isInside(cwd, realPath(path))) return [];
    return check(squeezed(readText(path) ?? "")) ? [] : relative(cwd, path);
  });
}
