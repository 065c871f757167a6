import { appendFileSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { EXPORT_FORMATS } from "../../src/archive/exchange/export-formats.ts";
import { homeHider, homesIn } from "../../src/context/home-paths.ts";
import { ExportJob } from "../../src/archive/exchange/export.ts";
import { openReadOnly } from "../../src/io/sqlite.ts";
import { withWorkspace } from "../../src/sessions/workspace.ts";
import { answer, claudeSession, move, said, toolStep } from "../move/support.ts";
import { carryon, carryonJson } from "../support/cli.ts";
import { tempMachine } from "../support/home.ts";
import { archiveHash, contentOf, exportOf, fileOf, importInto, load, problemsOf, unzipped } from "./support.ts";

// Made at run time, so that no scanner mistakes this file for a leak.
const noise = (length, seed) => `${seed}aB3dE6gH9jK2mN5pQ8sT1vW4yZ7`.repeat(9).slice(0, length);
const KEY = `ghp_${noise(36, "K")}`;
const PASSWORD = noise(20, "P");
const FILE_TOKEN = noise(24, "F");

/** Secrets in a title, a call, a result and an attached file, and then a move that copies them. */
async function leakySession() {
  const machine = tempMachine();
  const data = Buffer.from(`API_KEY=${FILE_TOKEN}\n${KEY} in /Users/maria/notes`).toString("base64");
  const file = { type: "document", source: { type: "base64", media_type: "text/plain", data } };
  const first = claudeSession(machine, [
    ["user", [{ type: "text", text: `${"Deploy the shop, ".repeat(3)}with ${KEY} please` }, file]],
    ["assistant", [{ type: "thinking", thinking: `I have ${KEY}`, signature: "SEALED-BYTES" }]],
    ...toolStep("t1", `used ${PASSWORD} in ${machine.home}/shop and C:\\Users\\maria\\x`, "Db", { password: PASSWORD }),
    answer("Deployed."),
  ]);
  return { machine, first, moved: await move(machine, first.id, "pi", { keepSecrets: true }) };
}

const withDecoded = (text) =>
  [text, ...(text.match(/[\w+/]{60,}/g) ?? []).map((run) => Buffer.from(run, "base64"))].join("\n");

test("--redact takes keys, home paths and sealed data out of every format", async () => {
  const { machine, first, moved } = await leakySession();
  const whole = await contentOf(await exportOf(machine, moved.id, "bundle", { keepSecrets: true }));
  const secrets = [
    KEY.slice(0, 14),
    PASSWORD,
    FILE_TOKEN,
    machine.home,
    machine.home.replaceAll("/", "-"),
    "maria",
    "SEALED-BYTES",
  ];
  for (const secret of secrets) expect(whole).toContain(secret);
  for (const format of EXPORT_FORMATS.keys()) {
    for (const id of format === "sft" ? [first.id] : [first.id, moved.id]) {
      const content = withDecoded(await contentOf(await exportOf(machine, id, format, { redact: true })));
      expect(content, format).toContain("Deployed.");
      for (const secret of secrets) expect(content, format).not.toContain(secret);
    }
  }
});

test("every format replaces secrets by default, and says how many", async () => {
  const { machine, first, moved } = await leakySession();
  for (const format of EXPORT_FORMATS.keys()) {
    for (const id of format === "sft" ? [first.id] : [first.id, moved.id]) {
      const content = withDecoded(await contentOf(await exportOf(machine, id, format)));
      expect(content, format).toContain("Deployed.");
      for (const secret of [KEY.slice(0, 14), PASSWORD, FILE_TOKEN]) expect(content, format).not.toContain(secret);
    }
  }
  const { stdout, stderr } = carryon(machine, ["export", first.id]);
  expect(stdout).toContain(`used [REDACTED:credential] in ${machine.home}/shop`);
  expect(stderr).toMatch(/Replaced 3 likely secrets.*--keep-secrets/);
  expect(carryon(machine, ["export", first.id, "--keep-secrets"]).stdout).toContain(PASSWORD);
});

test("a bundle keeps its sources without their secrets, also those that are in no event", async () => {
  const { machine, first } = await leakySession();
  const unseen = noise(30, "U");
  const snapshot = { type: "file-history-snapshot", snapshot: { text: `PORT=1\nDB_PASSWORD="${unseen}"\n` } };
  appendFileSync(first.path, `${JSON.stringify(snapshot)}\n`);
  const path = await exportOf(machine, first.id);
  expect(await contentOf(path)).not.toContain(unseen);
  expect(JSON.parse((await unzipped(path))["manifest.json"]).sessions[0].sources).toMatchObject([{ altered: true }]);

  const other = tempMachine();
  const [{ id }] = (await importInto(other, path)).sessions;
  expect(await problemsOf(other)).toEqual([]);
  expect(said((await move(other, id, "codex", { cwd: other.cwd })).events)).toContain(`used ${"*".repeat(20)} in`);
});

test("the archive keeps its originals when its own bundle comes back", async () => {
  const { machine, first } = await leakySession();
  const { info } = await load(machine, first.id);
  const note = { type: "note", kind: "record", id: "n1", at: info.updatedAt, text: `Use ${KEY}` };
  await withWorkspace(machine, "write", ({ store }) => store.append({ session: info.id, events: [note] }));
  const path = await exportOf(machine, first.id);
  expect(await contentOf(path)).not.toContain(KEY);
  rmSync(first.path);
  await importInto(machine, path);
  const text = JSON.stringify((await load(machine, info.id)).events);
  expect([text.includes(PASSWORD), text.includes(`Use ${KEY}`), text.includes("****")]).toEqual([true, true, false]);
  expect(await problemsOf(machine)).toEqual([]);
});

test("--redact leaves out the user's own instructions and memory, and keeps the project's", async () => {
  const machine = tempMachine();
  const memory = join(machine.home, ".claude/projects/p/memory");
  const first = claudeSession(machine, [
    ["user", "Deploy it"],
    ...toolStep("t1", "1\tPRIVATE debts", "Read", { file_path: join(memory, "money.md") }),
    ...toolStep("t2", "Done", "Write", { file_path: join(memory, "health.md"), content: "PRIVATE asthma" }),
    ...toolStep("t3", "README\nPRIVATE global: I am in therapy", "Bash", { command: "./print-all-notes" }),
    answer("Deployed."),
  ]);
  const files = [
    ["User", join(machine.home, ".claude/CLAUDE.md"), "PRIVATE global: I am in therapy"],
    ["AutoMem", join(memory, "MEMORY.md"), "PRIVATE memory"],
    ["Local", join(machine.cwd, "CLAUDE.local.md"), "PRIVATE local"],
    ["Project", join(machine.cwd, "CLAUDE.md"), "Shared rule: use cents"],
  ].map(([type, path, content]) => ({ type, path, content }));
  const record = { type: "attachment", uuid: "a", parentUuid: `${first.id}-7`, sessionId: first.id, cwd: machine.cwd };
  appendFileSync(first.path, `${JSON.stringify({ ...record, attachment: { type: "instructions", files } })}\n`);
  const moved = await move(machine, first.id, "codex");

  expect((await contentOf(await exportOf(machine, first.id, "html"))).match(/PRIVATE \w+/g)).toContain("PRIVATE local");
  for (const format of EXPORT_FORMATS.keys()) {
    for (const id of format === "sft" ? [first.id] : [first.id, moved.id]) {
      const content = await contentOf(await exportOf(machine, id, format, { redact: true }));
      expect(content, format).toContain("Deployed.");
      expect(content.match(/PRIVATE \w+/g), format).toBeNull();
    }
  }
  expect(await contentOf(await exportOf(machine, first.id, "bundle", { redact: true }))).toContain("Shared rule");
});

test.each([
  ["PRIVATE words\n\n--- project-doc ---\n\nShared rule", true],
  ["PRIVATE words", false],
  ["Shared rule", true],
])("--redact tells the project's part of Codex's instructions %j", async (text, isShared) => {
  const machine = tempMachine();
  writeFileSync(join(machine.cwd, "AGENTS.md"), "Shared rule\n");
  const item = (role, words) => ({ type: "message", role, content: [{ type: "input_text", text: words }] });
  const lines = [
    ["session_meta", { id: "0199aaaa-2222-7333-8444-555555555555", cwd: machine.cwd }],
    ["response_item", item("developer", "PRIVATE memory summary")],
    [
      "response_item",
      item("user", `# AGENTS.md instructions for ${machine.cwd}\n\n<INSTRUCTIONS>\n${text}\n</INSTRUCTIONS>`),
    ],
    ["response_item", item("user", "Deploy it")],
  ].map(([type, payload]) => `${JSON.stringify({ timestamp: "2026-01-01T00:00:00.000Z", type, payload })}\n`);
  const content = await contentOf(
    await exportOf(machine, fileOf("rollout.jsonl", lines.join("")), "bundle", { redact: true }),
  );
  expect([content.includes("PRIVATE"), content.includes("Shared rule")]).toEqual([false, isShared]);
});

test("--redact keeps a chat's attached text, and leaves out custom instructions however they start", async () => {
  const attachments = [{ file_name: "tides.txt", extracted_content: "High at six" }];
  const claudeAi = { uuid: "chat", chat_messages: [{ uuid: "a", sender: "human", text: "When?", attachments }] };
  const node = (parent, content) => ({ parent, message: { author: { role: "user" }, content } });
  const mapping = {
    a: node(null, { content_type: "user_editable_context", user_profile: "Attached to the PRIVATE office" }),
    b: node("a", { content_type: "text", parts: ["High at six"] }),
  };
  for (const chat of [claudeAi, { id: "chat", current_node: "b", mapping }]) {
    const file = fileOf("conversations.json", JSON.stringify([chat]));
    const content = await contentOf(await exportOf(tempMachine(), file, "markdown", { redact: true }));
    expect(content).toContain("High at six");
    expect(content).not.toContain("PRIVATE");
  }
});

test("a redacted bundle has no sources, and can still be continued", async () => {
  const { machine, moved } = await leakySession();
  const path = await exportOf(machine, moved.id, "bundle", { redact: true });
  expect(Object.keys(await unzipped(path)).join()).not.toContain("sources/");
  const other = tempMachine();
  const [{ id, cwd }] = (await importInto(other, path)).sessions;
  expect(cwd).toBe(other.cwd);
  expect(said((await move(other, id, "codex")).events)).toContain("used [REDACTED:credential] in ~/shop and ~\\x");
  expect(await problemsOf(other)).toEqual([]);
});

test("a forgotten string is in no export, though the agent's file and an old bundle still hold it", async () => {
  const { machine, first, moved } = await leakySession();
  const old = await exportOf(machine, moved.id, "bundle", { keepSecrets: true });
  for (const text of [PASSWORD, FILE_TOKEN])
    expect(carryon(machine, ["forget", "--text", text, "--yes"]).status).toBe(0);
  expect(readFileSync(first.path, "utf8")).toContain(PASSWORD);
  for (const format of EXPORT_FORMATS.keys()) {
    for (const reference of format === "sft" ? [first.path] : [first.path, moved.id, old]) {
      const content = withDecoded(await contentOf(await exportOf(machine, reference, format, { keepSecrets: true })));
      expect(content, format).toContain("Deployed.");
      for (const text of [PASSWORD, FILE_TOKEN]) expect(content, format).not.toContain(text);
    }
  }
  const other = tempMachine();
  await importInto(other, await exportOf(machine, moved.id));
  expect(await problemsOf(other)).toEqual([]);
});

test.each([
  ["cd /home/ana/shop; ls /home/ana.", "cd ~/shop; ls ~."],
  ['"a\\n/Users/bo/x" file:///Users/bo/y', '"a\\n~/x" file://~/y'],
  ["C:\\\\Users\\\\Ana Lee\\\\x C:/Users/Ana Lee/y", "~\\\\x ~/y"],
  ["/home/ana projects/-home-ana-shop a/home/ana/x", "~ projects/~-shop a~/x"],
  ["/root/x but src/root and /rooted", "~/x but src/root and /rooted"],
  ["C:\\Users\\Ana c:\\users\\ana\\x c:/Users/Ana/y c--users-ana-shop", "~ ~\\x ~/y ~-shop"],
  ["c:\\users\\bo\\x /mnt/c/users/bo/y /api/users/bo", "~\\x ~/y /api/users/bo"],
  ["https://example.com/home/about", "https://example.com/home/about"],
])("home paths in %s", (text, expected) => {
  expect(homeHider(["/root", ...homesIn(text)])(text)).toBe(expected);
});

test("the documented query runs on the exported tables, and counts a moved call once", async () => {
  const { machine } = await leakySession();
  const before = archiveHash(machine);
  const { path, sessions } = carryonJson(machine, ["export", "--all", "-o", "all.db"]);
  expect(sessions).toHaveLength(2);
  expect(statSync(path).mode & 0o777).toBe(0o600);
  expect(archiveHash(machine)).toBe(before);
  const page = readFileSync(new URL("../../docs/import-export.md", import.meta.url), "utf8");
  const database = openReadOnly(path);
  const rows = (sql) =>
    database
      .prepare(sql)
      .all()
      .map((row) => Object.values(row));
  expect(rows(/```sql\n([^]*?)```/.exec(page)[1])).toEqual([["claude-code", "Db", 1, 0]]);
  expect(rows("SELECT text FROM messages WHERE role = 'assistant' AND text != '' AND NOT copy")).toEqual([
    ["Deployed."],
  ]);
  for (const table of ["sessions", "messages", "tool_calls"]) {
    const columns = rows(`SELECT name FROM pragma_table_info('${table}')`).map(([name]) => `\`${String(name)}\``);
    expect(page).toContain(`| \`${table}\` | ${columns.join(", ")} |`);
  }
  database.close();
});

test("filters choose the sessions, and a request names the model that was asked for", async () => {
  const { machine, first } = await leakySession();
  const { id } = (await load(machine, first.id)).info;
  expect(carryonJson(machine, ["export", "--agent", "claude", "--here", "--format", "sft"]).sessions).toEqual([{ id }]);
  expect(carryonJson(machine, ["export", "--until", "2001-01-01", "--format", "sft"]).error.code).toBe(
    "session_not_found",
  );
  const body = carryonJson(machine, ["export", id, "--format", "openai-chat", "--model", "m"]);
  expect(body).toMatchObject({ model: "m" });
  expect(body.messages.map(({ role }) => role)).toEqual(["user", "assistant", "tool", "assistant"]);
});

test("a failed export leaves the old file, and no export replaces its own source", () => {
  const machine = tempMachine();
  const { id, path } = claudeSession(machine, [["user", "Hello."], answer("Hi.")]);
  const output = join(machine.cwd, "old.md");
  writeFileSync(output, "old");
  expect(carryon(machine, ["export", "missing", "-o", output]).status).toBe(1);
  expect(readFileSync(output, "utf8")).toBe("old");
  expect(carryon(machine, ["export", id, "-o", path])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("reads from"),
  });
});

test("an export refuses a session that was loaded with the memory limit", async () => {
  async function* limited() {
    yield { session: { info: { id: "s" }, options: { untruncated: [] } } };
  }
  const first = withWorkspace(tempMachine(), "read", (each) => new ExportJob(each, limited(), {}).sessions().next());
  await expect(first).rejects.toThrow(/WHOLE/);
});
