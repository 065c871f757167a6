import { join } from "node:path";
import { messageOf } from "../log/errors.ts";
import { eventIds, newEventId, sessionIdFor } from "../log/ids.ts";
import type { LedgerLine, Pointer } from "../log/types.ts";
import { rowFor } from "../sessions/load.ts";
import { recordRepositories } from "../sessions/record-repositories.ts";
import { saveLoadedSource, saveWholeSource } from "../sessions/save-source.ts";
import { scrubSource, scrubSummary } from "../sessions/scrub.ts";
import type { Workspace } from "../sessions/workspace.ts";
import { forgottenIn } from "../store/archive.ts";
import type { MovePlan } from "./plan.ts";
import { startCommand } from "./start-mode.ts";

export interface Moved {
  agent: string;
  /** The target agent's own id. */
  id: string;
  path: string;
  cwd: string;
  command: string[];
  ledger: LedgerLine[];
  warnings: string[];
}

/** What `executeMove` would return, with nothing written. */
export const previewMove = (
  { machine, warning }: Workspace,
  { target, job, written, ledger, start }: MovePlan,
): Moved => ({
  agent: target.name,
  id: job.nativeId,
  path: join(target.root(machine), written.path),
  cwd: job.cwd,
  command: startCommand(target, job.nativeId, job.modelSettings, start),
  ledger,
  warnings: warning === undefined ? [] : [warning],
});

/** Archives the new session, and notes on both sides what is a copy of what. */
async function recordMove(
  { machine, store }: Workspace,
  plan: MovePlan,
  path: string,
  sourceVersion?: number,
): Promise<void> {
  const { source, target, job, written, ledger, leaf } = plan;
  const { nativeId } = job;
  const forgotten = forgottenIn(store);
  const files = scrubSource(forgotten, target.open({ path, nativeId }, machine));
  const fingerprint = files.source.files.map((file) => `${file.size}:${file.mtimeMs}`).join(" ");
  const found = { nativeId, path, fingerprint, updatedMs: job.now.getTime() };
  const summary = { createdAt: job.now.toISOString(), ...target.summarize(found, machine), nativeId };
  const own = await rowFor(store, target.name, scrubSummary(forgotten, summary), found.updatedMs);
  const row = { ...own, header: { ...own.header, lineage: source.info.lineage } };
  const idFor = eventIds();
  const copies = written.copies.map(([key, origin]): [string, Pointer | null] => [idFor(key), origin ?? null]);
  const redacted = plan.secrets.length > 0 || undefined;
  const move = { type: "move", at: job.now.toISOString(), ledger, leaf, sourceVersion, redacted } as const;
  const from = { ...move, direction: "from", session: source.info.id, agent: source.info.agent, copies } as const;
  const to = { ...move, direction: "to", session: row.header.id, agent: target.name } as const;
  const { name } = source.info;
  const naming = name === undefined ? [] : [{ type: "update" as const, id: newEventId(), at: move.at, name }];
  // A session that the user had the archive forget stays out of it.
  const isKept = (await store.session(source.info.id)) !== undefined;
  // Together, so that they share one commit.
  await Promise.all([
    store.append({ session: row.header.id, create: row, events: [{ ...from, id: newEventId() }, ...naming] }),
    isKept && store.append({ session: source.info.id, events: [{ ...to, id: newEventId() }] }),
  ]);
  await saveWholeSource(store, row, { ...files, path, fingerprint });
}

/** Saves the source in the archive, so that every pointer leads somewhere, and then writes the new session. */
export async function executeMove(workspace: Workspace, planned: MovePlan): Promise<Moved> {
  const sourceVersion = await saveLoadedSource(workspace.store, planned.source);
  const {
    path,
    warnings,
    nativeId = planned.job.nativeId,
  } = await planned.target.install(planned.written, planned.job, workspace.machine);
  const plan = { ...planned, job: { ...planned.job, nativeId } };
  try {
    await recordMove(workspace, plan, path, sourceVersion);
    await recordRepositories(workspace, { only: [plan.source.info.id, sessionIdFor(plan.target.name, nativeId)] });
    if (plan.changes?.missing.length === 0) await plan.changes.markApplied();
    await plan.afterWriting?.();
  } catch (error) {
    // The new session is whole and usable. Failing now would hide that from the user.
    warnings.push(`The session was moved, but a later move will not know where it came from: ${messageOf(error)}`);
  }
  const moved = previewMove(workspace, plan);
  return { ...moved, path, warnings: [...moved.warnings, ...warnings] };
}
