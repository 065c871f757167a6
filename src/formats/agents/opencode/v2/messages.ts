// Gives one of OpenCode 2's messages the shape of OpenCode 1's, so that one reader serves both.
import { asArray, asNumber, asObject, asObjects, asString, isObject, type JsonObject } from "../../../../log/json.ts";
import { textPart } from "../../../../log/text.ts";
import { shellReport } from "../../common/reader-parts.ts";
import { splitParts } from "../../common/written-parts.ts";
import { SHELL_SPILL_NOTE } from "../app.ts";
import type { StoredMessage } from "../items.ts";

/** The base64 of each file that is kept in the table `blob`, by the URI that messages give it. */
export type Blobs = ReadonlyMap<unknown, string>;

const TEXT_FILES = new Map<unknown, string>([
  ["text/plain", "file"],
  ["application/x-directory", "directory"],
]);

const synthetic = (text: unknown, more: JsonObject = {}): JsonObject => ({
  type: "text",
  text,
  synthetic: true,
  ...more,
});

function fileOf({ data, uri, mime, name }: JsonObject, blobs: Blobs): JsonObject {
  const base64 = asString(data) ?? blobs.get(uri);
  const url = base64 === undefined ? uri : `data:${asString(mime) ?? ""};base64,${base64}`;
  return { type: "file", mime, filename: name, url };
}

/** The model gets an attached text as text. */
function attachmentOf(file: JsonObject, blobs: Blobs): JsonObject {
  const [kind, base64] = [TEXT_FILES.get(file.mime), asString(file.data) ?? blobs.get(file.uri)];
  if (!kind || base64 === undefined) return fileOf(file, blobs);
  const name = asString(file.name) ?? asString(asObject(file.source).uri) ?? "unnamed";
  const text = `Attached ${kind}: ${name}\n\n${Buffer.from(base64, "base64").toString()}`;
  return synthetic(text, { metadata: { kind: "editor_context" } });
}

function promptParts(message: JsonObject, blobs: Blobs): JsonObject[] {
  const ours = asObject(asObject(message.metadata).carryon);
  const text = asString(message.text) ?? "";
  const files = asObjects(message.files).map((file) => attachmentOf(file, blobs));
  const parts = splitParts<JsonObject>(text, files, asArray(ours.layout)).map((part) => ({ ...part }));
  if (ours.context) return parts.map((part) => ({ ...part, synthetic: true, metadata: { carryon: true } }));
  if (message.type !== "user") return parts.map((part) => ({ ...part, synthetic: true }));
  return [...asObjects(message.skills).flatMap((skill) => (skill.text ? [synthetic(skill.text)] : [])), ...parts];
}

function shellPart({ command, exit, output, metadata }: JsonObject): JsonObject {
  const report = shellReport(command, asObject(output).output, asNumber(exit) ? [`exit code ${asNumber(exit)}`] : []);
  return synthetic(report, { ignored: asObject(metadata).background === true });
}

function stateOf({ state, time }: JsonObject, blobs: Blobs): JsonObject {
  const { status, input, content, error, metadata } = asObject(state);
  const [given, { created, completed }] = [asObject(metadata), asObject(time)];
  const fault = asString(asObject(error).message);
  const items = [...(fault ? [{ ...textPart(fault) }] : []), ...asObjects(content)].map((item: JsonObject) =>
    item.type === "file" ? item : (asString(item.text) ?? JSON.stringify(item)),
  );
  const said = items.filter((item) => item !== "");
  const output = said.filter((item) => typeof item === "string").join("\n");
  const layout = asObject(given.carryon).layout ?? said.map((item) => (isObject(item) ? null : item.length));
  return {
    status: status === "streaming" ? "pending" : status,
    input: isObject(input) ? input : {},
    [status === "error" ? "error" : "output"]: output,
    attachments: said.filter((item) => isObject(item)).map((file) => fileOf(file, blobs)),
    time: { start: created, end: completed },
    metadata: {
      ...given,
      sessionId: given.sessionID ?? given.sessionId,
      outputPath: given.outputPath ?? (given.truncated ? SHELL_SPILL_NOTE.exec(output)?.[1] : undefined),
      diff:
        given.diff ??
        asObjects(given.files)
          .flatMap(({ patch }) => asString(patch) || [])
          .join("\n"),
      carryon: { ...asObject(given.carryon), layout },
    },
  };
}

function replyPart(part: JsonObject, provider: string, blobs: Blobs): JsonObject {
  const native = asObject(part.native);
  // What was copied from OpenCode 1 is already under a provider's name.
  const metadata = Object.values(native).every(isObject) ? native : { [provider]: native };
  if (part.type === "text" || part.type === "reasoning") return { type: part.type, text: part.text, metadata };
  if (part.type !== "tool") return part;
  const { id: callID, name: tool, executed: providerExecuted } = part;
  return { type: "tool", callID, tool, state: stateOf(part, blobs), metadata: { ...metadata, providerExecuted } };
}

function errorOf(error: unknown): JsonObject | undefined {
  if (!isObject(error)) return undefined;
  return { name: error.type === "aborted" ? "MessageAbortedError" : error.type, data: error };
}

function replyOf(message: JsonObject, blobs: Blobs): StoredMessage {
  const { id, time, finish, agent } = message;
  const { id: modelID, providerID } = asObject(message.model);
  const tokens = asObject(message.tokens);
  // OpenCode 2 always counts reasoning apart from the output.
  const output = (asNumber(tokens.output) ?? 0) + (asNumber(tokens.reasoning) ?? 0);
  const ending = { finish, error: errorOf(message.error), tokens: { ...tokens, output } };
  const parts = asArray(message.content).map((part) =>
    isObject(part) ? replyPart(part, asString(providerID) ?? "", blobs) : { part },
  );
  return {
    info: { id, role: "assistant", time, agent, modelID, providerID, ...ending },
    parts: [{ type: "step-start" }, ...parts],
  };
}

function compactionOf({ id, time, status, summary, metadata }: JsonObject): StoredMessage[] {
  const { keepID, recent } = asObject(metadata);
  // One that was copied from OpenCode 1 quotes the messages that it keeps, and names none.
  const texts = [summary, keepID === undefined && recent].flatMap((text) => asString(text) || []);
  return [
    { info: { id, role: "user", time }, parts: [{ type: "compaction", tail_start_id: keepID }] },
    {
      info: { role: "assistant", time, summary: true, finish: status === "completed" ? "stop" : undefined },
      parts: texts.map((text) => ({ type: "text", text })),
    },
  ];
}

/** Empty for a message that says nothing, and undefined for one of an unknown type. */
export function messagesOf(message: JsonObject, blobs: Blobs): StoredMessage[] | undefined {
  const { id, time } = message;
  const prompt = (parts: JsonObject[]): StoredMessage[] => [{ info: { id, role: "user", time }, parts }];
  switch (message.type) {
    case "user":
    case "synthetic":
    case "skill":
      return prompt(promptParts(message, blobs));
    case "assistant":
      return [replyOf(message, blobs)];
    case "compaction":
      return compactionOf(message);
    case "system":
      return prompt([synthetic(message.text, { steering: true })]);
    case "shell":
      return prompt([shellPart(message)]);
    case "location-switched":
      return prompt([synthetic(`The session moved to the folder ${asString(asObject(message.location).directory)}.`)]);
    case "idle":
      return message.error ? [{ info: { id, role: "assistant", time, error: errorOf(message.error) }, parts: [] }] : [];
    case "agent-switched":
    case "model-switched":
      return [];
    default:
      return undefined;
  }
}
