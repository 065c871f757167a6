import { resolve } from "node:path";
import { redactSecretsIn } from "../../context/handoff/build.ts";
import { approve, readProjectConfig } from "../../continuity/project-config.ts";
import { addedChecks, forgetAdded, rememberAdded } from "../../continuity/setup/added-checks.ts";
import { AGENTS_WITH_HOOKS, installedAgents } from "../../continuity/setup/agents.ts";
import {
  applyChanges,
  type InitChange,
  type InitOptions,
  planGlobalInit,
  planInit,
} from "../../continuity/setup/init.ts";
import type { Agent } from "../../formats/agents/common/agent.ts";
import type { CarryonCommand } from "../../formats/agents/common/hooks.ts";
import type { Machine } from "../../io/machine.ts";
import { findProgram } from "../../io/programs.ts";
import { isSamePath } from "../../io/paths.ts";
import { CarryonError, orUndefined } from "../../log/errors.ts";
import { counted } from "../../log/text.ts";
import { projectRoot } from "../../sessions/work-tree.ts";
import { dataFolder } from "../../sessions/workspace.ts";
import { requireTargetByInput } from "../agent-names.ts";
import type { CommandInput } from "../define.ts";
import { invocation } from "../launch.ts";
import { tilde } from "../present/format.ts";
import { isInteractive, paint, print, printJson, prose, terminalSafe, warn } from "../terminal.ts";
import { usageError } from "../usage.ts";

interface Options {
  agent?: string[];
  addCheck?: string[];
  global?: boolean;
  undo?: boolean;
  dryRun?: boolean;
  yes?: boolean;
}

function carryonCommandOn(machine: Machine): CarryonCommand {
  const { CARRYON_HOME, ...rest } = machine.env;
  const isOnPath = invocation({ ...machine, env: rest }) === undefined;
  const { platform } = machine;
  // A hook's command line can set a variable only in a POSIX shell.
  const env: CarryonCommand["env"] = CARRYON_HOME && platform !== "win32" ? { CARRYON_HOME: dataFolder(machine) } : {};
  const [program, args] = isOnPath ? ["carryon", []] : [process.execPath, [process.argv[1] ?? ""]];
  const batchFile = isOnPath && platform === "win32" ? findProgram(program, machine) : undefined;
  return { program, args, env, platform, batchFile };
}

/** The lines of one text that the other lacks, counting repeats. */
function linesOnlyIn(text: string, other: string): string[] {
  const bare = (line: string): string => line.replace(/,$/, "");
  const spare = new Map<string, number>();
  for (const line of other.split("\n").map(bare)) spare.set(line, (spare.get(line) ?? 0) + 1);
  return text.split("\n").filter((line) => {
    const left = spare.get(bare(line)) ?? 0;
    spare.set(bare(line), left - 1);
    return left <= 0 && line.trim();
  });
}

function describeChange({ name, action, file, text }: InitChange): {
  path: string;
  action: string;
  added: string[];
  removed: string[];
} {
  // A settings file on one line shows whole, with any key in it.
  const lines = redactSecretsIn({ added: linesOnlyIn(text, file.text), removed: linesOnlyIn(file.text, text) });
  return { path: name, action, ...lines };
}

function changeLines(changes: InitChange[], inFull: boolean, machine: Machine): string[] {
  return changes.map(describeChange).flatMap(({ path, action, added, removed }) => {
    const sizes = [added.length > 0 && `+${added.length}`, removed.length > 0 && `-${removed.length}`].filter(Boolean);
    const details = [
      ...removed.map((line) => paint("red", `  - ${terminalSafe(line)}`)),
      ...added.map((line) => paint("green", `  + ${terminalSafe(line)}`)),
    ];
    return [
      `${action}  ${paint("bold", terminalSafe(tilde(path, machine)))} ${paint("dim", `(${sizes.join(" ")} lines)`)}`,
      ...(inFull ? details : []),
    ];
  });
}

function rootOf(machine: Machine, { global, undo }: Options): string {
  if (global) return machine.home;
  const root = projectRoot(machine.cwd);
  if (!isSamePath(root, projectRoot(machine.home)) || undo) return root;
  throw new CarryonError({
    code: "not_a_project",
    message: `${root} is your home folder, not a project. Nothing was written.`,
    remedy:
      "For every project, run `carryon init --global`. For one, go to its folder, and run `git init` there if it lies inside a repository of your home.",
  });
}

function agentsOf(machine: Machine, { agent, undo }: Options): readonly Agent[] {
  // An agent may have been removed since it was set up, or set up by a teammate.
  if (!agent) return undo ? AGENTS_WITH_HOOKS : installedAgents(machine);
  const named = [...new Set(agent.map(requireTargetByInput))];
  const without = named.find(({ hooks }) => !hooks);
  if (!without) return named;
  const names = AGENTS_WITH_HOOKS.map(({ name }) => name).join(", ");
  throw usageError(`Carryon has no hooks for ${without.title}.`, `Use one of: ${names}.`);
}

