import { relative } from "node:path";
import type { ActionDetails, Delegation, Explanation, Quote, Read, Reason } from "../../audit/explanation.ts";
import { agentNamed } from "../../formats/agents/registry.ts";
import type { Machine } from "../../io/machine.ts";
import { counted, headOf, oneLine } from "../../log/text.ts";
import type { Pointer } from "../../log/types.ts";
import { columnsOf } from "../columns.ts";
import { paint, terminalSafe, terminalWidth, wrap } from "../terminal.ts";
import { ago, cell, tilde } from "./format.ts";

const VERBS: Partial<Record<ActionDetails["kind"], string>> = {
  write: "Wrote",
  edit: "Changed",
  read: "Read",
  search: "Searched",
  shell: "Ran",
};
const REASON_LABELS: Record<Reason["kind"], string> = { said: "Said", reasoning: "Thought", call: "Purpose" };
const LABEL = 11;
const QUOTE_LINES = 4;
const ACTION_LINES = 14;

function diffLine(line: string): string {
  if (line.startsWith("@@")) return paint("dim", line);
  return /^[-+]/.test(line) ? paint(line.startsWith("+") ? "green" : "red", line) : line;
}

/** Prints one action with its trail. Each line ends with the event that it quotes. */
class ExplanationPrinter {
  readonly #session: string;
  readonly #isFull: boolean;
  readonly #columns = Math.max(24, Math.min(terminalWidth(), 120) - LABEL - 14);

  constructor(session: string, isFull: boolean) {
    this.#session = session;
    this.#isFull = isFull;
  }

  action({ command, diff, input, cut }: ActionDetails): string[] {
    const hunks = diff?.replace(/^--- .*\n\+\+\+ .*\n(@@\n)?/, "");
    const lines = (text: string | undefined): string[] => (text ? terminalSafe(text.trimEnd()).split("\n") : []);
    const most = 2 * terminalWidth();
    const fitted = (line: string): string => (this.#isFull || line.length <= most ? line : `${headOf(line, most)}…`);
    const all = [
      ...lines(command).map((line, index) => `${index === 0 ? "$" : " "} ${fitted(line)}`),
      ...lines(hunks).map((line) => diffLine(fitted(line))),
      ...lines(input).map(fitted),
    ];
    return [...this.#folded(all, ACTION_LINES), ...(cut && this.#isFull ? ["…"] : [])].map((line) => `    ${line}`);
  }

  quote(label: string, quote: Quote): string[] {
    const text = `${quote.text.replace(/\n\s*\n/g, "\n")}${quote.cut ? "…" : ""}` || "(no text)";
    return this.row(label, this.#folded(wrap(text, this.#columns), QUOTE_LINES), quote);
  }

  reasons(reasons: Reason[]): string[] {
    return reasons.flatMap((reason) => this.quote(REASON_LABELS[reason.kind], reason));
  }

  read(read: Read, label: string): string[] {
    const source = cell([read.source, read.subject].filter(Boolean).join(" "), this.#columns).trimEnd();
    const text = this.#isFull ? wrap(read.text, this.#columns - 2) : [cell(read.text, this.#columns - 2).trimEnd()];
    return this.row(label, [source, ...text.filter(Boolean).map((line) => paint("dim", `│ ${line}`))], read);
  }

  delegation(link: Delegation): string[] {
    const facts = [
      `to ${link.name ?? "a sub-agent"}${link.model ? ` (${link.model})` : ""}`,
      `permissions: ${link.permissions ?? "not recorded"}`,
      ...(link.tools
        ? [
            `tools: ${this.#isFull ? link.tools.join(", ") : oneLine(link.tools.join(", "), this.#columns - 7) || "none"}`,
          ]
        : []),
    ];
    return [
      ...this.reasons(link.reasons),
      ...this.row("Delegated", wrap(facts.join("\n"), this.#columns), link),
      ...(link.task ? this.quote("Task", link.task) : []),
      ...(link.followUp ? this.quote("Then told", link.followUp) : []),
    ];
  }

  gap(message: string, place: Pointer): string[] {
    return this.row(
      "Gap",
      wrap(message, this.#columns).map((line) => paint("yellow", line)),
      place,
    );
  }

  row(label: string, [first = "", ...rest]: string[], { session, event }: Pointer): string[] {
    const place = terminalSafe(session === this.#session ? event : `${session}/${event}`);
    const margin = " ".repeat(LABEL + 2);
    // Aligns the id at the right, so that it does not read as part of the quote.
    const gap = " ".repeat(Math.max(0, this.#columns - columnsOf(first)));
    return [
      `  ${paint("cyan", label.padEnd(LABEL))}${first}${gap}  ${paint("dim", place)}`,
      ...rest.map((line) => margin + line),
    ];
  }

  #folded(lines: string[], most: number): string[] {
    if (this.#isFull || lines.length <= most + 1) return lines;
    return [...lines.slice(0, most), paint("dim", `… ${counted(lines.length - most, "more line")}: add --full`)];
  }
}

function headline({ kind, path, tool, inferred, outcome, exitCode }: ActionDetails, machine: Machine): string {
  const near = path && relative(machine.cwd, path);
  const what = [
    VERBS[kind] ?? "Used",
    path === undefined ? "a command" : near && !near.startsWith("..") ? near : tilde(path, machine),
  ];
  const ending = { done: "", failed: exitCode ? `exit code ${exitCode}` : "failed", unknown: "no result logged" }[
    outcome
  ];
  const marks = [inferred && `inferred from ${tool ? "the call" : "a checkpoint"}`, ending].filter(Boolean).join(", ");
  return `${paint("bold", terminalSafe(what.join(" ")).replaceAll("\n", "␊"))}${marks && paint("yellow", ` (${marks})`)}`;
}

export function explanationLines(explanation: Explanation, machine: Machine, isFull: boolean): string[] {
  const { session, event, agent, name, model, at } = explanation;
  const { action, request, leadUp, reasons, reads, delegations, gaps } = explanation;
  const page = new ExplanationPrinter(session, isFull);
  const facts = [name, agentNamed(agent)?.title ?? agent, model, ago(at, machine.now()), `${session}/${event}`];
  return [
    `● ${headline(action, machine)}`,
    paint("dim", `  ${terminalSafe(oneLine(facts.filter(Boolean).join(" · "), 300))}`),
    ...page.action(action),
    ...leadUp.flatMap((quote) => page.quote(quote.role === "user" ? "Earlier" : "Reply", quote)),
    ...(request ? page.quote("You asked", request) : []),
    ...delegations.flatMap((link) => page.delegation(link)),
    ...reads.flatMap((read, index) => page.read(read, index === 0 ? "Had read" : "")),
    ...(action.suspects ?? []).flatMap((command, index) => page.quote(index === 0 ? "Ran before" : "", command)),
    ...page.reasons(reasons),
    ...gaps.flatMap((gap) => page.gap(gap.message, gap)),
  ];
}
