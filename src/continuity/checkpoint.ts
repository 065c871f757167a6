import { redactSecretsIn } from "../context/handoff/build.ts";
import { CarryonError } from "../log/errors.ts";
import { newEventId } from "../log/ids.ts";
import type { EventOf, Pointer } from "../log/types.ts";
import type { LoadedSession } from "../sessions/load.ts";
import type { Workspace } from "../sessions/workspace.ts";
import { type CheckOptions, type CheckResult, runChecks } from "./checks.ts";
import { Repository } from "./git.ts";
import { recordInJournal } from "./journal.ts";

export interface CheckpointOptions extends CheckOptions {
  session?: LoadedSession;
  /** Also makes an ordinary commit of everything. */
  commit?: boolean;
  message?: string;
}

export interface CheckpointResult extends Pointer {
  /** Every configured check ran and passed. */
  ok: boolean;
  checks: CheckResult[];
  /** Checks that did not run, because the user has not approved them. */
  unapproved: string[];
  git?: EventOf<"checkpoint">["git"];
  ref?: string;
  commit?: string;
}

const MAX_RECORDED_PATHS = 2000;

/** Runs the checks, snapshots the work tree, and records both. */
export async function checkpoint(
  workspace: Workspace,
  root: string,
  options: CheckpointOptions = {},
): Promise<CheckpointResult> {
  const { machine } = workspace;
  const repository = Repository.at(root, machine);
  if (options.commit && !repository) {
    const remedy = "Run `git init`, or leave out --commit.";
    throw new CarryonError({ code: "not_a_repository", message: `${root} is not in a git repository.`, remedy });
  }
  const { checks, unapproved } = redactSecretsIn(await runChecks(machine, root, options));
  const failed = checks.filter(({ exitCode }) => exitCode !== 0).length;
  const message =
    options.message ??
    `Checkpoint${checks.length > 0 ? `: ${checks.length - failed} of ${checks.length} checks pass` : ""}`;
  const id = newEventId();
  const time = machine.now().toISOString();
  const name = `${time.replace(/[-:]|\..*/g, "")}-${id}`;
  const changed = repository?.state().changed.slice(0, MAX_RECORDED_PATHS) ?? [];
  const { ref, snapshot } = repository?.snapshot(name, message) ?? {};

  // A refused commit must not lose the checks' results, so its error waits until they are recorded.
  const [committing] = await Promise.allSettled([
    (async () => (options.commit ? repository?.commit(message) : undefined))(),
  ]);
  const git = repository && { ...repository.state(), changed, snapshot };
  const pointer = await recordInJournal(workspace, root, { type: "checkpoint", id, checks, git }, options.session);
  if (committing.status === "rejected") throw committing.reason;
  return { ...pointer, ok: failed + unapproved.length === 0, checks, unapproved, git, ref, commit: committing.value };
}
