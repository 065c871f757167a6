import { constants } from "node:os";
import { errorLine } from "../../context/handoff/commands.ts";
import { type CheckpointResult, type CheckpointOptions, checkpoint } from "../../continuity/checkpoint.ts";
import { approve, isApproved, PROJECT_CONFIG, readProjectConfig } from "../../continuity/project-config.ts";
import { counted, oneLine } from "../../log/text.ts";
import type { Workspace } from "../../sessions/workspace.ts";
import type { CommandInput } from "../define.ts";
import { inProject } from "../in-project.ts";
import { isInteractive, paint, print, printJson, prose, printNotice, terminalSafe, warn } from "../terminal.ts";

interface ApprovalOptions {
  approve?: boolean;
  json?: boolean;
}

type Options = ApprovalOptions & Pick<CheckpointOptions, "commit" | "message"> & { session?: string };

const quoted = (commands: string[]): string => commands.map((command) => `\n  ${JSON.stringify(command)}`).join("");

async function confirmChecks(commands: string[], options: ApprovalOptions): Promise<boolean> {
  if (options.approve) return true;
  if (options.json || !isInteractive()) return false;
  const { confirm } = await import("@clack/prompts");
  const message = terminalSafe(`${PROJECT_CONFIG} asks to run:${quoted(commands)}\nAllow that in this project?`);
  return (await confirm({ message, initialValue: false })) === true;
}

/** Runs a checkpoint from the terminal: asks to approve new commands, prints what runs, and stops on a signal. */
export async function interactiveCheckpoint(
  workspace: Workspace,
  root: string,
  options: ApprovalOptions & CheckpointOptions,
): Promise<CheckpointResult> {
  const { machine } = workspace;
  const { checks } = readProjectConfig(root);
  const waiting = checks.filter((command) => !isApproved(machine, root, command));
  if (waiting.length > 0 && (await confirmChecks(waiting, options))) approve(machine, root, waiting);
  if (checks.length === 0) warn('No checks are set. Add one with `carryon init --add-check "npm test"`.');
  const stop = new AbortController();
  // A check runs in a process group of its own, which the terminal's signals do not reach.
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.once(name, () => {
      stop.abort();
      process.exit(128 + constants.signals[name]);
    });
  }
  const starting = (command: string): void => printNotice(`Running ${command}`);
  const result = await checkpoint(workspace, root, { ...options, starting, signal: stop.signal });
  if (result.unapproved.length > 0) {
    warn(
      `Not run, because the user has not approved it:${quoted(result.unapproved)}\nThe user can, with \`carryon checkpoint --approve\`.`,
    );
  }
  return result;
}

function checkpointLines({ checks, git, ref, commit, session, event }: CheckpointResult, options: Options): string[] {
  const results = checks.map(({ command, exitCode, output = "" }) =>
    exitCode === 0
      ? `${paint("green", "passed")}  ${terminalSafe(command)}`
      : `${paint("red", "FAILED")}  ${terminalSafe(command)} (exit ${exitCode})\n        ${terminalSafe(oneLine(errorLine(output) ?? "", 200))}`.trimEnd(),
  );
  return [
    ...results,
    git
      ? prose(`Snapshot with ${counted(git.changed.length, "uncommitted file")}: ${ref}`)
      : "No snapshot: this is not a git repository.",
    ...(options.commit ? [commit ? `Committed ${commit.slice(0, 10)}.` : "Nothing to commit."] : []),
    paint("dim", `Recorded: carryon show ${session} --event ${event}`),
  ];
}

export async function run({ options, machine }: CommandInput<Options>): Promise<number> {
  const result = await inProject(machine, "write", options.session, (workspace, root, session) =>
    interactiveCheckpoint(workspace, root, { ...options, session }),
  );
  if (options.json) printJson(result);
  else print(...checkpointLines(result, options));
  return result.ok ? 0 : 1;
}