/** What the user must still do, for each agent. */
function approvalsOf({ agents, carryon }: InitOptions, isGlobal = false): string[] {
  return agents.flatMap(({ hooks, title }) => {
    const isSetUp = isGlobal ? !!hooks?.userSettings : !!hooks?.settings(carryon).length;
    const other = isGlobal
      ? "Run `carryon init` in each project."
      : "Run `carryon init --global`: it reads no project's hooks.";
    const step = isSetUp ? hooks?.[isGlobal ? "userApproval" : "approval"] : other;
    return step ? `${title}: ${step}` : [];
  });
}

function apply(machine: Machine, root: string, changes: InitChange[], { undo, checks = [] }: InitOptions): void {
  const known = checks.length > 0 ? readProjectConfig(root).checks : [];
  // Codex refuses to start if CODEX_HOME names a folder that is gone.
  const named = Object.values(machine.env).flatMap((value) => (value ? resolve(machine.cwd, value) : []));
  applyChanges(root, changes, named);
  if (undo) return forgetAdded(machine, root, checks);
  approve(machine, root, checks);
  const added = checks.filter((command) => !known.includes(command));
  rememberAdded(machine, root, added);
}

function isSetUpGlobally(machine: Machine, carryon: CarryonCommand): boolean {
  // A fault in the user's own settings is no reason to fail in a project.
  return !!orUndefined(() => planGlobalInit(machine, { agents: AGENTS_WITH_HOOKS, carryon, undo: true }))?.length;
}

function summary(machine: Machine, wanted: InitOptions, changed: number, { undo, global, agent }: Options): string[] {
  const files = counted(changed, "file");
  if (undo) {
    const remains = !global && isSetUpGlobally(machine, wanted.carryon);
    const hint = remains
      ? ["Your own settings still brief every project: `carryon init --global --undo` ends that."]
      : [];
    return [changed === 0 ? "Nothing to undo." : `Changed ${files}.`, ...hint];
  }
  if (wanted.agents.length === 0) {
    return [
      "`carryon checkpoint` now runs the check. Your own settings brief your agents; for a teammate's, run `carryon init`.",
    ];
  }
  const titles = wanted.agents.map(({ title }) => title).join(", ");
  if (changed === 0) return [`Already set up for ${titles}. Nothing was changed.`];
  return [
    `Set up ${titles} in ${files}. \`carryon init ${global ? "--global " : ""}--undo\` takes it back.`,
    ...(agent || global ? [] : ["For an agent that only a teammate has, add --agent."]),
  ];
}

export async function run({ options, machine }: CommandInput<Options>): Promise<void> {
  const { undo, global, dryRun = false, addCheck = [], json } = options;
  if (addCheck.some((command) => !command.trim())) {
    throw usageError("A check is empty.", 'Give a command, as in --add-check "npm test".');
  }
  const root = rootOf(machine, options);
  const carryon = carryonCommandOn(machine);
  const checks = undo && !global && !options.agent ? addedChecks(machine, root) : addCheck;
  // Whoever chose `--global` does not want hooks in the repository for the sake of a check.
  const isOnlyChecks = addCheck.length > 0 && !options.agent && isSetUpGlobally(machine, carryon);
  const wanted = { agents: isOnlyChecks ? [] : agentsOf(machine, options), carryon, undo, checks };
  const plan = (): InitChange[] => (global ? planGlobalInit(machine, wanted) : planInit(root, wanted));
  const changes = plan();
  if (!json && changes.length > 0) {
    print(global ? "In your own settings:" : terminalSafe(`In ${root}:`), ...changeLines(changes, dryRun, machine), "");
  }
  if (changes.length > 0 && !dryRun && !options.yes && !json && isInteractive()) {
    const { askYes } = await import("../picker/questions.ts");
    if (!(await askYes("Make these changes? (--dry-run shows every line)"))) return print("Nothing was written.");
  }
  // Planned again, since a file may have been edited while the question was open.
  if (!dryRun) apply(machine, root, plan(), wanted);
  const approvals = undo ? [] : approvalsOf(wanted, global);
  if (!undo && changes.length > 0 && carryon.args.length > 0) {
    const when = global ? "" : " before you commit them";
    warn(
      `\`carryon\` is not on the PATH, so these files name this installation. Install it and run init again${when}.`,
    );
  }
  const agents = wanted.agents.map(({ name }) => name);
  if (json) return printJson({ root, dryRun, agents, changes: changes.map(describeChange), approvals });
  if (dryRun && changes.length > 0) return print("Nothing was written.");
  print(...summary(machine, wanted, changes.length, options).map((line) => prose(line)));
  if (approvals.length > 0 && changes.length > 0)
    print("", "Left for you to do:", ...approvals.map((line) => prose(`  ${line}`)));
}
