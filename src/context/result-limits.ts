// Some agents cut tool results themselves, without a word. Doing it first puts each cut in the ledger, with a pointer.
import { textOf } from "../log/text.ts";
import type { TargetRules } from "./conversation.ts";
import { type DraftOutcome, type DraftTurn, draftText, generatedUserTurn } from "./draft.ts";
import { withFate } from "./ledger.ts";
import { withMiddleCut } from "./shrink.ts";

/** Room for the sentence that stands for what was cut. */
const POINTER_LENGTH = 200;
/** What is left of a result that no longer fits among the others. */
const MASKED_LENGTH = 300;

/** The result with its text cut in the middle to `length` characters at most. */
function cutTo(result: DraftOutcome, length: number): DraftOutcome {
  const text = textOf(result.parts);
  if (text.length <= length) return result;
  const room = Math.max(0, length - POINTER_LENGTH);
  const cut = withMiddleCut(text, Math.floor(room * 0.6), Math.floor(room * 0.4), result.origin);
  return {
    ...result,
    parts: [draftText(cut), ...result.parts.filter((part) => part.type !== "text")],
    trace: withFate(result.trace, "shortened", "past the target's limit for tool output"),
  };
}

/** Brings results within the target's budget for them, where the newest stay whole. Returns whether any was cut. */
export function limitResults(turns: DraftTurn[], { resultBudget }: TargetRules): boolean {
  if (!resultBudget) return false;
  const places = turns
    .flatMap((turn) => (turn.role === "user" ? [] : turn.results.map((result, index) => ({ turn, result, index }))))
    .filter(({ result }) => resultBudget.tools.includes(result.name));
  const leastOf = (result: DraftOutcome): number => Math.min(textOf(result.parts).length, MASKED_LENGTH);
  let spare = places.reduce((room, { result }) => room - leastOf(result), resultBudget.length);
  let wasCut = false;
  for (const { turn, result, index } of places.reverse()) {
    const limited = cutTo(result, MASKED_LENGTH + Math.max(0, spare));
    spare -= textOf(limited.parts).length - leastOf(result);
    turn.results[index] = limited;
    wasCut ||= limited !== result;
  }
  return wasCut;
}

/** For a target that drops the files in a result: they follow the reply's results, in a user turn. */
export function moveResultAttachments(turns: DraftTurn[]): DraftTurn[] {
  return turns.flatMap((turn): DraftTurn[] => {
    if (turn.role === "user") return [turn];
    const moved = turn.results.flatMap(({ name, callId, parts }) => {
      const files = parts
        .filter((part) => part.type !== "text")
        .map((file) => ({ ...file, trace: withFate(file.trace, "converted", "shown after its result") }));
      return files.length > 0 ? [draftText(`[From the result of ${name}, call ${callId}]`), ...files] : [];
    });
    if (moved.length === 0) return [turn];
    const results = turn.results.map((result) => {
      const texts = result.parts.filter((part) => part.type === "text");
      return { ...result, parts: texts.length > 0 ? texts : [draftText("[See the attachment below.]")] };
    });
    return [{ ...turn, results }, generatedUserTurn(results.at(-1)?.at ?? turn.at, moved)];
  });
}
