// Invented sessions that use every part of the page. The screenshot in docs/images/ shows them.
import { mkdirSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Machine } from "../../src/io/machine.ts";
import { toJsonLines } from "../../src/io/write-files.ts";
import { sessionIdFor } from "../../src/log/ids.ts";
import { withWorkspace } from "../../src/sessions/workspace.ts";
import { PNG } from "pngjs";
import * as claude from "../formats/agents/claude-code/fixtures.ts";
import * as codex from "../formats/agents/codex/support.ts";

const MINUTE = 60_000;
const { user, reply, use, text, result } = claude;

export const CHECKOUT = sessionIdFor("claude-code", claude.SESSION);
export const SEALED = sessionIdFor("codex", codex.id(1));
export const KEY = `ghp_${"aB3dE6gH9".repeat(4)}`;

function barChart() {
  const image = new PNG({ width: 240, height: 80 });
  for (let at = 0; at < 240 * 80; at++) {
    const [x, y] = [at % 240, Math.floor(at / 240)];
    const isBar = x % 30 > 8 && y > 70 - ((Math.floor(x / 30) * 23) % 60);
    image.data.set(isBar ? [20, 144, 127, 255] : [244, 243, 239, 255], at * 4);
  }
  return PNG.sync.write(image).toString("base64");
}

const shell = (id, command, output, block = {}) => [
  reply([use(id, "Bash", { command })]),
  result(id, output, {}, block),
];
const read = (id, path, output) => [reply([use(id, "Read", { file_path: path })]), result(id, output)];
const delegate = (id, name, description, prompt) => use(id, "Agent", { subagent_type: name, description, prompt });

const FIX = [
  " export function total(lines: Line[], rate: number): Cents {",
  "-  return sum(lines.map((line) => Math.round(line.cents * (1 + rate))));",
  "+  const net = sum(lines.map((line) => line.cents));",
  "+  return net + roundHalfEven(net * rate);",
  " }",
];

const SUMMARY = `Totals are one cent too high on **3 of 412** orders.

- \`total()\` rounds the tax on each line.
- The payment provider rounds once, half to even.
- Issued invoices must not change.`;

const ANSWER = `Checkout now rounds the tax **once per order**, as the payment provider does, and all 412 orders match.

| Order | Before | Now | Charged |
| --- | --: | --: | --: |
| 1042 | €59.98 | €59.97 | €59.97 |
| 1187 | €24.01 | €24.00 | €24.00 |`;

function checkout(cwd: string) {
  const file = join(cwd, "src/total.ts");
  const picture = { type: "image", source: { type: "base64", media_type: "image/png", data: barChart() } };
  const without = (sign) => FIX.flatMap((line) => (line[0] === sign ? [] : line.slice(1))).join("\n");
  const patch = {
    filePath: file,
    structuredPatch: [{ oldStart: 14, oldLines: 3, newStart: 14, newLines: 4, lines: FIX }],
  };
  return [
    user([text("Checkout totals are a cent off on some orders. Here are the mismatches by day."), picture]),
    reply([
      {
        type: "thinking",
        thinking: "One cent suggests rounding. Reproduce it before reading code.",
        signature: "c2ln",
      },
      text("I'll reproduce it against last week's orders first."),
    ]),
    ...shell("t1", "npm run reconcile -- --since 7d", "Exit code 1\n412 orders, \u001b[31m3 mismatched\u001b[0m", {
      is_error: true,
    }),
    ...read("t2", file, without("+")),

    reply([delegate("t4", "Explore", "Find the rounding", "Find every place that rounds money.")]),
    result("t4", "Only total() rounds. The provider rounds half to even.", { toolUseResult: { agentId: "a" } }),
    ...shell("t3", "env | grep GITHUB", `GITHUB_TOKEN=${KEY}`),
    ...read("t5", join(cwd, "src/invoice.ts"), "export const issue = (order) => freeze(order.total);"),
    reply(
      [text("The cause is this line:\n\n```ts\nconst gross = Math.round(line.cents * (1 + rate)); // per line\n```")],
      { uuid: "cause" },
    ),
    user("Just subtract a cent when they differ."),
    reply([text("That would hide the fault, but here it is.")]),
    user("Fix the cause, and leave issued invoices alone.", { parentUuid: "cause" }),
    ...shell("t6", "git log --oneline -3 -- src/total.ts", "9f1c2ab Add tax to totals"),
    reply([text("Invoices store their totals, so they are safe.")], { uuid: "safe" }),
    claude.record("system", {
      subtype: "compact_boundary",
      parentUuid: null,
      logicalParentUuid: "safe",
      compactMetadata: { trigger: "auto" },
    }),
    user(SUMMARY, { isCompactSummary: true }),
    user("Go ahead, then check it against the real orders."),
    reply([use("t7", "Edit", { file_path: file, old_string: without("+"), new_string: without("-") })]),
    result("t7", "Updated.", { toolUseResult: patch }),
    ...shell("t8", "npm test && npm run reconcile -- --since 7d", "48 passed\n412 orders, 0 mismatched"),
    reply([text(ANSWER)]),
    claude.record("custom-title", { customTitle: "Fix the one-cent error in checkout totals" }),
  ];
}

