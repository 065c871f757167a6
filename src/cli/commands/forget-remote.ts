import type { ErasureReport } from "../../archive/forget/remaining.ts";
import { forgetSessions, previewSessions, type ForgetSessionsPlan } from "../../archive/forget/sessions.ts";
import { forgetRemote, receiptsPath } from "../../client/forget-remote.ts";
import { remainingCopy } from "../../client/remote-deletion.ts";
import { type DeletionPlan, planDeletion } from "../../client/remote-owners.ts";
import type { RemoteDeletion } from "../../client/types.ts";
import type { Remote } from "../../log/remotes.ts";
import type { Workspace } from "../../sessions/workspace.ts";

export interface RemotelyErased extends ErasureReport {
  /** With `--dry-run`, what would be deleted. */
  deleted: Remote[];
  /** The file that holds the receipts. */
  receipts: string;
}

const idsOf = ({ targets }: ForgetSessionsPlan): string[] => targets.map(({ id }) => id);

export const planRemote = ({ store }: Workspace, plan: ForgetSessionsPlan): Promise<DeletionPlan> =>
  planDeletion(store, idsOf(plan), plan.remote);

function withRemoteResults(
  workspace: Workspace,
  erased: ErasureReport,
  { deleted, remaining }: RemoteDeletion,
): RemotelyErased {
  const stored = remaining.map((copy) => {
    const expiry = copy.expiresAt ? `It expires at ${copy.expiresAt}.` : "Its expiry is not known.";
    return { ...copy, reason: `Not deleted: ${copy.reason.replace(/\.?$/, ".")} ${expiry}` };
  });
  return { ...erased, remaining: [...erased.remaining, ...stored], deleted, receipts: receiptsPath(workspace) };
}

export function previewWithRemote(
  workspace: Workspace,
  plan: ForgetSessionsPlan,
  copies: DeletionPlan,
): RemotelyErased {
  const erased = previewSessions(workspace, { ...plan, remote: [] });
  return withRemoteResults(workspace, erased, { deleted: copies.own, remaining: copies.kept.map(remainingCopy) });
}

/** Erases the sessions only once no remote deletion can be retried, because they hold the only ids of those copies. */
export async function forgetWithRemote(
  workspace: Workspace,
  plan: ForgetSessionsPlan,
  copies: DeletionPlan,
  baseUrl: string | undefined,
): Promise<RemotelyErased> {
  const deletion = await forgetRemote(workspace, idsOf(plan), copies, baseUrl);
  const erased: ErasureReport = deletion.remaining.some(({ canRetry }) => canRetry)
    ? { erased: 0, sessions: [], removed: [], remaining: [] }
    : await forgetSessions(workspace, { ...plan, remote: [] });
  return withRemoteResults(workspace, erased, deletion);
}
