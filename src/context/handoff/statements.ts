// What the user and the agent said: the stated half of a handoff. Nothing here is reworded.
import { append } from "../../log/lists.ts";
import { isReply, isRequest } from "../../log/parts.ts";
import { headOf, tailOf, textOf } from "../../log/text.ts";
import type { Event } from "../../log/types.ts";
import type { HistoryEntry } from "../history.ts";
import {
  BLOCKED,
  CHOICE,
  isForeignProse,
  MILD_RULE,
  NEXT,
  REFERS_BACK,
  RULE,
  reasonIn,
  rejectedIn,
  WHY,
} from "./cues.ts";
import { afterFailedCheck, findingsIn } from "./findings.ts";
import { isHandoffText } from "./link.ts";
import { isFiller, setsGoal } from "./requests.ts";
import { sentencesOf } from "./sentences.ts";
import { type DecisionItem, type HandoffItems, type HandoffItem, noItems, observed, stated } from "./types.ts";

export const LAST_WORDS = "The agent's last words: ";
export const EARLIER_WORDS = "An earlier session ended with: ";

/** A message this short is one thought, and may lose its sense when split. */
const WHOLE_MESSAGE = 240;
/** A longer request is shown as an excerpt, so its sentences are also kept one by one. */
const WHOLE_GOAL_BYTES = 1000;
const TERSE_BYTES = 24;
const MAX_MESSAGE = 40_000;

export type Redact = (text: string) => string;

interface MessageText {
  entry: HistoryEntry;
  text: string;
}

function messageTexts(branch: HistoryEntry[], isWanted: (event: Event) => boolean, redact: Redact): MessageText[] {
  return branch.flatMap((entry) => {
    if (!isWanted(entry.event)) return [];
    const whole = entry.event.type === "message" ? redact(textOf(entry.event.parts)).trim() : "";
    const half = MAX_MESSAGE / 2;
    const text = whole.length > MAX_MESSAGE ? `${headOf(whole, half)}\n[…]\n${tailOf(whole, half)}` : whole;
    const isBareCommand = /^\/[\w:-]+$/.test(text);
    return text && !isBareCommand && !isHandoffText(text) ? [{ entry, text }] : [];
  });
}

const isChoice = (sentence: string): boolean =>
  sentence.length > 15 && !/[?？:]$/.test(sentence) && CHOICE.test(sentence);

const decisionOf = (item: HandoffItem): DecisionItem => ({
  ...item,
  reason: reasonIn(item.text),
  rejected: rejectedIn(item.text),
});

/** Requests that cut the agent short. In any language, those are corrections. */
function corrections(branch: HistoryEntry[]): Set<HistoryEntry> {
  const found = new Set<HistoryEntry>();
  let wasStopped = false;
  for (const entry of branch) {
    const { event } = entry;
    if (isReply(event)) wasStopped = event.incomplete === "interrupted";
    if (!isRequest(event)) continue;
    if (wasStopped) found.add(entry);
    wasStopped = false;
  }
  return found;
}

/** The one list that a passage of the user's belongs in. */
function listOf(passage: string): "constraints" | "decisions" | "said" {
  if (/^[^.!。]*[?？]$/.test(passage)) return "said";
  if (RULE.test(passage)) return "constraints";
  if (isChoice(passage)) return "decisions";
  return MILD_RULE.test(passage) ? "constraints" : "said";
}

/** A short message stays whole, unless it holds a rule or a decision that can be read alone and so can outlast it. */
function staysWhole(text: string): boolean {
  if (text.length > WHOLE_MESSAGE) return false;
  const lasting = sentencesOf(text).filter((sentence) => listOf(sentence) !== "said");
  return lasting.length === 0 || isForeignProse(text) || lasting.some((sentence) => REFERS_BACK.test(sentence));
}

/** The first and the latest request. A terse one is no goal by itself, so the nearest longer one is kept too. */
function goalsAmong(requests: MessageText[]): Set<MessageText | undefined> {
  const isGoal = ({ text }: MessageText): boolean => setsGoal(text);
  const isFull = (request: MessageText): boolean => Buffer.byteLength(request.text) > TERSE_BYTES && isGoal(request);
  return new Set([isGoal, isFull].flatMap((test) => [requests.find(test), requests.findLast(test)]));
}

function addRequest(items: HandoffItems, { entry, text }: MessageText, isGoal: boolean, isCorrection: boolean): void {
  if (isGoal) items.goal.push(stated(text, "user", entry));
  const isWhole = !isGoal && staysWhole(text);
  const isQuotedWhole = isGoal && Buffer.byteLength(text) <= WHOLE_GOAL_BYTES;
  for (const passage of isWhole ? [text] : sentencesOf(text)) {
    if (isFiller(passage)) continue;
    const [list, item] = [listOf(passage), stated(passage, "user", entry)];
    if (list === "decisions") items.decisions.push(decisionOf(item));
    else if (list === "constraints" || (isWhole && isCorrection && text.length > 12)) items.constraints.push(item);
    else if (!isQuotedWhole) items.said.push(item);
  }
}

