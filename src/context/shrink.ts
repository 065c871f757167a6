import { mapStrings } from "../log/json.ts";
import { counted, headOf, tailOf } from "../log/text.ts";
import type { Pointer } from "../log/types.ts";
import { type DraftContent, type DraftOutcome, type DraftReplyPart, type DraftTurn, draftText } from "./draft.ts";
import { showCommand } from "./history.ts";
import { withFate, type Trace } from "./ledger.ts";
import { charactersWithin, textTokens } from "./tokens.ts";

/** What a pointer costs. Cutting less than that would save nothing. */
export const POINTER_TOKENS = 40;

const cutToFit = (trace: Trace): Trace => withFate(trace, "shortened", "to fit the target's window");

const howToRead = (origin: Pointer | undefined): string => (origin ? ` To read it, run: ${showCommand(origin)}` : "");

/** So many characters of a text's start and of its end, around a pointer to the whole. */
export function withMiddleCut(text: string, start: number, end: number, origin: Pointer | undefined): string {
  const [head, tail] = [headOf(text, start), tailOf(text, end)];
  const cut = counted(text.length - head.length - tail.length, "character");
  return `${head}\n[${cut} cut.${howToRead(origin)} ]\n${tail}`.trim();
}

/** The start and end of a text in about `tokens`, around a pointer to the whole. */
export function clip(text: string, tokens: number, origin: Pointer | undefined): string {
  if (textTokens(text, tokens + POINTER_TOKENS) !== Infinity) return text;
  return withMiddleCut(text, charactersWithin(text, tokens * 0.6), charactersWithin(text, tokens * 0.4, true), origin);
}

function shrinkContent(parts: DraftContent[], tokens: number, origin: Pointer | undefined): DraftContent[] {
  return parts.map((part) => {
    if (part.type === "artifact") {
      return draftText(`[An attachment (${part.mediaType}) was cut.${howToRead(origin)} ]`, cutToFit(part.trace));
    }
    const text = clip(part.text, tokens, origin);
    return text === part.text ? part : draftText(text, cutToFit(part.trace));
  });
}

function shrinkOutcome(result: DraftOutcome, tokens: number): DraftOutcome {
  const parts = shrinkContent(result.parts, tokens / result.parts.length, result.origin);
  const isCut = result.parts.some((part, index) => part.type === "text" && part !== parts[index]);
  return { ...result, parts, trace: isCut ? cutToFit(result.trace) : result.trace };
}

// A command or a path says what was done, so a call's strings get more room than its output.
const MIN_INPUT_TOKENS = 120;

function shrinkReplyPart(part: DraftReplyPart, tokens: number): DraftReplyPart[] {
  if (part.type === "sealed") return part.kind === "compaction" ? [part] : [];
  if (part.type === "reasoning" || part.isReasoning) return [];
  if (part.type === "text") return [part];
  const input = mapStrings(part.input, (text) => clip(text, Math.max(tokens, MIN_INPUT_TOKENS), part.origin));
  return [input === part.input ? part : { ...part, input, wire: undefined, trace: cutToFit(part.trace) }];
}

/**
 * A turn without its bulk: reasoning and attachments go, and output is cut to about `tokens` in all. What the user
 * typed and the model said stays whole. The original is not changed.
 */
export function shrink(turn: DraftTurn, tokens: number): DraftTurn {
  if (turn.role === "user") {
    const allowance = turn.typed || turn.isSummary ? Infinity : Math.max(tokens, MIN_INPUT_TOKENS);
    return { ...turn, parts: shrinkContent(turn.parts, allowance, turn.origin) };
  }
  const share = tokens / Math.max(1, turn.results.length);
  return {
    ...turn,
    parts: turn.parts.flatMap((part) => shrinkReplyPart(part, share)),
    results: turn.results.map((result) => shrinkOutcome(result, share)),
  };
}

/** A user turn with its texts joined and cut to about `tokens`. */
export function shrinkUserMessage(turn: DraftTurn, tokens: number): DraftTurn {
  if (turn.role !== "user") return turn;
  const parts = shrinkContent(turn.parts, Infinity, turn.origin);
  const whole = parts.map((part) => (part.type === "text" ? part.text : "")).join("\n");
  const text = clip(whole, tokens, turn.origin);
  if (text === whole && parts.length === 1) return { ...turn, parts };
  const items = parts.flatMap((part) => part.trace.items);
  return { ...turn, parts: [draftText(text, cutToFit({ items, fate: "carried" }))] };
}
