import { basename, dirname, relative, resolve } from "node:path";
import type { HistoryEntry } from "../context/history.ts";
import type { Agent } from "../formats/agents/common/agent.ts";
import type { Machine } from "../io/machine.ts";
import { isInside, isSamePath, realPath } from "../io/paths.ts";
import { statOf } from "../io/read-files.ts";
import { groupBy } from "../log/lists.ts";
import type { LedgerLine, Pointer } from "../log/types.ts";
import { projectFolders } from "../sessions/work-tree.ts";
import { type DiskFile, instructionsOnDisk, LEADS_OUT, plainText } from "./instruction-files.ts";
import { relocated } from "./relocate.ts";

export interface InstructionFile {
  name: string;
  text: string;
  /** The event that holds it, when its text is not from the disk. */
  origin?: Pointer;
}

/** An agent that the work has passed through. `folder` is where it ran, if that was on this machine. */
export interface EarlierAgent {
  agent: Agent;
  folder?: string;
}

export interface Instructions {
  /** What the work was done under, and the target will not load by itself. */
  missing: InstructionFile[];
  refused: { name: string; reason: string }[];
}

interface Recorded {
  path: string;
  text: string;
  origin: Pointer;
}

/** The newest recorded text of each instruction file, under the path that it has now. */
function inLog(branch: HistoryEntry[], oldFolders: string[], cwd: string): Recorded[] {
  const files = new Map<string, Recorded>();
  for (const { session, event } of branch) {
    if (event.type !== "instructions" || !event.text?.trim()) continue;
    // Other developer text is the harness's own.
    if (event.kind !== "project" && (event.kind !== "developer" || event.path === undefined)) continue;
    const named = event.path ?? "project instructions";
    const path = relocated(named, oldFolders, cwd) ?? (/^[A-Za-z]:/.test(named) ? named : resolve(cwd, named));
    files.set(path, { path, text: plainText(event.text), origin: { session, event: event.id } });
  }
  return [...files.values()];
}

/** By whole lines, so that "use tabs" is not found in "never use tabs". */
const holds = (whole: string, part: string): boolean => `\n${whole}\n`.includes(`\n${part}\n`);

/** Some agents record several files as one, with a line between them. This leaves what none of `known` has. */
function without(text: string, known: string[]): string {
  const rest = known.reduce((left, part) => (part ? left.replace(`\n${part}\n`, "\n") : left), `\n${text}\n`);
  return /\S/.test(rest.replace(/^--- .* ---$/gm, "")) ? rest.trim() : "";
}

/** The disk has the newer text of a file that is in both. A record of several files is named as if it were in `cwd`. */
const isOnDisk = ({ path }: Recorded, disk: DiskFile[], cwd: string): boolean =>
  disk.some(
    (file) =>
      [file.path, file.realPath].includes(path) ||
      (isSamePath(dirname(path), cwd) && basename(path) === basename(file.path) && isInside(dirname(file.path), cwd)),
  );

export function instructionsFor(
  machine: Machine,
  { branch, earlier, oldFolders }: { branch: HistoryEntry[]; earlier: EarlierAgent[]; oldFolders: string[] },
  target: Agent,
  cwd: string,
): Instructions {
  const root = projectFolders(cwd).at(-1) ?? cwd;
  const nameOf = (path: string): string => {
    if (isInside(root, path)) return relative(cwd, path);
    return isInside(machine.home, path) ? `~/${relative(machine.home, path)}` : path;
  };
  const loaded = instructionsOnDisk(machine, target, cwd, cwd);
  const disk = earlier.flatMap(({ agent, folder }) => instructionsOnDisk(machine, agent, cwd, folder));
  const known = loaded.map(({ text }) => text);
  const seen = new Set(loaded.map(({ realPath }) => realPath));
  const result: Instructions = { missing: [], refused: [] };
  const carry = (path: string, text: string, origin?: Pointer): void => {
    if (!text || known.some((whole) => holds(whole, text))) return;
    known.push(text);
    result.missing.push({ name: nameOf(path), text, origin });
  };

  for (const { path, realPath, text, onlyImports, refusal } of disk) {
    if (seen.has(realPath)) continue;
    seen.add(realPath);
    if (refusal) result.refused.push({ name: nameOf(path), reason: refusal });
    else if (!onlyImports) carry(path, text);
  }
  for (const file of inLog(branch, oldFolders, cwd)) {
    const { path, text, origin } = file;
    if (isOnDisk(file, [...disk, ...loaded], cwd)) continue;
    // The agent may have followed a link that Carryon does not.
    const leadsOut = isInside(root, path) && !!statOf(path) && !isInside(root, realPath(path));
    if (leadsOut) result.refused.push({ name: nameOf(path), reason: LEADS_OUT });
    else carry(path, without(text, known), origin);
  }
  return result;
}

/** The ledger's lines for instruction files. They are items beside the source's own records of them. */
export function instructionLines({ missing, refused }: Instructions, note: string): LedgerLine[] {
  const what = "instruction file";
  const cut = missing.filter(({ text }) => !note.includes(text.toWellFormed())).length;
  const byReason = [...groupBy(refused, ({ reason }) => reason)];
  const lines: LedgerLine[] = [
    { what, fate: "converted", count: missing.length - cut, reason: "sent with the arrival note" },
    { what, fate: "shortened", count: cut, reason: "sent with the arrival note, in part" },
    ...byReason.map(([reason, files]): LedgerLine => ({ what, fate: "archived", count: files.length, reason })),
  ];
  return lines.filter(({ count }) => count > 0);
}
