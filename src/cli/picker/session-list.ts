// The picker's list: what it shows for what was typed and looked up. It touches no terminal.
import { isFiller } from "../../context/handoff/requests.ts";
import type { Machine } from "../../io/machine.ts";
import { counted, grouped } from "../../log/text.ts";
import { titleOfReader } from "../../sessions/readers.ts";
import { columnsOf, truncate } from "../columns.ts";
import { ago, cell, limitText, tilde } from "../present/format.ts";
import { paint } from "../terminal.ts";
import { type Choice, foldForSearch, type Line, nameOf, type Standing } from "./lines.ts";
import type { Answer, Question } from "./lookups.ts";

const MAX_SHOWN = 10;
/** Below this many columns an entry takes three rows, not two. */
const WIDE = 76;
/** The rows around the list, and one for the shell's line. */
const FRAME_ROWS = 4;
/** A single letter is in nearly every transcript. */
const MIN_QUERY_BYTES = 2;

const fit = (text: string, columns: number): string => (columns > 0 ? cell(text, columns).trimEnd() : "");

export class SessionList {
  readonly #lines: Line[];
  readonly #machine: Machine;
  readonly #ask: (question: Question) => void;
  readonly #standings = new Map<string, Standing>();
  #query = "";
  #snippets = new Map<string, string>();
  #isSearching = false;
  #index = "";
  /** Every session is an entry of its own. */
  #isExpanded = false;
  #matches: Line[];
  #cursor = 0;
  #top = 0;
  #asked = "";

  constructor(lines: Line[], machine: Machine, ask: (question: Question) => void) {
    this.#lines = this.#matches = lines;
    this.#machine = machine;
    this.#ask = ask;
  }

  get selected(): Choice | undefined {
    return this.#matches[this.#cursor]?.[0];
  }

  type(text: string): void {
    const query = text.trim();
    if (query === this.#query) return;
    this.#query = query;
    this.#search();
    this.#match(undefined);
  }

  move(steps: number): void {
    this.#cursor = Math.max(0, Math.min(this.#matches.length - 1, this.#cursor + steps));
  }

  toggleEarlier(): void {
    this.#isExpanded = !this.#isExpanded;
    this.#search();
    this.#match(this.selected);
  }

  hear(answer: Answer): void {
    if ("standing" in answer) this.#standings.set(answer.session, answer.standing);
    else if ("index" in answer) this.#index = answer.index;
    else if (answer.query === this.#query) {
      // Hits only come in at the end, so that no entry moves as Enter is pressed.
      for (const [id, snippet] of answer.hits) if (!this.#snippets.has(id)) this.#snippets.set(id, snippet);
      this.#isSearching = !answer.isDone;
      this.#match(this.selected);
    }
  }

  #entries(): Line[] {
    return this.#isExpanded ? this.#lines.flat().map((choice) => [choice]) : this.#lines;
  }

  #search(): void {
    this.#snippets = new Map();
    this.#isSearching = Buffer.byteLength(this.#query) >= MIN_QUERY_BYTES;
    const lines = this.#entries().map((line) => line.map(({ id }) => id));
    if (this.#isSearching) this.#ask({ query: this.#query, lines });
  }

  /** Those whose own words match, then those whose transcripts do, best first. */
  #match(kept: Choice | undefined): void {
    const words = foldForSearch(this.#query).split(/\s+/);
    const entries = this.#entries();
    const bySession = new Map(entries.flatMap((line) => line.map(({ id }) => [id, line])));
    const named = entries.filter((line) => words.every((word) => line.some((each) => each.words.includes(word))));
    this.#matches = [...new Set([...named, ...[...this.#snippets.keys()].map((id) => bySession.get(id))])].filter(
      (line) => line !== undefined,
    );
    const place = this.#matches.findIndex((line) => kept && line.includes(kept));
    this.#cursor = Math.max(0, place);
  }

  #entry(line: Line, isSelected: boolean, columns: number): string[] {
    const [{ id, title, agent, branch, updatedAt, cwd, isHere, machine, limit }] = line;
    const now = this.#machine.now();
    const standing = this.#standings.get(id);
    const [request, ending] = [standing?.request ?? "", limit ?? standing?.ending];
    const heading =
      nameOf(line) ?? (line.find((each) => !isFiller(each.title))?.title || request || title || "(untitled)");
    const snippet = line.map((each) => this.#snippets.get(each.id)).find(Boolean);
    const ended = typeof ending === "object" ? limitText(ending, now) : (ending ?? "…");
    const style = ["answered", "just moved", "…"].includes(ended) ? "dim" : "yellow";
    const moves = line.length > 1 ? ` +${line.length - 1}` : "";
    const place = machine ?? (isHere ? "here" : tilde(cwd ?? "", this.#machine));
    const mark = isSelected ? paint("green", "●") : paint("dim", "○");
    const head = (width: number): string => `${mark} ${paint(isSelected ? "bold" : [], cell(heading, width))}`;
    const last = snippet ?? (request.startsWith(heading.replace(/…$/, "")) ? "" : request);
    const rest = fit(last, columns - columnsOf(ended) - 5);
    const state = `  ${paint(style, fit(ended, columns - 2))}${rest && paint(snippet ? "cyan" : "dim", ` · ${rest}`)}`;
    if (columns < WIDE) {
      const facts = [titleOfReader(agent) + moves, branch, place].filter(Boolean).join(" · ");
      const when = paint("dim", ago(updatedAt, now));
      return [`${head(Math.max(1, columns - 13))} ${when}`, `  ${paint("dim", fit(facts, columns - 2))}`, state];
    }
    const [branchColumns, placeColumns] = [Math.floor(columns / 7), Math.floor(columns / 6)];
    const facts = [
      cell(titleOfReader(agent) + moves, 14),
      cell(truncate(branch ?? "", branchColumns, "end"), branchColumns),
      cell(ago(updatedAt, now), 10),
      fit(truncate(place, placeColumns, "end"), placeColumns),
    ];
    const titleColumns = Math.min(80, columns - 34 - branchColumns - placeColumns);
    return [`${head(titleColumns)}  ${paint(isSelected ? [] : "dim", facts.join("  "))}`, state];
  }

  /** The rows under the line that is typed, none wider than `columns`. It asks how the entries in view stand. */
  render(columns: number, rows: number): string[] {
    const count = Math.max(1, Math.min(MAX_SHOWN, Math.floor((rows - FRAME_ROWS) / (columns < WIDE ? 3 : 2))));
    const lowest = Math.max(0, this.#cursor - count + 1);
    this.#top = Math.max(lowest, Math.min(this.#top, this.#cursor, this.#matches.length - count));
    const shown = this.#matches.slice(this.#top, this.#top + count);
    const standings = shown.map(([{ id }]) => id);
    if (standings.join() !== this.#asked) this.#ask({ standings });
    this.#asked = standings.join();

    const total = this.#matches.length;
    const found = this.#query ? counted(total, "match") : `${grouped(this.#cursor + 1)} of ${grouped(total)}`;
    const hasEarlier = this.#lines.some((line) => line.length > 1);
    const tab = this.#isExpanded ? "Tab: only the latest" : "Tab: earlier sessions";
    const status = [found, this.#isSearching ? "Searching…" : "", this.#query ? this.#index : "", hasEarlier && tab];
    return [
      ...shown.flatMap((line, index) => this.#entry(line, this.#top + index === this.#cursor, columns)),
      paint("dim", fit([...status, "↑↓ Enter Esc"].filter(Boolean).join(" · "), columns)),
    ];
  }
}
