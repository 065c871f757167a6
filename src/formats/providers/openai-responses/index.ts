import type { Api } from "../common/api.ts";
import { openAiHeaders } from "../common/openai.ts";
import { urlOf } from "../common/target.ts";
import { API } from "./client-calls.ts";
import { readRequest } from "./read-request.ts";
import { readResponse } from "./read-response.ts";
import { ResponseStream } from "./read-stream.ts";
import { hostedKinds, rules, emptyTurns } from "./write.ts";

export const openaiResponses: Api = {
  name: API,
  title: "OpenAI Responses",
  hostedKinds,
  route: (path) => (path.endsWith("/responses") ? {} : undefined),
  url: (target) => urlOf(target, "responses"),
  headers: openAiHeaders,
  readRequest,
  readResponse,
  readStream: (context) => new ResponseStream(context),
  rules,
  emptyTurns,
};
