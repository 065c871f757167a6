import type { CommitBuilder } from "../record/commit-builder.ts";
import type { Caller, GatewayState } from "../types.ts";

export const UNJOINED = "unjoined/";

/** A session that was captured from a coding agent, which has a file of its own for it. */
export interface UnjoinedCapture {
  session: string;
  run: string;
  agent: string;
  nativeId?: string;
}

export function markUnjoined(entry: CommitBuilder, { run }: GatewayState, { agentSession, sessionName }: Caller): void {
  const agent = agentSession?.agent ?? run.agent;
  const { session } = entry.cursor.place;
  if (agent === undefined || sessionName !== undefined) return;
  entry.keep(UNJOINED + session, {
    session,
    run: run.id,
    agent,
    nativeId: agentSession?.nativeId,
  } satisfies UnjoinedCapture);
}
