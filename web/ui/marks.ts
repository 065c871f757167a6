import type { Snippet } from "../../src/archive/search/snippet.ts";
import { matchesOf, quotedMatch } from "../shared/transcript/hit.ts";

/** On each side of the quoted match. */
const MAX_MARKS = 300;
/** A fold's own line is cut short, so a match in it may be out of sight. */
const NOT_SEARCHED = "summary, .speaker, .row-tools, .loading";
const INLINE = "span, code, a, strong, em, s, ins, del";

function textIn(row: Element): { text: string; nodes: { node: Node; start: number }[] } {
  const walker = document.createTreeWalker(row, NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT, (node) =>
    node instanceof Element && node.matches(NOT_SEARCHED) ? NodeFilter.FILTER_REJECT : NodeFilter.FILTER_ACCEPT,
  );
  const nodes = [];
  let text = "";
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    if (node instanceof Text) {
      nodes.push({ node, start: text.length });
      text += node.data;
    } else if (node instanceof Element && !node.matches(INLINE)) text += "\n";
  }
  return { text, nodes };
}

/** Marks a hit's words in its row without changing what is drawn, and returns those that the search quoted. */
export function markHit(row: Element, hit: Snippet): Range | undefined {
  const { text, nodes } = textIn(row);
  const matches = matchesOf(text, hit);
  const quoted = quotedMatch(text, matches, hit);
  const first = Math.max(0, quoted - MAX_MARKS);
  const ranges = matches.slice(first, quoted + MAX_MARKS).map(([start, end]) => {
    const range = new Range();
    const [from, to] = [start, end - 1].map((at) => nodes.findLast((one) => one.start <= at));
    if (from) range.setStart(from.node, start - from.start);
    if (to) range.setEnd(to.node, end - to.start);
    return range;
  });
  CSS.highlights.set("hit", new Highlight(...ranges));
  return ranges[quoted - first];
}

export const clearMarks = (): void => void CSS.highlights.delete("hit");