function addReply(items: HandoffItems, { entry, text }: MessageText, isExplanation: boolean): void {
  const choices = CHOICE.test(text) ? sentencesOf(text).filter(isChoice) : [];
  for (const choice of choices) items.decisions.push(decisionOf(stated(choice, "agent", entry)));
  for (const finding of findingsIn(text, isExplanation)) items.findings.push(stated(finding, "agent", entry));
}

function addPlan(items: HandoffItems, branch: HistoryEntry[]): void {
  const plans = branch.flatMap((entry) =>
    (entry.event.type === "message" ? entry.event.parts : [])
      .flatMap((part) => (part.type === "tool-call" ? part.actions : []))
      .filter(({ kind }) => kind === "plan")
      .map((action) => ({ entry, action })),
  );
  for (const { entry, action } of plans) {
    if (action.subject) items.progress.push(stated(`Planned, state unknown: ${action.subject}`, "agent", entry));
    const finished = action.steps?.filter(({ status }) => status === "done") ?? [];
    append(
      items.done,
      finished.map(({ text }) => stated(text, "agent", entry)),
    );
  }
  const plan = plans.findLast(({ action }) => action.steps);
  if (!plan) return;
  for (const wanted of ["active", "pending"]) {
    const open = plan.action.steps?.filter(({ status }) => status === wanted) ?? [];
    const state = wanted === "active" ? ({ isBegun: true } as const) : {};
    for (const { text } of open) items.next.push({ ...stated(text, "agent", plan.entry), ...state });
  }
  const reopened = new Set(items.next.map(({ text }) => text));
  items.done = items.done.filter(({ text }) => !reopened.has(text));
}

function addLastReply(items: HandoffItems, { entry, text }: MessageText, isLastWord: boolean): void {
  const sentences = sentencesOf(text);
  const matching = (cue: RegExp): HandoffItem[] =>
    sentences.flatMap((sentence, index) => {
      if (!cue.test(sentence)) return [];
      // A heading such as "Next steps:" says nothing without what follows it.
      const isHeading = /:\**$|^#/.test(sentence);
      return (isHeading ? sentences.slice(index + 1, index + 4) : [sentence]).map((it) => stated(it, "agent", entry));
    });
  items.progress.push(stated(LAST_WORDS + text, "agent", entry));
  append(items.blockers, matching(BLOCKED));
  if (!isLastWord) return;
  append(items.next, matching(NEXT));
  const last = sentences.at(-1) ?? "";
  if (/[?？]\W*$/.test(last)) items.unfinished.push(stated(`Asked of the user, unanswered: ${last}`, "agent", entry));
}

/** Reads only the live branch, because a rewind withdraws what was said. */
export function statementsOf(branch: HistoryEntry[], redact: Redact): HandoffItems {
  const items = noItems();
  const requests = messageTexts(branch, isRequest, redact);
  const replies = messageTexts(branch, isReply, redact);
  addPlan(items, branch);
  const place = new Map(branch.map((entry, index) => [entry, index]));
  const placeOf = (message?: MessageText): number => (message && place.get(message.entry)) ?? -1;
  const [goals, corrected] = [goalsAmong(requests), corrections(branch)];
  const messages = [...requests, ...replies].sort((a, b) => placeOf(a) - placeOf(b));
  const failing = afterFailedCheck(branch);
  let askedWhy = false;
  for (const [index, message] of messages.entries()) {
    const next = messages[index + 1];
    if (isReply(message.entry.event)) {
      const endsTurn = !isReply(next?.entry.event) && !isMidTurn(message.entry);
      addReply(items, message, endsTurn && (askedWhy || failing.has(message.entry)));
      continue;
    }
    addRequest(items, message, goals.has(message), corrected.has(message.entry));
    if (!isFiller(message.text)) askedWhy = WHY.test(headOf(message.text, WHOLE_MESSAGE));
  }
  const reply = replies.at(-1);
  if (reply) addLastReply(items, reply, placeOf(reply) > placeOf(requests.at(-1)));
  const request = requests.at(-1);
  const hasEnded =
    reply && placeOf(reply) > placeOf(request) && !isMidTurn(branch.findLast(({ event }) => isReply(event)));
  if (request && !hasEnded && items.next.length === 0) {
    items.next.push(observed("Finish the latest request: its turn did not end.", request.entry));
  }
  return items;
}

const isMidTurn = (entry?: HistoryEntry): boolean =>
  entry?.event.type === "message" &&
  (!!entry.event.incomplete || entry.event.parts.some(({ type }) => type === "tool-call"));
