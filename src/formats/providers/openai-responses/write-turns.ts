import type {
  ResponseInputItem as Item,
  ResponseInputContent,
  ResponseOutputMessage,
  ResponseOutputText,
  ResponseReasoningItem,
} from "openai/resources/responses/responses";
import {
  type AssistantTurn,
  type Content,
  type Conversation,
  dataUrlOf,
  type ToolOutcome,
  type Turn,
} from "../../../context/conversation.ts";
import { asArray, asObject, asString, isObject, type JsonObject, parseInner } from "../../../log/json.ts";
import { append } from "../../../log/lists.ts";
import type { Part, ReasoningPart, SealedPart, TextPart, ToolCallPart } from "../../../log/types.ts";
import { argumentsOf } from "../common/calls.ts";
import type { Profile } from "../common/profiles.ts";
import { callsLast, gapBetween, joinedText } from "../common/api-turns.ts";
import { compactionItems, defined, nonEmpty, replayIn, wireIn } from "../common/wires.ts";
import { API } from "./client-calls.ts";

function inputPart(part: Content, conversation: Conversation): ResponseInputContent {
  if (part.type === "text")
    return replayIn<ResponseInputContent>(API, part)?.[0] ?? { type: "input_text", text: part.text };
  const url = dataUrlOf(conversation, part);
  if (part.mediaType.startsWith("image/")) return { type: "input_image", image_url: url, detail: "auto" };
  return { type: "input_file", filename: part.name ?? "document.pdf", file_data: url };
}

function contentOf(parts: Content[], conversation: Conversation): string | ResponseInputContent[] {
  const [first] = parts;
  return parts.length === 1 && first?.type === "text" && !replayIn(API, first)
    ? first.text
    : parts.map((part) => inputPart(part, conversation));
}

function reasoningItem(thoughts: ReasoningPart[], seal: SealedPart | undefined, keepsIds: boolean): Item {
  const texts = (form: ReasoningPart["form"]): string[] =>
    thoughts.filter((part) => part.form === form).map(({ text }) => text);
  const item: Omit<ResponseReasoningItem, "id"> = {
    type: "reasoning",
    summary: texts("summary").map((text) => ({ type: "summary_text", text })),
    content: nonEmpty(texts("raw").map((text) => ({ type: "reasoning_text", text }) as const)),
    encrypted_content: seal?.data,
  };
  // The SDK's type wants an id, but the API takes a sealed item without one, as Codex sends it.
  const own = wireIn(API, seal);
  return defined(Object.assign(item, own, { id: keepsIds ? own.id : undefined })) as ResponseReasoningItem;
}

function addText(items: Item[], part: TextPart, before: Part | undefined, keepsIds: boolean): void {
  const { id, annotations, ...own } = wireIn(API, part);
  const last = items.at(-1);
  if (keepsIds && typeof id === "string") {
    const cited = asArray(annotations) as ResponseOutputText["annotations"];
    const text: ResponseOutputText = { type: "output_text", text: part.text, annotations: cited };
    const isSame = last?.type === "message" && "id" in last && last.id === id;
    const content = isSame ? [...(items.pop() as ResponseOutputMessage).content, text] : [text];
    items.push({ type: "message", id, role: "assistant", status: "completed", content, ...own });
  } else if (before?.type === "text" && before.wire?.format !== API && part.wire?.format !== API) {
    const text = `${asString(asObject(items.pop()).content)}${gapBetween(before, part)}${part.text}`;
    items.push({ type: "message", role: "assistant", content: text });
  } else items.push({ type: "message", role: "assistant", content: part.text, ...own });
}

/** What ties a call to the program that made it. It is refused once that program has gone as text. */
function callerOf(call: ToolCallPart, items: Item[]): JsonObject | undefined {
  const { caller } = wireIn(API, call);
  if (!isObject(caller)) return undefined;
  const isCaller = (item: Item): boolean => item.type === "program" && item.call_id === caller.caller_id;
  return items.findLast(isCaller) && { caller };
}

