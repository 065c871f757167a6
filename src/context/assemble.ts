import { append } from "../log/lists.ts";
import { textOf } from "../log/text.ts";
import type { Event, EventOf, Part, Pointer, ToolCallPart } from "../log/types.ts";
import type { TargetRules } from "./conversation.ts";
import {
  type DraftAssistantTurn,
  type DraftContent,
  type DraftOutcome,
  type DraftReplyPart,
  type DraftTurn,
  draftText,
  generatedUserTurn,
  traced,
} from "./draft.ts";
import { type HistoryEntry, pointerTo, showCommand } from "./history.ts";
import { citedSources, hostedText } from "./hosted-text.ts";
import { withFate, type LedgerItem, type Ledger, leaveBehind, NO_TRACE, type Trace, type Traced } from "./ledger.ts";
import type { Selected } from "./select.ts";

export interface AssembleOptions {
  rules: TargetRules;
  ledger: Ledger;
  /** Also send the output that the source had taken out of its model's context. */
  restoreCleared: boolean;
  /** The call as the target's own tool, if it has an exact equivalent. */
  translate?: (call: ToolCallPart, format: string) => Pick<ToolCallPart, "name" | "input"> | undefined;
}

const NOT_SENT = {
  boilerplate: "the source harness's own boilerplate",
  notice: "a notice of the harness, not a part of the conversation",
  arrival: "the note of an earlier move",
};

// Dropping the call would also satisfy a provider, but the tool may have run, and a model that sees no trace of
// it runs it again.
const NO_RESULT = "No result was recorded for this call; it was interrupted. Check its effect before repeating it.";

const isBlank = (text: string): boolean => !/\S/.test(text);

function withPointer(entry: HistoryEntry): Event {
  const { event } = entry;
  if (!("parts" in event)) return event;
  const last = event.parts.findLastIndex((part) => part.type === "text");
  const pointer = `\n[Cut. To read it, run: ${showCommand(pointerTo(entry))} ]`;
  const point = (part: Part, index: number): Part =>
    index === last && part.type === "text" ? { type: "text", text: part.text + pointer } : part;
  return { ...event, parts: event.parts.map(point) };
}

/** Groups the events of a context into turns, giving each call exactly one result. */
export function assemble(context: Selected[], options: AssembleOptions): DraftTurn[] {
  const assembler = new Assembler(options);
  for (const selected of context) assembler.add(selected);
  return assembler.turns;
}

/** An event being placed, with a trace for each of its items. */
interface PendingEvent {
  entry: HistoryEntry;
  origin: Pointer;
  at: string;
  items: LedgerItem[];
  trace: (index: number) => Trace;
}

class Assembler {
  readonly turns: DraftTurn[] = [];
  readonly #options: AssembleOptions;
  /** Placeholder results by call id, oldest first, until the real ones arrive. */
  readonly #waiting = new Map<string, { turn: DraftAssistantTurn; outcomes: DraftOutcome[] }>();
  #reply: DraftAssistantTurn | undefined;

  constructor(options: AssembleOptions) {
    this.#options = options;
  }

  add({ entry, rebuilt }: Selected): void {
    const event = entry.truncated ? withPointer(entry) : entry.event;
    const items = this.#options.ledger.open(event, "did not fit the target's window");
    const trace = (index: number): Trace => {
      const fresh: Trace = {
        items: items.length === 1 && index === 0 ? items : items.slice(index, index + 1),
        fate: "carried",
      };
      if (entry.truncated) return withFate(fresh, "shortened", "to fit the target's window");
      return rebuilt ? withFate(fresh, "rebuilt", rebuilt) : fresh;
    };
    const pending = { entry, origin: pointerTo(entry), at: event.at, items, trace };
    switch (event.type) {
      case "message":
        if (event.injected && event.injected !== "context") return leaveBehind(items, NOT_SENT[event.injected]);
        if (event.parts.length === 0) return leaveBehind(items, "empty");
        return event.role === "user" ? this.#addUser(event, pending) : this.#addReply(event, pending);
      case "tool-result":
        return this.#addResult(event, pending);
      case "hosted-tool":
        return this.#addHosted(event, pending);
      case "agent-message":
        return this.#addAgentMessage(event, pending);
      case "compaction":
        return this.#addCompaction(event, pending);
      case "instructions":
        return this.#addInstructions(event, pending);
      case "delegation":
        return leaveBehind(items, "its call and result stand for it");
      default:
        return leaveBehind(items, "erased");
    }
  }

