import type { ArtifactPart, Part, Pointer, TextPart } from "../log/types.ts";
import type { AssistantTurn, Content, ToolOutcome, Turn, UserTurn } from "./conversation.ts";
import { type Ledger, NO_TRACE, type Trace, type Traced } from "./ledger.ts";

// A draft is a conversation on its way through repair and fitting, with a trace on each piece.

export type DraftContent = Traced<TextPart | ArtifactPart>;
export type DraftReplyPart = Traced<AssistantTurn["parts"][number]> & {
  origin?: Pointer;
  /** Reasoning that became text, and is cut as early as reasoning is. */
  isReasoning?: boolean;
  /** A hosted call that the target ran itself. Its `wire` is sent in place of the text. */
  isReplayed?: boolean;
};

export interface DraftUserTurn extends Omit<UserTurn, "parts"> {
  parts: DraftContent[];
  /** A compaction's summary: after the user's words, the last thing to be cut. */
  isSummary?: boolean;
}

export interface DraftOutcome extends Traced<Omit<ToolOutcome, "parts">> {
  parts: DraftContent[];
}

export interface DraftAssistantTurn extends Omit<AssistantTurn, "parts" | "results"> {
  parts: DraftReplyPart[];
  results: DraftOutcome[];
}

export type DraftTurn = DraftUserTurn | DraftAssistantTurn;

// Not `{ ...part, trace }`, which V8 runs twenty times slower.
export const traced = <Piece extends Part>(part: Piece, trace: Trace): Traced<Piece> => ({ trace, ...part });

export const draftText = (text: string, trace: Trace = NO_TRACE): Traced<TextPart> => ({ type: "text", text, trace });

export const generatedUserTurn = (at: string, parts: DraftContent[], origin?: Pointer): DraftUserTurn => ({
  role: "user",
  typed: false,
  at,
  parts,
  origin,
});

export function tracesOf(turn: DraftTurn): Trace[] {
  const traces = turn.parts.map((part) => part.trace);
  if (turn.role === "user") return traces;
  for (const result of turn.results) traces.push(result.trace);
  for (const result of turn.results) for (const part of result.parts) traces.push(part.trace);
  return traces;
}

/** A copy must name every field, so that one added to the type cannot be left out. */
type Whole<Piece> = Piece extends unknown ? Piece & Record<keyof Piece, unknown> : never;

// Fields are named one by one here, as `...rest` took a third of the time of a long request.
function withoutTrace<Kept extends Part>(part: Part): Kept {
  const copy = (whole: Whole<Part>): Kept => whole as Part as Kept;
  const { type, wire } = part;
  switch (type) {
    case "text":
      return copy({ type, text: part.text, citations: part.citations, wire });
    case "reasoning":
      return copy({ type, text: part.text, form: part.form, wire });
    case "sealed":
      return copy({ type, kind: part.kind, data: part.data, issuer: part.issuer, wire });
    case "tool-call": {
      const { id, name, input, freeform, actions } = part;
      return copy({ type, id, name, input, freeform, actions, wire });
    }
    case "artifact": {
      const { sha256, mediaType, size, name, url } = part;
      return copy({ type, sha256, mediaType, size, name, url, wire });
    }
  }
}

function finishResult({ callId, name, at, isError, exitCode, parts, origin }: DraftOutcome): Whole<ToolOutcome> {
  return { callId, name, at, isError, exitCode, parts: parts.map(withoutTrace<Content>), origin };
}

/** Records each trace in the ledger, and returns the turns without their traces. */
export function finishDraft(turns: DraftTurn[], ledger: Ledger): Turn[] {
  return turns.map((turn): Whole<Turn> => {
    for (const trace of tracesOf(turn)) ledger.settle(trace);
    const { role, at, origin } = turn;
    if (role === "user") {
      const { typed, instructs } = turn;
      return { role, typed, instructs, at, parts: turn.parts.map(withoutTrace<Content>), origin };
    }
    const { model, usage, wire } = turn;
    const parts = turn.parts.map(withoutTrace<AssistantTurn["parts"][number]>);
    return { role, at, parts, results: turn.results.map(finishResult), origin, model, usage, wire };
  });
}