function callItem(call: ToolCallPart, items: Item[], keepsIds: boolean): Item {
  const { id, builtIn, arguments: _spelling, caller: _caller, ...own } = wireIn(API, call);
  const named = { ...(keepsIds && typeof id === "string" && { id }), call_id: call.id };
  if (isObject(builtIn)) return defined({ ...builtIn, id: undefined, ...named }) as Item;
  const fields = { ...named, name: call.name, ...own, ...callerOf(call, items) };
  return call.freeform
    ? { type: "custom_tool_call", ...fields, input: String(call.input) }
    : { type: "function_call", ...fields, arguments: argumentsOf(API, call) };
}

function builtInOutput(type: unknown, result: ToolOutcome, conversation: Conversation): Item {
  const { callId: call_id, parts, isError, exitCode = isError ? 1 : 0 } = result;
  const text = joinedText(parts);
  const image = parts.find((part) => part.type === "artifact");
  switch (type) {
    case "shell_call": {
      const outcome = { type: "exit", exit_code: exitCode } as const;
      return { type: "shell_call_output", call_id, output: [{ stdout: text, stderr: "", outcome }] };
    }
    case "apply_patch_call":
      return { type: "apply_patch_call_output", call_id, status: isError ? "failed" : "completed", output: text };
    case "computer_call": {
      const image_url = image && dataUrlOf(conversation, image);
      return { type: "computer_call_output", call_id, output: defined({ type: "computer_screenshot", image_url }) };
    }
    case "tool_search_call":
      return { type: "tool_search_output", call_id, execution: "client", tools: asArray(parseInner(text)) as [] };
    default:
      return { type: "function_call_output", call_id, output: text };
  }
}

function outputItem(call: ToolCallPart, result: ToolOutcome, items: Item[], conversation: Conversation): Item {
  const { builtIn } = wireIn(API, call);
  if (isObject(builtIn)) return builtInOutput(builtIn.type, result, conversation);
  const fields = { call_id: call.id, output: contentOf(result.parts, conversation), ...callerOf(call, items) };
  return call.freeform ? { type: "custom_tool_call_output", ...fields } : { type: "function_call_output", ...fields };
}

/** A reply goes back whole, or without any of its ids: the API refuses an id whose neighbours are missing. */
function isWhole(parts: AssistantTurn["parts"]): boolean {
  const hasId = (part: Part): boolean => {
    const { id, replay } = wireIn(API, part);
    return part.type === "reasoning" || !!(id ?? replay);
  };
  return parts.some((part) => part.type === "sealed") && parts.every(hasId);
}

function addReply(items: Item[], turn: AssistantTurn, conversation: Conversation): void {
  const parts = callsLast(API, turn.parts);
  const keepsIds = isWhole(parts);
  let thoughts: ReasoningPart[] = [];
  for (const [index, part] of parts.entries()) {
    if (part.type === "reasoning") {
      thoughts.push(part);
      continue;
    }
    const seal = part.type === "sealed" && part.kind === "reasoning" ? part : undefined;
    if (seal || thoughts.length > 0) items.push(reasoningItem(thoughts, seal, keepsIds));
    thoughts = [];
    const replay = replayIn<Item>(API, part);
    if (replay) append(items, replay);
    else if (part.type === "text") addText(items, part, parts[index - 1], keepsIds);
    else if (part.type === "tool-call") items.push(callItem(part, items, keepsIds));
    else if (part.kind === "compaction") append(items, compactionItems<Item>(API, part));
  }
  for (const [index, call] of parts.filter((part) => part.type === "tool-call").entries()) {
    const result = turn.results[index];
    if (result) items.push(outputItem(call, result, items, conversation));
  }
}

export function addTurn(items: Item[], turn: Turn, conversation: Conversation, profile: Profile): void {
  if (turn.role === "assistant") return addReply(items, turn, conversation);
  const role = turn.instructs && !profile.isOpenAi ? "system" : (turn.instructs ?? "user");
  items.push({ type: "message", role, content: contentOf(turn.parts, conversation) });
}