  #content(parts: Part[], traceOf: (index: number, part: Part) => Trace): DraftContent[] {
    const content: DraftContent[] = [];
    parts.forEach((part, index) => {
      const trace = traceOf(index, part);
      if (part.type === "artifact") content.push(traced(part, trace));
      else if (part.type === "sealed") leaveBehind(trace.items, "sealed: only its issuer can read it");
      else if (part.type === "tool-call") leaveBehind(trace.items, "a call outside a reply");
      else if (isBlank(part.text)) leaveBehind(trace.items, "empty");
      else content.push(part.type === "text" ? traced(part, trace) : draftText(part.text, trace));
    });
    return content;
  }

  #pushGeneratedTurn({ at, origin }: PendingEvent, parts: DraftContent[]): void {
    this.#reply = undefined;
    this.turns.push(generatedUserTurn(at, parts, origin));
  }

  #addUser(event: EventOf<"message">, { at, origin, trace }: PendingEvent): void {
    const parts = this.#content(event.parts, trace);
    if (parts.length === 0) return;
    this.#reply = undefined;
    this.turns.push({ role: "user", typed: !event.injected, at, parts, origin });
  }

  #addInstructions({ kind, text = "" }: EventOf<"instructions">, { at, origin, items, trace }: PendingEvent): void {
    if (!this.#options.rules.systemTurns) return leaveBehind(items, "the target has its own instructions and tools");
    if (isBlank(text)) return leaveBehind(items, "empty");
    this.#reply = undefined;
    const instructs = kind === "developer" ? kind : "system";
    this.turns.push({ role: "user", typed: true, instructs, at, parts: [draftText(text, trace(0))], origin });
  }

  #addAgentMessage(event: EventOf<"agent-message">, pending: PendingEvent): void {
    const wire = this.#options.rules.replayAgentMessage?.(event);
    if (wire) {
      const text = `[Message from agent ${event.from} to ${event.to}]\n${textOf(event.parts)}`;
      const trace = { ...pending.trace(0), items: pending.items };
      this.#pushReplyPart(pending, { ...draftText(text, trace), wire, isReplayed: true });
      return;
    }
    const asText = (index: number): Trace => withFate(pending.trace(index), "converted", "sent as text");
    const parts = this.#content(event.parts, asText);
    if (event.parts.length === 0) return leaveBehind(pending.items, "empty");
    const gap = event.parts.some((part) => part.type === "sealed") ? "; the provider sealed its content" : "";
    this.#pushGeneratedTurn(pending, [draftText(`[Message from agent ${event.from}${gap}]`), ...parts]);
  }

  #addCompaction({ summary, sealed }: EventOf<"compaction">, pending: PendingEvent): void {
    const { rules } = this.#options;
    this.#reply = undefined;
    if (sealed && rules.sealedCompaction && rules.opens(sealed.issuer)) {
      this.#pushReplyPart(pending, { ...sealed, trace: pending.trace(0) });
      this.#reply = undefined;
      return;
    }
    const text = `[Summary of the earlier conversation]\n${summary ?? ""}`;
    const turn = generatedUserTurn(pending.at, [draftText(text, pending.trace(0))], pending.origin);
    this.turns.push({ ...turn, isSummary: true });
  }

  #addHosted(event: EventOf<"hosted-tool">, pending: PendingEvent): void {
    const native = this.#options.rules.replayHosted?.(event);
    const trace = native ? pending.trace(0) : withFate(pending.trace(0), "converted", "sent as text");
    this.#pushReplyPart(pending, { ...draftText(hostedText(event), trace), wire: native, isReplayed: !!native });
    const files = native ? [] : event.output.filter((part) => part.type === "artifact");
    this.#showFiles(
      pending,
      files.map((part) => ({ ...part, trace: NO_TRACE })),
    );
  }

  // No provider takes a file inside a reply.
  #showFiles(pending: PendingEvent, files: DraftContent[]): void {
    if (files.length > 0) this.#pushGeneratedTurn(pending, [draftText("[Made in the reply above]"), ...files]);
  }

  #addReply(event: EventOf<"message">, pending: PendingEvent): void {
    // Usage marks the end of a reply, so this event starts a new one.
    if (this.#options.rules.wholeReplies && this.#reply?.usage && this.#reply.results.length) this.#reply = undefined;
    const files: DraftContent[] = [];
    const sources: string[] = [];
    for (const [index, part] of event.parts.entries()) {
      const trace = pending.trace(index);
      if (part.type === "text" && part.citations) append(sources, citedSources(part));
      if (part.type === "artifact")
        files.push({ ...part, trace: withFate(trace, "converted", "shown after its reply") });
      else if (part.type === "tool-call") this.#addCall(pending, traced(part, trace));
      // A seal may belong to blank content, so blanks stay until `keepOwnSeals` has run.
      else this.#pushReplyPart(pending, traced(part, trace));
    }
    if (sources.length > 0 && !this.#options.rules.keepsCitations?.(event)) {
      this.#pushReplyPart(pending, draftText(`[Sources]\n${[...new Set(sources)].join("\n")}`));
    }
    if (this.#reply) {
      this.#reply.model ??= event.model;
      this.#reply.usage = event.usage ?? this.#reply.usage;
      this.#reply.wire ??= event.wire;
    }
    if (event.incomplete && this.#options.rules.wholeReplies) this.#reply = undefined;
    this.#showFiles(pending, files);
  }

  #pushReplyPart({ at, origin }: PendingEvent, part: DraftReplyPart): DraftAssistantTurn {
    // Most formats put a reply's text before its calls, so text after a call opens the next turn.
    const followsCall = "text" in part && !isBlank(part.text) && !!this.#reply?.results.length;
    const opensTurn = followsCall && !this.#options.rules.wholeReplies;
    if (!this.#reply || opensTurn || this.#reply.origin?.session !== origin.session) {
      this.#reply = { role: "assistant", at, parts: [], results: [], origin };
      this.turns.push(this.#reply);
    }
    part.origin = origin;
    this.#reply.parts.push(part);
    return this.#reply;
  }

  #addCall(pending: PendingEvent, call: Traced<ToolCallPart>): void {
    const own = this.#options.translate?.(call, pending.entry.format);
    const trace = own ? withFate(call.trace, "converted", "to the target's own tool") : call.trace;
    const part = own ? { type: call.type, id: call.id, actions: call.actions, ...own, trace } : call;
    const turn = this.#pushReplyPart(pending, part);
    const outcome: DraftOutcome = {
      callId: call.id,
      name: part.name,
      at: pending.at,
      isError: true,
      parts: [draftText(NO_RESULT)],
      trace: NO_TRACE,
    };
    turn.results.push(outcome);
    const waiting = this.#waiting.get(call.id);
    if (waiting?.turn === turn) waiting.outcomes.push(outcome);
    else this.#waiting.set(call.id, { turn, outcomes: [outcome] });
  }

  #addResult(event: EventOf<"tool-result">, pending: PendingEvent): void {
    const { at, origin } = pending;
    let trace = pending.trace(0);
    let attachments = 0;
    let parts = this.#content(event.parts, (_index, { type }) =>
      type === "text" ? NO_TRACE : pending.trace(++attachments),
    );
    if (event.cleared && !this.#options.restoreCleared) {
      const reason = "the source had already cleared it from its context";
      leaveBehind(pending.items, reason);
      trace = withFate(trace, "shortened", reason);
      parts = [draftText(`[Old output, cleared. To read it, run: ${showCommand(origin)}]`)];
    } else if (event.spilled?.sha256) {
      parts.push(draftText(`[This is a preview. For the whole output, run: ${showCommand(origin)}]`));
    }
    if (parts.length === 0) parts = [draftText("(no output)")];

    this.#reply = undefined;
    const outcome = this.#waiting.get(event.callId)?.outcomes.shift();
    if (outcome) Object.assign(outcome, { at, origin, parts, trace, isError: event.isError, exitCode: event.exitCode });
    else {
      const asText = withFate(trace, "converted", "its call is missing, so it was sent as text");
      this.#pushGeneratedTurn(pending, [
        draftText("[Output of a tool call that is not in this history]", asText),
        ...parts,
      ]);
    }
  }
}