const SUB_AGENTS = {
  a: [
    user("Find every place that rounds money."),
    ...shell("s1", "rg -n 'round|toFixed' src", "src/total.ts:15"),
    reply([delegate("s2", "Researcher", "Read the manual", "How does the payment provider round tax?")]),
    result("s2", "Once per order, half to even.", { toolUseResult: { agentId: "b" } }),
    reply([text("Only total() rounds. The provider rounds half to even.")]),
  ],
  b: [
    user("How does the payment provider round tax?"),
    reply([text("Its manual says: once per order, half to even.")]),
  ],
};

const CONTEXT_SIZES = [16, 24, 52, 61, 97, 104, 128, 131, 149, 163, 29, 41, 66];

function put(path: string, records: unknown[], time: number) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, toJsonLines(records));
  utimesSync(path, time / 1000, time / 1000);
  return path;
}

function writeCheckout({ home, cwd }: Machine, end: number) {
  const stem = join(home, ".claude/projects", cwd.replace(/[^A-Za-z0-9]/g, "-"), claude.SESSION);
  const sizes = [...CONTEXT_SIZES];
  const records = checkout(cwd).map((record, index, all) => {
    const usage = record.type === "assistant" && { input_tokens: 1000 * (sizes.shift() ?? 60), output_tokens: 300 };
    const timestamp = new Date(end - (all.length - index) * MINUTE).toISOString();
    return { ...record, cwd, timestamp, ...(usage && { message: { ...record.message, usage } }) };
  });
  for (const [agentId, own] of Object.entries(SUB_AGENTS)) {
    const side = own.map((record) => ({ ...record, cwd, agentId, isSidechain: true, timestamp: records[9].timestamp }));
    put(join(stem, `subagents/agent-${agentId}.jsonl`), claude.chain(side, agentId), end);
  }
  return put(`${stem}.jsonl`, claude.chain(records), end);
}

function writeSealed({ home }: Machine, end: number) {
  const seal = "gAAAAAB".padEnd(120, "Zm9v");
  const ask = "Why is the nightly import slow?";
  const timestamp = new Date(end).toISOString();
  const patch =
    "*** Begin Patch\n*** Update File: import.py\n@@\n-    for row in rows: db.insert(row)\n+    db.copy(rows)\n*** End Patch";
  const lines = [
    codex.meta(1, { cwd: join(home, "warehouse"), timestamp }),
    codex.user(ask),
    codex.item({
      type: "reasoning",
      summary: [{ type: "summary_text", text: "Profile it first." }],
      encrypted_content: seal,
    }),
    codex.item({
      type: "web_search_call",
      status: "completed",
      action: { type: "search", query: "postgres copy speed" },
    }),
    codex.reply("It inserts one row at a time."),
    codex.line("compacted", {
      message: "",
      replacement_history: [codex.message("user", ask), { type: "compaction", encrypted_content: seal }],
    }),
    codex.user("Use COPY."),
    codex.item({ type: "custom_tool_call", call_id: "c1", name: "apply_patch", input: patch }),
    codex.item({ type: "custom_tool_call_output", call_id: "c1", output: "Success." }),
    codex.reply("The import now takes 40 seconds instead of 19 minutes."),
  ];
  put(
    join(home, ".codex", codex.nameFor(codex.id(1))),
    lines.map((line) => ({ ...line, timestamp })),
    end,
  );
}

/** Puts a session straight into the archive, which can hold events that no agent's file can. */
export async function archive(
  machine: Machine,
  {
    agent = "pi",
    title,
    folder = "shop",
    cwd = join(machine.home, folder),
    minutesAgo = 0,
    events,
    artifacts = new Map(),
  },
) {
  const id = sessionIdFor(agent, title);
  const at = new Date(Date.now() - minutesAgo * MINUTE).toISOString();
  const header = { version: 1, id, lineage: id, agent, nativeId: id, createdAt: at } as const;
  const create = { header, family: id, title, cwd, updatedAt: at };
  const drafts = events.map((body, index) => ({ id: `e${index}`, at, ...body }));
  await withWorkspace(machine, "write", ({ store }) =>
    store.append({ session: id, create, events: drafts, artifacts }),
  );
  return id;
}

const OTHERS = [
  ["gemini-cli", "Translate the returns page into Dutch", "storefront", 5 * 60],
  ["opencode", "Move image resizing to a queue", "storefront", 26 * 60],
  ["pi", "Flaky test in the stock reservations", "warehouse", 50 * 60],
  ["claude-code", "Draft the migration to PostgreSQL 17", "warehouse", 75 * 60],
  ["codex", "Rate limits for the public API", "shop", 9 * 24 * 60],
] as const;

/** Returns the path of the Claude Code session. */
export async function writeShowcase(machine: Machine) {
  for (const [agent, title, folder, minutesAgo] of OTHERS) {
    const events = [{ type: "message", role: "user", parts: [text(title)] }];
    await archive(machine, { agent, title, folder, minutesAgo, events });
  }
  writeSealed(machine, Date.now() - 130 * MINUTE);
  return writeCheckout(machine, Date.now() - 12 * MINUTE);
}
