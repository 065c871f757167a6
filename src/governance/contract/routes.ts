// Kept separate from the schemas, so that clients and browsers need not load zod.
import type { OperationName } from "./operations.ts";

export type HttpMethod = "GET" | "POST" | "DELETE";

/** A field in braces goes in the path. The others go in the body of a POST, or else in the query. */
export const ROUTES: Record<OperationName, [HttpMethod, string]> = {
  whoAmI: ["GET", "/v1/caller"],
  verifyToken: ["POST", "/v1/authentications/token"],
  attestUser: ["POST", "/v1/authentications/attestation"],
  claimAddress: ["POST", "/v1/authentications/address"],
  startConfirmation: ["POST", "/v1/authentications/{authentication}/challenge"],
  finishConfirmation: ["POST", "/v1/authentications/{authentication}/confirm"],
  revokeAuthentication: ["DELETE", "/v1/authentications/{authentication}"],
  openConversation: ["POST", "/v1/conversations"],
  createKey: ["POST", "/v1/keys"],
  listKeys: ["GET", "/v1/keys"],
  revokeKey: ["DELETE", "/v1/keys/{key}"],

  createSession: ["POST", "/v1/sessions"],
  openSuccessor: ["POST", "/v1/sessions/{session}/successor"],
  listSessions: ["GET", "/v1/sessions"],
  getSession: ["GET", "/v1/sessions/{session}"],
  wait: ["POST", "/v1/sessions/{session}/wait"],
  pause: ["POST", "/v1/sessions/{session}/pause"],
  resume: ["POST", "/v1/sessions/{session}/resume"],
  block: ["POST", "/v1/sessions/{session}/block"],
  unblock: ["POST", "/v1/sessions/{session}/unblock"],
  close: ["POST", "/v1/sessions/{session}/close"],
  registerResource: ["POST", "/v1/sessions/{session}/resources"],
  report: ["POST", "/v1/sessions/{session}/reports"],
  getEvidence: ["GET", "/v1/sessions/{session}/evidence"],

  receiveMessage: ["POST", "/v1/sessions/{session}/messages"],
  append: ["POST", "/v1/sessions/{session}/events"],
  readEvents: ["GET", "/v1/sessions/{session}/events"],
  readRecords: ["POST", "/v1/sessions/{session}/records/read"],
  getTimeline: ["GET", "/v1/sessions/{session}/timeline"],
  exportSession: ["GET", "/v1/sessions/{session}/export"],
  exportTranscript: ["GET", "/v1/sessions/{session}/transcript"],
  exportBundle: ["GET", "/v1/sessions/{session}/bundle"],
  search: ["POST", "/v1/search"],
  updateState: ["POST", "/v1/sessions/{session}/state"],
  correctState: ["POST", "/v1/sessions/{session}/corrections"],
  writeSummary: ["POST", "/v1/sessions/{session}/summary"],
  buildContext: ["POST", "/v1/sessions/{session}/context"],
  putArtifact: ["POST", "/v1/sessions/{session}/artifacts"],
  getArtifact: ["GET", "/v1/sessions/{session}/artifacts/{sha256}"],
  withdrawArtifact: ["POST", "/v1/sessions/{session}/artifacts/{sha256}/withdraw"],
  remember: ["POST", "/v1/sessions/{session}/memories"],
  listMemories: ["GET", "/v1/memories"],
  forgetMemory: ["DELETE", "/v1/memories/{memory}"],

  grant: ["POST", "/v1/sessions/{session}/grants"],
  revokeGrant: ["POST", "/v1/sessions/{session}/grants/{grant}/revoke"],
  requestApproval: ["POST", "/v1/sessions/{session}/approvals"],
  decideApproval: ["POST", "/v1/sessions/{session}/approvals/{approval}/decide"],
  listApprovals: ["GET", "/v1/approvals"],
  authorize: ["POST", "/v1/sessions/{session}/authorize"],
  recordEffect: ["POST", "/v1/sessions/{session}/effects"],
  queueExecution: ["POST", "/v1/sessions/{session}/executions"],
  claimExecution: ["POST", "/v1/sessions/{session}/executions/{execution}/claim"],
  renewLease: ["POST", "/v1/sessions/{session}/executions/{execution}/renew"],
  finishExecution: ["POST", "/v1/sessions/{session}/executions/{execution}/finish"],

  prepareTurn: ["POST", "/v1/sessions/{session}/turns"],
  admitCall: ["POST", "/v1/sessions/{session}/calls"],
  recordTurn: ["POST", "/v1/sessions/{session}/turns/{turn}"],

  requestHandoff: ["POST", "/v1/sessions/{session}/handoff"],
  getHandoff: ["GET", "/v1/sessions/{session}/handoff"],
  takeOver: ["POST", "/v1/sessions/{session}/handoff/take"],
  resolveHandoff: ["POST", "/v1/sessions/{session}/handoff/resolve"],
  listHandoffs: ["GET", "/v1/handoffs"],
  listWaits: ["GET", "/v1/waits"],
  listConflicts: ["GET", "/v1/conflicts"],
  reconcile: ["POST", "/v1/sessions/{session}/conflicts/{conflict}/reconcile"],
  getMetrics: ["GET", "/v1/metrics"],
  blockIncident: ["POST", "/v1/incidents"],
  exportPerson: ["POST", "/v1/people/export"],
  correctPerson: ["POST", "/v1/people/correct"],
  erasePerson: ["POST", "/v1/people/erase"],
  eraseSession: ["DELETE", "/v1/sessions/{session}"],
  getReceipt: ["GET", "/v1/receipts/{receipt}"],
};

export const STREAM_PATH = "/v1/sessions/{session}/stream";
/** Names the authentication of the user for whom an API key is calling. */
export const AUTHENTICATION_HEADER = "Carryon-Authentication";

export const OPERATION_NAMES = Object.keys(ROUTES) as OperationName[];

export const pathFields = (path: string): string[] => [...path.matchAll(/(?<=\{)\w+/g)].map(([field]) => field);
