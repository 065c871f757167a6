// Turns one of Cline's messages into events.
import { asNumber, asObject, asObjects, asString, type JsonObject } from "../../../log/json.ts";
import { append } from "../../../log/lists.ts";
import { textPart } from "../../../log/text.ts";
import type { EventBody, Issuer, Part, SealedPart, Usage } from "../../../log/types.ts";
import { type BlockOwner, blocksOf, replyParts } from "../common/anthropic-blocks.ts";
import { type Injected, userMessage } from "../common/reader-parts.ts";
import { hostedTools } from "./hosted.ts";
import { NAME, OURS } from "./layout.ts";
import { joinBlocks } from "./long-text.ts";
import { contentOf, outcomeOf } from "./results.ts";
import { tools } from "./tools.ts";
import { limitIn } from "./limits.ts";

/** What the user typed inside Cline's wrapper, and the mode that it names. Undefined if there is no wrapper. */
export function unwrapPrompt(text: string): { typed: string; mode?: string } | undefined {
  const opening = /^\s*(?:<mode_notice>[^<]*<\/mode_notice>\s*)?<(user_input|user_command)\b([^>]{0,200})>/.exec(text);
  if (!opening) return undefined;
  const [{ length }, tag, attributes = ""] = opening;
  const closing = `</${tag}>`;
  const end = text.lastIndexOf(closing);
  const inner = end < length ? text.slice(length) : text.slice(length, end) + text.slice(end + closing.length);
  const command = /^\s*<user_command slash="([^"]{1,100})">([^]*)<\/user_command>\s*$/.exec(inner);
  const slash = command?.[1] ?? /\bslash="([^"]+)"/.exec(attributes)?.[1];
  const words = (command?.[2] ?? inner).replace(/^<mode_notice>[^<]*<\/mode_notice>\s*/, "");
  return { typed: slash ? `/${slash} ${words}` : words, mode: /\bmode="(\w+)"/.exec(attributes)?.[1] };
}

function usageOf(metrics: JsonObject): Usage | undefined {
  const [input = 0, output = 0] = [asNumber(metrics.inputTokens), asNumber(metrics.outputTokens)];
  if (input + output === 0) return undefined;
  // Its input count includes the cached tokens.
  return {
    input,
    output,
    cached: asNumber(metrics.cacheReadTokens) ?? 0,
    cacheWrite: asNumber(metrics.cacheWriteTokens) || undefined,
  };
}

/** Seals that Anthropic's blocks do not have: Gemini's on a call, and OpenRouter's reasoning details. */
function otherSeals({ type, signature, details }: JsonObject, issuer: Issuer): SealedPart[] {
  const seal = (kind: SealedPart["kind"], data: string, field: string): SealedPart[] => [
    { type: "sealed", kind, data, issuer, wire: { format: NAME, value: { field } } },
  ];
  if (type === "thinking") return Array.isArray(details) ? seal("reasoning", JSON.stringify(details), "details") : [];
  return typeof signature === "string" && signature ? seal("signature", signature, "signature") : [];
}

function reply(message: JsonObject, blocks: JsonObject[], owner: BlockOwner): EventBody[] {
  const { id, provider } = asObject(message.modelInfo);
  const model = asString(id) ?? asString(asObject(asObject(message.metadata)[OURS]).model);
  const issuer = { agent: NAME, provider: asString(provider), model };
  const parts = blocks.flatMap((block) => [
    ...(block.type === "image" || block.type === "media"
      ? contentOf(block, owner)
      : replyParts(block, issuer, tools, owner)),
    ...otherSeals(block, issuer),
  ]);
  const usage = usageOf(asObject(message.metrics));
  return [
    ...hostedTools(asObject(message.metadata), issuer),
    { type: "message", role: "assistant", parts, model, usage },
  ];
}

function ourResult(block: JsonObject, marks: JsonObject, owner: BlockOwner): ReturnType<typeof outcomeOf> {
  const content = marks.wrapped ? asObjects(block.content)[0]?.result : block.content;
  return {
    isError: block.is_error === true || marks.isError === true,
    parts: joinBlocks(blocksOf(content), marks.continued).flatMap((each) => contentOf(each, owner)),
    exitCode: asNumber(marks.exitCode),
  };
}

function userEvents(metadata: JsonObject, blocks: JsonObject[], owner: BlockOwner): EventBody[] {
  const marks = metadata[OURS] === undefined ? undefined : asObject(metadata[OURS]);
  const isFromCline = metadata.displayRole === "system" || metadata.displayRole === "status";
  const events: EventBody[] = [];
  const groups = new Map<Injected, Part[]>([
    ["boilerplate", []],
    ["context", []],
    [undefined, []],
  ]);
  const add = (injected: Injected, parts: Part[]): void => append(groups.get(injected) ?? [], parts);
  for (const block of blocks) {
    const text = asString(block.text) ?? "";
    const prompt = marks ? undefined : unwrapPrompt(text);
    if (block.type === "tool_result") {
      const outcome = marks ? ourResult(block, marks, owner) : outcomeOf(block, owner);
      events.push({ type: "tool-result", callId: asString(block.tool_use_id) ?? "", ...outcome });
    } else if (marks) add(marks.typed === false ? "context" : undefined, contentOf(block, owner));
    else if (prompt) add(undefined, [textPart(prompt.typed)]);
    else if (isFromCline || text.startsWith("[SYSTEM]")) add("boilerplate", contentOf(block, owner));
    else add(block.type === "file" ? "context" : undefined, contentOf(block, owner));
  }
  for (const [injected, parts] of groups) {
    if (parts.length > 0) events.push(userMessage(parts, injected));
  }
  return events;
}

export const summaryIn = ({ metadata }: JsonObject): string | undefined =>
  asObject(metadata).kind === "compaction_summary" ? asString(asObject(metadata).summary) : undefined;

export function eventsOf(message: JsonObject, owner: BlockOwner): EventBody[] {
  const metadata = asObject(message.metadata);
  const blocks = blocksOf(message.content);
  const summary = summaryIn(message);
  if (summary) return [{ type: "compaction", summary, replaced: [], kept: [] }];
  if (metadata.displayOnly === true) {
    const parts = blocks.flatMap((block) => contentOf(block, owner));
    return [{ type: "message", role: "user", parts, injected: "notice", limit: limitIn(message) }];
  }
  if (message.role === "assistant")
    return reply(message, joinBlocks(blocks, asObject(metadata[OURS]).continued), owner);
  if (message.role === "user") return userEvents(metadata, blocks, owner);
  owner.unknown(`message:${asString(message.role) ?? "no role"}`, message);
  return [];
}
