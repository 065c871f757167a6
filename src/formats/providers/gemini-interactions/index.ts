import type { Api } from "../common/api.ts";
import { GEMINI_HOSTED, geminiHeaders, geminiRules } from "../common/gemini.ts";
import { urlOf } from "../common/target.ts";
import { API } from "./read-content.ts";
import { readRequest } from "./read-request.ts";
import { readResponse } from "./read-response.ts";
import { InteractionStream } from "./read-stream.ts";
import { emptyTurns } from "./write.ts";

export const geminiInteractions: Api = {
  name: API,
  title: "Gemini Interactions",
  hostedKinds: () => GEMINI_HOSTED,
  route: (path) => (path.endsWith("/interactions") ? {} : undefined),
  url: (target) => urlOf(target, "interactions"),
  headers: (_target, key) => geminiHeaders(key),
  readRequest,
  readResponse,
  readStream: (context) => new InteractionStream(context),
  rules: geminiRules,
  emptyTurns,
};
