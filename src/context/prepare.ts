import { CarryonError } from "../log/errors.ts";
import { mapStrings } from "../log/json.ts";
import type { Artifacts, LedgerLine, Part } from "../log/types.ts";
import { type AssembleOptions, assemble } from "./assemble.ts";
import { limitAttachments, repairAttachments } from "./attachments.ts";
import type { Conversation, TargetRules } from "./conversation.ts";
import { type DraftTurn, finishDraft } from "./draft.ts";
import type { HistoryEntry, History } from "./history.ts";
import { fit, MIN_FIT_TOKENS } from "./fit.ts";
import { withFate, Ledger } from "./ledger.ts";
import { type CallIds, repairCalls, repairUnicode, openWithUser, placeSystemTurns, rewriteText } from "./repair.ts";
import { limitResults, moveResultAttachments } from "./result-limits.ts";
import { dropVoidSignatures, keepOwnSeals } from "./seals.ts";
import { type HistoryMode, selectContext } from "./select.ts";
import { tokensOf } from "./tokens.ts";

export interface PrepareOptions {
  rules: TargetRules;
  artifacts: Artifacts;
  /** In tokens. Without one nothing is cut to fit. */
  budget?: number;
  mode?: HistoryMode;
  translate?: AssembleOptions["translate"];
  /** Is given every text, and returns what replaces the likely secrets in them. */
  redact?: (texts: string[]) => (text: string) => string;
  /** Leaves the target's own seals behind too, for this reason. */
  withoutSeals?: string;
  /** A ledger that already holds lines, such as records that never became events. */
  ledger?: Ledger;
  /** State from the earlier pieces, when a history is prepared in pieces. This call updates it. */
  earlier?: EarlierPieces;
}

export interface EarlierPieces {
  hasTurns: boolean;
  callIds: CallIds;
  /** Whether anything was cut, which voids the signatures after it. */
  isAltered: boolean;
}

export interface Prepared {
  conversation: Conversation;
  ledger: LedgerLine[];
  /** Something was cut to fit the budget. */
  wasCut: boolean;
}

const MAX_VALUE_BESIDE_KEY = 300;

const withoutLongValues = (_key: string, value: unknown): unknown =>
  typeof value === "string" && value.length > MAX_VALUE_BESIDE_KEY ? "" : value;

/** Every string in some turns that a model would read. A call's keys stay beside their values, as a scan needs. */
export function textsOf(turns: readonly { parts: Part[]; results?: { parts: Part[] }[] }[]): string[] {
  const texts: string[] = [];
  let longest = 0;
  const collect = (text: string): string => {
    longest = Math.max(longest, text.length);
    texts.push(text);
    return text;
  };
  const add = ({ parts }: { parts: Part[] }): void => {
    for (const part of parts) {
      if (part.type === "text" || part.type === "reasoning") texts.push(part.text);
      if (part.type !== "tool-call") continue;
      longest = 0;
      mapStrings(part.input, collect);
      texts.push(JSON.stringify(part.input, longest > MAX_VALUE_BESIDE_KEY ? withoutLongValues : undefined) ?? "");
    }
  };
  for (const turn of turns) {
    add(turn);
    turn.results?.forEach(add);
  }
  return texts;
}

function reasonOffBranch({ event }: HistoryEntry, thread: string | undefined): string {
  if (event.type === "native") return "of a kind that Carryon does not know";
  if (event.thread !== thread) return "in a sub-agent's thread";
  return ["update", "move", "note", "checkpoint", "repository", "changes", "remote"].includes(event.type)
    ? "not a part of the conversation"
    : "on a branch that was left";
}

/** Selects, assembles, repairs and fits a history into a conversation that the target accepts, with its ledger. */
export async function prepare(history: History, options: PrepareOptions): Promise<Prepared> {
  const { rules, budget, mode = "live", translate, withoutSeals, earlier, ledger = new Ledger() } = options;
  if (budget !== undefined && budget < MIN_FIT_TOKENS) throw budgetTooSmall(MIN_FIT_TOKENS);
  const artifacts = new Map(options.artifacts);
  const takesSealed = rules.sealedCompaction && !withoutSeals;
  const { context, left } = selectContext(
    history.branch,
    mode,
    takesSealed ? (issuer) => rules.opens(issuer) : undefined,
  );

  const assembly = { rules: { ...rules, sealedCompaction: takesSealed }, ledger, translate };
  let turns = keepOwnSeals(assemble(context, { ...assembly, restoreCleared: mode === "full" }), rules, withoutSeals);
  for (const { entry, reason } of left) ledger.open(entry.event, reason);
  const thread = history.branch[0]?.event.thread;
  for (const entry of history.rest) ledger.open(entry.event, reasonOffBranch(entry, thread));

  if (!earlier?.hasTurns) turns = openWithUser(turns);
  if (earlier && turns.length > 0) earlier.hasTurns = true;
  repairAttachments(turns, artifacts, rules);
  repairCalls(turns, rules, earlier?.callIds);
  repairUnicode(turns);
  // Before fitting, because a cut through a key would leave a half that no rule recognises.
  const redact = options.redact?.(textsOf(turns));
  if (redact) rewriteText(turns, redact, (trace) => withFate(trace, "shortened", "secrets were replaced"));
  placeSystemTurns(turns, rules);
  // What was truncated as a huge source was read has been cut for the same reason.
  let wasCut = context.some(({ entry }) => entry.truncated);
  const fitted = (whole: DraftTurn[], tokens: number): DraftTurn[] => {
    const result = fit(whole, tokens);
    wasCut ||= result.wasCut;
    return result.turns;
  };
  if (budget !== undefined) turns = fitted(turns, budget);
  // Fitting may have replaced the reply after an instruction with a summary.
  if (budget !== undefined) placeSystemTurns(turns, rules);
  if (limitResults(turns, rules)) wasCut = true;
  await limitAttachments(turns, artifacts, rules);
  if (rules.resultAttachments === false) turns = moveResultAttachments(turns);
  turns = dropVoidSignatures(turns, earlier);
  // Reasoning that lost its seal gained a label, which may be just too much.
  if (budget !== undefined && tokensOf(turns, budget) > budget) {
    turns = fitted(keepOwnSeals(turns, rules, "the history before it changed, so its issuer would refuse it"), budget);
  }
  return { conversation: { turns: finishDraft(turns, ledger), artifacts }, ledger: ledger.lines(), wasCut };
}

export function budgetTooSmall(least: number): CarryonError {
  return new CarryonError({
    code: "budget_too_small",
    message: "The token budget leaves no room for the conversation. Nothing was written.",
    remedy: `Give a budget of at least ${least} tokens.`,
  });
}
