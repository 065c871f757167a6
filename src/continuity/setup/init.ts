import { lstatSync, rmdirSync, rmSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type { Agent } from "../../formats/agents/common/agent.ts";
import { type CarryonCommand, commandLine, needsPowerShell, type Setting } from "../../formats/agents/common/hooks.ts";
import type { Machine } from "../../io/machine.ts";
import { entriesOf } from "../../io/read-files.ts";
import { typedCommand } from "../../io/typed-command.ts";
import { CarryonError } from "../../log/errors.ts";
import { type ProjectFile, readProjectFile, readUserFile } from "../files/project-file.ts";
import { PROJECT_CONFIG, readProjectConfig } from "../project-config.ts";
import { AGENTS_WITH_HOOKS } from "./agents.ts";
import { withoutBlock, withoutSetting, withSetting } from "./apply.ts";
import { CannotEditError, withMember, withoutMember } from "./json-edit.ts";

export interface InitOptions {
  agents: readonly Agent[];
  carryon: CarryonCommand;
  undo?: boolean;
  /** Commands to add to the project's checks, or with `undo` to remove from them. */
  checks?: string[];
}

export interface InitChange {
  /** Relative to the project's root. Absolute for the user's own settings. */
  name: string;
  action: "create" | "update" | "delete";
  file: ProjectFile;
  text: string;
}

const INSTRUCTIONS_FILE = "AGENTS.md";

function agentInstructions(root: string, carryon: CarryonCommand): Setting {
  // On Windows a model's shell may be any of three, and all can call `node` by its name.
  const command = needsPowerShell(carryon)
    ? typedCommand(["node", ...carryon.args], { platform: carryon.platform, env: {} })
    : commandLine(carryon);
  const ownText = (name: string): string => withoutBlock(readProjectFile(root, name).text, name).trim();
  // Pi and OpenCode fall back on CLAUDE.md only while there is no AGENTS.md.
  const displaces = !ownText(INSTRUCTIONS_FILE) && ownText("CLAUDE.md");
  const text = `${displaces ? "This project's instructions are in CLAUDE.md. Read it, unless you have it already.\n\n" : ""}## Continuity

Clock in:

- Unless your context holds a "Briefing from Carryon" or says that there is none, run \`${command} briefing\` before anything else.
- Run again any check that it calls stale. Do not redo work that it shows as done.

While you work, record what the log cannot show, with the \`note\` tool of the carryon MCP server or with:

- \`${command} note decision "what" --reason "why" --rejected "the other option"\`
- \`${command} note constraint "the user's exact words"\`, and likewise \`progress\` and \`blocker\`

Clock out, when the task is done or Carryon says that your context is filling:

- \`${command} checkpoint\` runs the project's checks and snapshots the work tree. Only the user may approve a check.
- \`${command} handoff --write\` updates PROGRESS.md and DECISIONS.md.
- \`${command} done\` ends the task, once the user agrees that it is finished. Its rules and decisions stay.`;
  return { kind: "block", path: INSTRUCTIONS_FILE, text };
}

type Edit = [name: string, change: (text: string, file: ProjectFile) => string];

const editsFor = (settings: Setting[], undo = false): Edit[] =>
  settings.map((setting) => [
    setting.path,
    (text, { exists }) => {
      if (undo) return withoutSetting(text, setting);
      return setting.kind === "block" && setting.onlyIfPresent && !exists ? text : withSetting(text, setting);
    },
  ]);

function checkEdits(root: string, checks: string[], undo = false): Edit[] {
  const known = checks.length > 0 ? readProjectConfig(root).checks : [];
  return [...new Set(checks.filter((command) => known.includes(command) === undo))].map((command) => [
    PROJECT_CONFIG,
    (text) => {
      const edit = { at: ["checks"], matches: (entry: unknown) => entry === command };
      if (!undo) return withMember(text.trim() ? text : "{}\n", edit, command);
      return withoutMember(text, edit).replace(/^\s*\{\s*\}\s*$/, "");
    },
  ]);
}

function plan(root: string, edits: Edit[], open: (name: string) => ProjectFile): InitChange[] {
  const files = new Map<string, { name: string; file: ProjectFile; text: string }>();
  for (const [name, change] of edits) {
    const file = open(name);
    const state = files.get(file.path) ?? { name, file, text: file.text };
    // CLAUDE.md is often a link to AGENTS.md, and then needs no pointer to it.
    if (state.name !== name && name.endsWith(".md")) continue;
    try {
      files.set(file.path, { ...state, text: change(state.text, file) });
    } catch (error) {
      if (!(error instanceof CannotEditError)) throw error;
      throw new CarryonError({
        code: "bad_settings",
        message: `${resolve(root, name)} cannot be changed: ${error.message}. Nothing was written.`,
        remedy: "Correct it, or leave its agent out by naming the others with --agent.",
      });
    }
  }
  return [...files.values()].flatMap((change): InitChange[] => {
    const { name, file, text } = change;
    if (text === file.text) return [];
    if (!file.exists || text) return [{ ...change, action: file.exists ? "update" : "create" }];
    // Deleting what a link leads to, such as a file among the user's dotfiles, would break the link.
    if (!lstatSync(resolve(root, name)).isSymbolicLink()) return [{ ...change, action: "delete" }];
    return [{ ...change, action: "update", text: name.endsWith(".json") ? "{}\n" : "" }];
  });
}

/** Every change that setting a project up, or undoing that, would make. Nothing is written, and one bad file stops it all. */
export function planInit(root: string, { agents, carryon, undo, checks = [] }: InitOptions): InitChange[] {
  const settings = agents.flatMap(({ hooks }) => hooks?.settings(carryon) ?? []);
  if (undo ? AGENTS_WITH_HOOKS.every((agent) => agents.includes(agent)) : agents.length > 0) {
    settings.unshift(agentInstructions(root, carryon));
  }
  return plan(root, [...editsFor(settings, undo), ...checkEdits(root, checks, undo)], (name) =>
    readProjectFile(root, name),
  );
}

/** The same for the user's own settings. They get no instructions, which would have agents write in every repository. */
export function planGlobalInit(machine: Machine, { agents, carryon, undo }: InitOptions): InitChange[] {
  const settings = agents.flatMap(({ hooks }) => hooks?.userSettings?.({ ...carryon, isGlobal: true }, machine) ?? []);
  return plan(machine.home, editsFor(settings, undo), readUserFile);
}

/** Folders that are left empty go too, except `root` and those in `kept`. */
export function applyChanges(root: string, changes: InitChange[], kept: readonly string[] = []): void {
  for (const { name, action, file, text } of changes) {
    if (action !== "delete") {
      file.write(text);
      continue;
    }
    rmSync(file.path);
    const isSpare = (folder: string): boolean =>
      ![root, ...kept].includes(folder) && lstatSync(folder).isDirectory() && entriesOf(folder).length === 0;
    for (let folder = dirname(resolve(root, name)); isSpare(folder); folder = dirname(folder)) rmdirSync(folder);
  }
}
