import type { Api } from "../common/api.ts";
import { openAiHeaders } from "../common/openai.ts";
import { urlOf } from "../common/target.ts";
import { API } from "./read-content.ts";
import { readRequest } from "./read-request.ts";
import { readResponse } from "./read-response.ts";
import { CompletionStream } from "./read-stream.ts";
import { hostedKinds, rules, emptyTurns } from "./write.ts";

export const openaiChat: Api = {
  name: API,
  title: "OpenAI Chat Completions",
  hostedKinds,
  route: (path) => (path.endsWith("/chat/completions") ? {} : undefined),
  url: (target) => urlOf(target, "chat/completions"),
  headers: openAiHeaders,
  readRequest,
  readResponse,
  readStream: (context) => new CompletionStream(context),
  rules,
  emptyTurns,
};
