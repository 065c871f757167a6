// Clack's own search prompt cannot take results that arrive between keys.
import { createInterface, type Key } from "node:readline";
import type { Machine } from "../../io/machine.ts";
import { columnsOf, truncate } from "../columns.ts";
import { cell } from "../present/format.ts";
import { paint, terminalSafe, terminalWidth } from "../terminal.ts";
import type { Choice, Line } from "./lines.ts";
import { startLookups } from "./lookups.ts";
import { CANCELLED } from "./questions.ts";
import { SessionList } from "./session-list.ts";

const QUESTION = "Which session?";
const STEPS: Record<string, number> = { up: -1, down: 1, pageup: -10, pagedown: 10, "^p": -1, "^n": 1 };
/** Keys and answers that come together, as a paste does, are drawn once. */
const DRAW_MS = 10;

/** With `mayIndex`, the first search brings the archive up to date. */
export async function pickSession(lines: Line[], machine: Machine, mayIndex: boolean): Promise<Choice> {
  const { stdin, stdout } = process;
  // With no output of its own, it only edits the line.
  const editor = createInterface({ input: stdin, terminal: true, historySize: 0, escapeCodeTimeout: 50 });
  let timer: NodeJS.Timeout | undefined;
  const drawSoon = (): void => void (timer ??= setTimeout(draw, DRAW_MS));
  const lookups = startLookups(machine, mayIndex, (answer) => {
    list.hear(answer);
    drawSoon();
  });
  const list = new SessionList(lines, machine, (question) => lookups.ask(question));
  const typed = (): string => terminalSafe(editor.line).replaceAll("\t", "");

  // The cursor rests on the first row, so a frame is erased from there however the terminal has rewrapped it.
  function draw(): void {
    timer = undefined;
    list.type(typed());
    const columns = terminalWidth() - 1;
    const room = Math.max(1, columns - QUESTION.length - 4);
    const text = truncate(typed(), room, "end");
    const after = columnsOf(editor.line.slice(editor.cursor).replaceAll("\t", ""));
    const hint = text || paint("dim", truncate("type to search", room));
    const rows = list.render(columns, stdout.rows || 24);
    const frame = [`${paint("cyan", "◆")} ${QUESTION} ${hint}`, ...rows].join("\x1b[K\r\n");
    const column = QUESTION.length + 4 + Math.max(0, columnsOf(text) - after);
    stdout.write(`\x1b[?7l\r${frame}\x1b[J\x1b[${rows.length}A\x1b[${column}G\x1b[?7h`);
  }

  let line = "";
  const choice = await new Promise<Choice | undefined>((resolve) => {
    function onKey(_text: string | undefined, { name = "", ctrl }: Key): void {
      const isEnter = name === "return" || name === "enter";
      // Enter has emptied the editor's line.
      if (isEnter) Object.assign(editor, { line, cursor: line.length });
      line = editor.line;
      const steps = STEPS[ctrl ? `^${name}` : name];
      if (isEnter || steps) list.type(typed());
      if (steps) list.move(steps);
      if (name === "tab") list.toggleEarlier();
      if (name === "escape") resolve(undefined);
      if (isEnter && list.selected) resolve(list.selected);
      drawSoon();
    }
    stdin.on("keypress", onKey);
    stdout.on("resize", drawSoon);
    editor.once("close", () => {
      stdin.off("keypress", onKey);
      resolve(undefined);
    });
    draw();
  });
  editor.close();
  stdout.off("resize", drawSoon);
  // A timer that is still set keeps a late answer from setting another.
  clearTimeout((timer ??= setTimeout(() => {})));
  const chosen = cell(choice?.name ?? choice?.title ?? "", Math.max(1, terminalWidth() - QUESTION.length - 4));
  stdout.write(`\r\x1b[J${paint(choice ? "green" : "red", "◇")} ${QUESTION} ${paint("dim", chosen.trimEnd())}\n`);
  await lookups.stop();
  return choice ?? process.exit(CANCELLED);
}
