// What people wrote in PROGRESS.md and DECISIONS.md outranks what the log says about the same thing.
import { redactSecretsIn } from "../../context/handoff/build.ts";
import { withoutRepeats } from "../../context/handoff/repeats.ts";
import { type Handoff, type HandoffItem, keyOfText, noItems } from "../../context/handoff/types.ts";
import { DECISIONS, decisionKey, readDecisions } from "./decisions.ts";
import { type MarkdownBlock, deletedKeys, isUntouched, parseMarked } from "./marked.ts";
import { PROGRESS, type ProgressSection, sectionOf } from "./progress.ts";
import { readProjectFile } from "./project-file.ts";

const STATED = ["constraints", "next", "blockers", "decisions", "findings", "done", "progress"] as const;
type StatedList = (typeof STATED)[number];

const LIST_OF: Record<ProgressSection, StatedList> = {
  State: "progress",
  Done: "done",
  "In progress": "progress",
  "Known problems": "blockers",
  Findings: "findings",
  "Next steps": "next",
  Constraints: "constraints",
};

/** Lines about commands, files and git, which the log and the repository know better. */
const isObservation = ({ text }: MarkdownBlock): boolean => /^(`|Branch `|Detached\b)/.test(text);

export function withProjectFiles(handoff: Handoff, root: string): Handoff {
  const progress = parseMarked(readProjectFile(root, PROGRESS).text);
  const decisions = parseMarked(readProjectFile(root, DECISIONS).text);
  const overruled = new Set([...deletedKeys(progress), ...deletedKeys(decisions)]);
  const ours = new Set([handoff.session, ...handoff.previous]);
  const added = noItems();

  function readLines(name: string, blocks: MarkdownBlock[], fallback: StatedList): void {
    let list = fallback;
    for (const block of blocks) {
      const { mark, level, text, line } = block;
      const section = level > 0 ? sectionOf(block) : undefined;
      if (section || (level > 0 && level <= 2)) list = section ? LIST_OF[section] : fallback;
      if (level > 0 || !/[\p{L}\p{N}]/u.test(text)) continue;
      const isOurs = !!mark && isUntouched(block);
      const wasFinished = list === "done" && handoff.next.some((item) => keyOfText(item.text) === mark?.key);
      // Another line of work, or a colleague's machine, may have left lines that this log does not hold.
      const isKnown = (ours.has(mark?.writer ?? "") && list !== "constraints") || isObservation(block);
      if (isOurs && !wasFinished && (isKnown || handoff.retired.includes(mark.key))) continue;
      if (mark && (!isOurs || wasFinished)) overruled.add(mark.key);
      const [, tick, words = text] = /^\[([ xX])\] (.*)/.exec(text) ?? [];
      const item: HandoffItem = {
        text: words,
        basis: "stated",
        by: isOurs ? "agent" : "file",
        file: `${name}:${line}`,
      };
      added[tick?.trim() ? "done" : list].push(item);
    }
  }
  const { entries, loose } = readDecisions(decisions);
  readLines(PROGRESS, progress.blocks, "progress");
  readLines(DECISIONS, loose, "decisions");
  for (const { decision, mark, isUntouched: isOurs } of entries) {
    if (mark && !isOurs) overruled.add(mark.key);
    if (!handoff.retired.includes(keyOfText(decision.text))) added.decisions.push(decision);
  }

  const fromFiles = redactSecretsIn(added);
  const lists = STATED.map((name) => {
    const keyOf = name === "decisions" ? decisionKey : keyOfText;
    const kept = handoff[name].filter(({ text }) => !overruled.has(keyOf(text)));
    const theirs = name === "next" ? fromFiles.next.filter(({ by }) => by === "file") : [];
    return [name, [...theirs, ...kept, ...fromFiles[name]]] as const;
  });
  return withoutRepeats({ ...handoff, ...Object.fromEntries(lists) });
}
