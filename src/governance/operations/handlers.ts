import type { OperationName } from "../contract/operations.ts";
import type { Handlers } from "../engine/call.ts";
import { artifactHandlers } from "./artifacts.ts";
import { admitCall } from "./calls.ts";
import { buildContext } from "./context.ts";
import { executionHandlers } from "./executions.ts";
import { exportHandlers } from "./exports.ts";
import { grantHandlers } from "./grants.ts";
import { handoffHandlers } from "./handoffs.ts";
import { identityHandlers } from "./identity.ts";
import { incidentHandlers } from "./incidents.ts";
import { keyHandlers } from "./keys.ts";
import { memoryHandlers } from "./memories.ts";
import { messageHandlers } from "./messages.ts";
import { getMetrics } from "./metrics.ts";
import { privacyHandlers } from "./privacy.ts";
import { readHandlers } from "./read-events.ts";
import { resume } from "./resume.ts";
import { search } from "./search.ts";
import { sessionHandlers } from "./sessions.ts";
import { stateHandlers } from "./state.ts";
import { openSuccessor } from "./successors.ts";
import { toolHandlers } from "./tools.ts";
import { turnHandlers } from "./turns.ts";

export const HANDLERS: Handlers<OperationName> = {
  ...artifactHandlers,
  admitCall,
  buildContext,
  ...executionHandlers,
  ...exportHandlers,
  ...grantHandlers,
  ...handoffHandlers,
  ...identityHandlers,
  ...incidentHandlers,
  ...keyHandlers,
  ...memoryHandlers,
  ...messageHandlers,
  getMetrics,
  ...privacyHandlers,
  ...readHandlers,
  resume,
  search,
  ...sessionHandlers,
  ...stateHandlers,
  openSuccessor,
  ...toolHandlers,
  ...turnHandlers,
};
