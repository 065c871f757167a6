import { isProgressFile } from "../../context/handoff/effects.ts";
import { excerpt, fileText, branchText, nextStepText, runText } from "../../context/handoff/item-text.ts";
import { requestLine } from "../../context/handoff/notes.ts";
import {
  type Handoff,
  type HandoffItem,
  keyOfText,
  HANDOFF_LISTS,
  type CommandRun,
} from "../../context/handoff/types.ts";
import {
  addUnder,
  type MarkdownBlock,
  blockOf,
  hashOf,
  inline,
  isUntouched,
  type MarkedFile,
  markText,
  stampOf,
} from "./marked.ts";

export const PROGRESS = "PROGRESS.md";

/** Each section's title, and the headings that people give the same thing. */
const SECTIONS = {
  State: /^(current )?(state|status)\b/i,
  Done: /^(done|completed?|finished)\b/i,
  "In progress": /^(in.progress|doing|working on|wip)\b/i,
  "Known problems": /^(known |open )?(problems|issues|blockers|bugs)\b/i,
  Findings: /^findings\b/i,
  "Next steps": /^(next|to.?do)\b/i,
  Constraints: /^(constraints|rules)\b/i,
};

export type ProgressSection = keyof typeof SECTIONS;

export const sectionOf = (heading: MarkdownBlock): ProgressSection | undefined =>
  (Object.keys(SECTIONS) as ProgressSection[]).find((name) => SECTIONS[name].test(heading.text));

export interface ProgressLine {
  key: string;
  text: string;
  at?: string;
}

const LINE_BYTES = 600;
const MAX_LINES = 100;

/** Only what the log holds: the file's own lines are there already. */
export function linesFromLog<Kind extends HandoffItem>(
  items: Kind[],
  text = (item: Kind) => excerpt(item.text, LINE_BYTES),
): ProgressLine[] {
  return items
    .filter(({ file }) => !file)
    .map((item) => ({ key: keyOfText(item.text), text: text(item), at: item.at }));
}

function progressLines(handoff: Handoff): [ProgressSection, ProgressLine[]][] {
  const { checks, git } = handoff;
  const run = (item: CommandRun): string => `${runText(item, LINE_BYTES)} (${item.at?.slice(0, 10)})`;
  const isFailing = ({ status }: CommandRun): boolean => status === "failed";
  const place = git && branchText(git);
  const isWork = ({ text }: HandoffItem): boolean => !isProgressFile(text);
  const requests = handoff.goal.map((item) => ({ ...item, text: requestLine(item.text) }));
  return [
    [
      "State",
      [
        ...linesFromLog(requests),
        ...(place ? [{ key: keyOfText("git"), text: place }] : []),
        ...linesFromLog(checks.filter((item) => !isFailing(item)).slice(-10), run),
      ],
    ],
    [
      "Done",
      [
        ...linesFromLog(handoff.done.slice(-MAX_LINES)),
        ...linesFromLog(handoff.files.filter(isWork).slice(-MAX_LINES), fileText),
      ],
    ],
    ["In progress", linesFromLog([...handoff.progress.slice(-20), ...handoff.unfinished.slice(-10)])],
    [
      "Known problems",
      [
        ...linesFromLog(handoff.blockers),
        ...linesFromLog([...checks.filter(isFailing), ...handoff.failures.slice(-5)], run),
      ],
    ],
    ["Findings", linesFromLog(handoff.findings.slice(-20))],
    ["Next steps", linesFromLog(handoff.next, (step) => nextStepText(step, LINE_BYTES))],
  ];
}

export const secondsOf = (at: string | undefined): number => Math.floor(Date.parse(at ?? "") / 1000) || 0;

/**
 * Brings our lines up to date. A line stays if a person wrote or changed it, if another line of work wrote it, or if
 * it is newer than ours. One that a person deleted comes back only once it has something new to say.
 */
export function mergeLines(file: MarkedFile, sections: [ProgressSection, ProgressLine[]][], handoff: Handoff): void {
  const writer = handoff.session || "project";
  const ours = new Set([writer, "project", ...handoff.previous]);
  const fromFile = new Set(
    HANDOFF_LISTS.flatMap((name) => handoff[name].flatMap(({ file, text }) => (file ? keyOfText(text) : []))),
  );
  const pending = new Map(
    sections.flatMap(([section, lines]) => lines.map((line) => [line.key, { ...line, section }])),
  );
  const entryFor = ({ key, text, at }: ProgressLine): MarkdownBlock => {
    const mark = { key, hash: hashOf(blockOf(`- ${inline(text)}`).text), writer, time: secondsOf(at) };
    return blockOf(`- ${inline(text)} ${markText(mark)}`);
  };
  let section: ProgressSection | undefined;
  file.blocks = file.blocks.flatMap((block) => {
    if (block.level > 0) section = sectionOf(block);
    const { mark } = block;
    if (!mark || block.level > 0 || !isUntouched(block)) return block;
    const line = pending.get(mark.key);
    const entry = line && entryFor(line);
    const isNewer = !!line?.at && !ours.has(mark.writer) && mark.time > secondsOf(line.at);
    // A line that a person has moved to Done stays there.
    const isCurrent = entry?.mark?.hash === mark.hash && (section === line?.section || section === "Done");
    if (isCurrent || isNewer) {
      pending.delete(mark.key);
      return block;
    }
    const isKept = !ours.has(mark.writer) || fromFile.has(mark.key) || section === "Done" || section === "Constraints";
    if (!line && isKept && !handoff.retired.includes(mark.key)) return block;
    file.written.delete(stampOf(mark));
    return [];
  });
  for (const [name] of sections) {
    const entries = [...pending.values()].filter((line) => line.section === name).map(entryFor);
    const fresh = entries.filter(({ mark }) => mark && !file.written.has(stampOf(mark)));
    for (const { mark } of fresh) if (mark) file.written.add(stampOf(mark));
    if (name === "Findings" && fresh.length === 0) continue;
    addUnder(file.blocks, (heading) => sectionOf(heading) === name, name, fresh);
  }
}

export function mergeProgress(file: MarkedFile, handoff: Handoff): void {
  if (file.blocks.length === 0) file.blocks.push(blockOf("# Progress"));
  mergeLines(file, progressLines(handoff), handoff);
}
