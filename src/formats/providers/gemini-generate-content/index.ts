import { asObjects } from "../../../log/json.ts";
import type { Api } from "../common/api.ts";
import { geminiHeaders, geminiRules } from "../common/gemini.ts";
import { platformOf, vertexModelPath } from "../common/platforms.ts";
import { urlOf } from "../common/target.ts";
import { API } from "./fields.ts";
import { readRequest } from "./read-request.ts";
import { readWhole } from "./read-response.ts";
import { ContentStream } from "./read-stream.ts";
import { hostedKinds, emptyTurns } from "./write.ts";

export const geminiGenerateContent: Api = {
  name: API,
  title: "Gemini generateContent",
  hostedKinds,
  route(path) {
    const method = /(?::|%3A)(generateContent|streamGenerateContent)$/.exec(path);
    if (!method) return undefined;
    const model = path.slice(path.lastIndexOf("/") + 1, method.index);
    return { model, stream: method[1] === "streamGenerateContent" };
  },
  url(target, stream) {
    const model = target.model.replace(/^models\//, "");
    const path = platformOf(target) ? vertexModelPath(target, "google", model) : `models/${encodeURIComponent(model)}`;
    return urlOf(target, `${path}:${stream ? "streamGenerateContent?alt=sse" : "generateContent"}`);
  },
  headers: (target, key) => geminiHeaders(key, platformOf(target) === "vertex"),
  readRequest,
  readResponse(body, context) {
    if (!Array.isArray(body)) return readWhole(body, context);
    // Without `alt=sse`, a stream comes as one list of chunks.
    const stream = new ContentStream(context);
    for (const chunk of asObjects(body)) stream.push(chunk);
    return stream.finish();
  },
  readStream: (context) => new ContentStream(context),
  rules: geminiRules,
  emptyTurns,
};
