// Gives the messages that the writer makes the shape of `opencode session export`. The reverse of messages.ts.
import { asObject, asObjects, asString, type JsonObject } from "../../../../log/json.ts";
import type { StoredMessage } from "../items.ts";

/** `filename` is what the terminal interface shows. */
function attachmentOf({ mime, filename, url }: JsonObject): JsonObject {
  const uri = asString(url) ?? "";
  return { data: uri.slice(uri.indexOf(",") + 1), mime, name: filename, source: { type: "inline" } };
}

function promptOf({ info: { id, time }, parts }: StoredMessage): JsonObject {
  const text = parts.flatMap((part) => asString(part.text) ?? []).join("\n");
  const files = parts.filter(({ type }) => type === "file").map(attachmentOf);
  const context = parts.some((part) => part.synthetic) || undefined;
  const layout = parts.length > 1 ? parts.map((part) => asString(part.text)?.length ?? null) : undefined;
  const metadata = context || layout ? { carryon: { context, layout } } : undefined;
  // Only a user's message can hold files.
  return {
    id,
    time,
    text,
    metadata,
    ...(context && files.length === 0 ? { type: "synthetic" } : { type: "user", files }),
  };
}

function stateOf({ status, input, output, error, attachments, metadata }: JsonObject): JsonObject {
  const { exit, carryon } = asObject(metadata);
  const common = { input, metadata: { exit, carryon } };
  if (status === "pending") return { status: "running", ...common };
  if (status === "error") return { status, error: { type: "tool.execution", message: error }, ...common };
  const files = asObjects(attachments).map(({ url, mime, filename }) => ({
    type: "file",
    uri: url,
    mime,
    name: filename,
  }));
  // The list must not be empty, and providers refuse an empty text beside a file.
  const texts = output === "" && files.length > 0 ? [] : [{ type: "text", text: output }];
  return { status, content: [...texts, ...files], ...common };
}

function contentOf(part: JsonObject, created: unknown): JsonObject[] {
  const { type, text } = part;
  const [native] = Object.values(asObject(part.metadata));
  const time = { created, completed: asObject(asObject(part.state).time).end ?? created };
  if (type === "text") return [{ type, text, native }];
  if (type === "reasoning") return [{ type, text, native, time }];
  if (type !== "tool") return [];
  return [{ type, id: part.callID, name: part.tool, native, time, state: stateOf(asObject(part.state)) }];
}

function replyOf({ info, parts }: StoredMessage): JsonObject {
  const { id, time, agent, finish, cost, tokens } = info;
  const content = parts.flatMap((part) => contentOf(part, asObject(time).created));
  const model = { id: info.modelID, providerID: info.providerID };
  return { id, type: "assistant", time, agent, model, content, finish, cost, tokens };
}

/** It names no model, so that the user's own is used. */
export const version2Document = (session: JsonObject, messages: StoredMessage[]): JsonObject => {
  const { directory, ...info } = session;
  return {
    info: { ...info, location: { directory } },
    messages: messages.map((message) => (message.info.role === "user" ? promptOf(message) : replyOf(message))),
  };
};
