import type { TargetRules } from "./conversation.ts";
import { type DraftAssistantTurn, type DraftReplyPart, type DraftTurn, tracesOf } from "./draft.ts";
import { withFate, leaveBehind, type Trace } from "./ledger.ts";

const isBlank = (part: DraftReplyPart): boolean => "text" in part && !/\S/.test(part.text);

/** Takes the seals off a reply. Its readable reasoning goes on as text, which any model can take. */
function removeSeals(turn: DraftAssistantTurn, reason: string): void {
  // A provider refuses its own hosted call without the seal that came with it.
  const wasSealed = turn.parts.some((part) => part.type === "sealed");
  const kept: DraftReplyPart[] = [];
  for (const part of turn.parts) {
    const asText = (): Trace => withFate(part.trace, "converted", "sent as text");
    if (part.isReplayed && wasSealed) kept.push({ ...part, wire: undefined, isReplayed: false, trace: asText() });
    else if (part.type === "sealed") leaveBehind(part.trace.items, reason);
    else if (isBlank(part)) leaveBehind(part.trace.items, "empty");
    else if (part.type !== "reasoning") kept.push(part);
    else
      kept.push({
        type: "text",
        text: `[Reasoning]\n${part.text}`,
        trace: asText(),
        origin: part.origin,
        isReasoning: true,
      });
  }
  turn.parts = kept;
}

const withoutEmpty = (turns: DraftTurn[]): DraftTurn[] => turns.filter((turn) => turn.parts.length > 0);

/** Leaves seals, and the reasoning under them, only on whole replies that the target issued. */
export function keepOwnSeals(turns: DraftTurn[], rules: TargetRules, refusal?: string): DraftTurn[] {
  for (const turn of turns) {
    if (turn.role === "user") continue;
    const seals = turn.parts.filter((part) => part.type === "sealed");
    const isOwn = seals.length > 0 ? seals.every((seal) => rules.opens(seal.issuer)) : !!rules.keepsReasoning?.(turn);
    // Providers refuse reasoning without the output that followed it.
    const isWhole = turn.parts.some(
      (part) => part.type === "tool-call" || (part.type === "text" && !isBlank(part)) || isCompaction(part),
    );
    if (!isOwn) removeSeals(turn, "sealed: only its issuer can read it");
    else if (refusal) removeSeals(turn, refusal);
    else if (!isWhole || rules.takesBack?.(turn.parts.filter(isKeptPart)) === false)
      removeSeals(turn, "its reply was cut short, so its issuer would refuse it");
    else dropBlanks(turn);
  }
  return withoutEmpty(turns);
}

const isCompaction = (part: DraftReplyPart): boolean => part.type === "sealed" && part.kind === "compaction";

const isKeptPart = (part: DraftReplyPart, index: number, parts: DraftReplyPart[]): boolean =>
  !isBlank(part) || (part.type === "reasoning" && parts[index + 1]?.type === "sealed");

function dropBlanks(turn: DraftAssistantTurn): void {
  turn.parts = turn.parts.filter((part, index, parts) => {
    if (isKeptPart(part, index, parts)) return true;
    leaveBehind(part.trace.items, "empty");
    return false;
  });
}

const isAltered = ({ fate }: Trace): boolean => fate === "shortened" || fate === "rebuilt";

/** A signature vouches for all that came before it, so it is void after the first cut or redaction. */
export function dropVoidSignatures(turns: DraftTurn[], prefix = { isAltered: false }): DraftTurn[] {
  for (const turn of turns) {
    if (turn.role === "assistant") {
      const seals = turn.parts.filter((part) => part.type === "sealed");
      const isSigned = seals.some((seal) => seal.kind === "signature");
      const isEdited = turn.parts.some((part) => part.trace.fate === "shortened");
      if ((isSigned && prefix.isAltered) || (seals.length > 0 && isEdited)) {
        removeSeals(turn, "the history before it changed, so its issuer would refuse it");
      }
    }
    prefix.isAltered ||= tracesOf(turn).some(isAltered);
  }
  return withoutEmpty(turns);
}
