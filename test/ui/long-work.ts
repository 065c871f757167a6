// A session that is too long to be drawn at once, with words in each place where a hit can hide.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import type { Machine } from "../../src/io/machine.ts";
import { toJsonLines } from "../../src/io/write-files.ts";
import { sessionIdFor } from "../../src/log/ids.ts";
import { chain, record, reply, result, save, text, use, user } from "../formats/agents/claude-code/fixtures.ts";

const NATIVE_ID = "0b5e55ed-0000-4000-8000-000000000002";
export const LONG_WORK = sessionIdFor("claude-code", NATIVE_ID);
export const RESETS_AT = "2100-01-01T15:00:00.000Z";
const RETRY = "Please go through the whole of the billing module again, and then";

const turns = (from: number, to: number) =>
  Array.from({ length: to - from }, (_, index) => [
    user(`Ask ${from + index}.`),
    reply([text(`Answer ${from + index}.`)], { uuid: `answer${from + index}` }),
  ]).flat();

const output = (lines: number, planted: Record<number, string>) =>
  Array.from({ length: lines }, (_, line) => planted[line] ?? `compiled module ${line} in time`).join("\n");

export function writeLongWork({ home, cwd, env }: Machine) {
  execFileSync("git", ["init", "-q", "-b", "billing/cents"], { cwd, env: { ...env, PATH: process.env.PATH } });
  const stem = join(home, ".claude/projects", cwd.replace(/[^A-Za-z0-9]/g, "-"), NATIVE_ID);
  const sideFile = save(join(stem, "tool-results/big.txt"), output(60_000, { 59_000: "error: the quokka escaped" }));
  const usage = { input_tokens: 1_000_000, output_tokens: 0 };
  const records = [
    ...Array.from({ length: 3 }, () =>
      user("<system-reminder>Mind the todo list.</system-reminder>", { isMeta: true }),
    ),
    ...turns(0, 5),
    record("system", { subtype: "compact_boundary", parentUuid: null, logicalParentUuid: "answer4" }),
    user("Five questions were answered.", { isCompactSummary: true }),
    ...turns(5, 40),
    reply([use("long", "Bash", { command: "make" })]),
    result("long", output(3000, { 3: "one walrus was seen", 2500: "warning: the walrus is stranded" })),
    reply([use("side", "Bash", { command: "make all" })]),
    result("side", `<persisted-output>\nOutput too large. Full output saved to: ${sideFile}\n\nPreview:\ncompiled`),
    reply([{ type: "thinking", thinking: `${"Think on. ".repeat(40)}Perhaps a **narwhal**.`, signature: "c2ln" }]),
    reply([use("huge", "Bash", { command: "make more" })]),
    result("huge", `${"x".repeat(999).concat("\n").repeat(1100)}the axolotl is last`),
    ...turns(40, 80),
    user(`${RETRY} use floats.`),
    ...turns(1000, 1030).slice(1),
    user(`${RETRY} use integers.`, { parentUuid: "answer79" }),
    ...turns(80, 160).slice(1),
    reply([text("Done.")], {}, { usage }),
    reply([text(`Claude AI usage limit reached|${Date.parse(RESETS_AT) / 1000}`)], { isApiErrorMessage: true }),
    record("custom-title", { customTitle: "The long billing rewrite" }),
  ];
  const common = { sessionId: NATIVE_ID, cwd, timestamp: new Date().toISOString() };
  return save(
    `${stem}.jsonl`,
    toJsonLines(
      chain(
        records.map((fields) => ({ ...fields, ...common })),
        "long",
      ),
    ),
  );
}
