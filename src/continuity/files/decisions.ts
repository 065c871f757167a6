import { isStandingRule } from "../../context/handoff/tasks.ts";
import { type DecisionItem, type Handoff, keyOfText } from "../../context/handoff/types.ts";
import {
  type MarkdownBlock,
  blockOf,
  hashOf,
  inline,
  type EntryMark,
  type MarkedFile,
  markText,
  stampOf,
} from "./marked.ts";
import { mergeLines, secondsOf, sectionOf, linesFromLog } from "./progress.ts";

export const DECISIONS = "DECISIONS.md";

const FIELD = /^\**(reason|why|rationale|rejected|alternative|constraint|decision|date)[\w ]{0,20}\**:\**\s*(.*)/i;
const DATED = /^(\d{4}-\d\d-\d\d)\s*[:–—-]?\s*/;
const FIELDS: Record<string, "reason" | "rejected" | "constraint" | "text" | "at"> = {
  reason: "reason",
  why: "reason",
  rationale: "reason",
  rejected: "rejected",
  alternative: "rejected",
  constraint: "constraint",
  decision: "text",
  date: "at",
};

export interface DecisionEntry {
  decision: DecisionItem;
  mark?: EntryMark;
  isUntouched: boolean;
}

const contentOf = (blocks: MarkdownBlock[]): string => hashOf(blocks.map(({ text }) => text).join(" "));

function readEntry(heading: MarkdownBlock, body: MarkdownBlock[]): DecisionEntry {
  const decision: DecisionItem = {
    text: heading.text.replace(DATED, ""),
    basis: "stated",
    by: "file",
    at: DATED.exec(heading.text)?.[1],
    file: `${DECISIONS}:${heading.line}`,
  };
  for (const { text } of body.filter((block) => block.text)) {
    const [, label = "", value = text] = FIELD.exec(text) ?? [];
    const field = FIELDS[label.toLowerCase()] ?? "reason";
    const before = field === "at" ? "" : (decision[field] ?? "");
    decision[field] = before && value ? `${before}${field === "text" ? ": " : " "}${value}` : before || value;
  }
  return { decision, mark: heading.mark, isUntouched: heading.mark?.hash === contentOf([heading, ...body]) };
}

/** Each heading below the title is a decision. The other blocks are returned as they are. */
export function readDecisions({ blocks }: MarkedFile): { entries: DecisionEntry[]; loose: MarkdownBlock[] } {
  const groups: [MarkdownBlock, MarkdownBlock[]][] = [];
  const loose: MarkdownBlock[] = [];
  let body = loose;
  for (const block of blocks) {
    const isEntry = block.level > 1 && (!!block.mark || (!sectionOf(block) && !/^decisions$/i.test(block.text)));
    if (block.level > 0) body = isEntry ? [] : loose;
    if (isEntry) groups.push([block, body]);
    else body.push(block);
  }
  return { entries: groups.map(([heading, lines]) => readEntry(heading, lines)), loose };
}

/** Decisions are history: an entry is added once and never rewritten. */
export function mergeDecisions(file: MarkedFile, handoff: Handoff): void {
  if (file.blocks.length === 0) file.blocks.push(blockOf("# Decisions"));
  mergeLines(
    file,
    [["Constraints", linesFromLog(handoff.constraints.filter(isStandingRule), ({ text }) => text)]],
    handoff,
  );
  const known = new Set([...file.written].map((stamp) => stamp.slice(0, 8)));
  for (const { decision, mark } of readDecisions(file).entries) known.add(mark?.key ?? decisionKey(decision.text));
  for (const { text, at = "", reason, rejected, constraint, file: source, by } of handoff.decisions) {
    if (source || known.has(decisionKey(text))) continue;
    const fields = Object.entries({ Reason: reason, Rejected: rejected, Constraint: constraint });
    const body = fields.flatMap(([label, value]) => (value ? blockOf(`- ${label}: ${inline(value)}`) : []));
    const title = `## ${at.slice(0, 10)}: ${inline(text)}${by === "model" ? " (a helper model's reading)" : ""}`;
    const hash = contentOf([blockOf(title), ...body]);
    const mark = { key: decisionKey(text), hash, writer: handoff.session || "project", time: secondsOf(at) };
    if (file.blocks.at(-1)?.raw.trim()) file.blocks.push(blockOf(""));
    file.blocks.push(blockOf(`${title} ${markText(mark)}`), blockOf(""), ...body);
    file.written.add(stampOf(mark));
  }
}

/** Prefixed, so that it differs from the key of a progress line with the same words. */
export const decisionKey = (text: string): string => keyOfText(`decision ${text}`);
