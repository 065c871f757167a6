import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { toJsonLines } from "../../../../src/io/write-files.ts";
import { textOf } from "../../../../src/log/text.ts";
import {
  AT,
  call,
  event,
  id,
  item,
  line,
  message,
  meta,
  ofType,
  output,
  partsOf,
  readBytes,
  readLines,
  reply,
  said,
  script,
  shown,
  user,
  zstdFrame,
} from "./support.ts";

const SEAL = `gAAAAA${"x".repeat(80)}`;
const PREFACE = "Another language model started to solve this problem, and so on:\n";

describe("who said it", () => {
  test("the harness's text is told from the user's, within one record too", () => {
    const { live, summary } = readLines([
      meta(1, { base_instructions: { text: "Be brief." } }),
      user(
        "# AGENTS.md instructions for /shop\n\n<INSTRUCTIONS>\nUse tabs.\n</INSTRUCTIONS>",
        "<environment_context>x</environment_context>",
      ),
      user("<user_shell_command>ls</user_shell_command>"),
      user("[Carryon] It came from Pi.", "<b>Fix</b> it"),
      user("# Context from my IDE setup:\n\n## Active file: a.js\n\n## My request for Codex:\nRename it\n"),
    ]);
    expect(live).toMatchObject([
      { kind: "system", text: "Be brief." },
      { kind: "project", path: "/shop/AGENTS.md", text: "Use tabs." },
      { injected: "boilerplate" },
      { injected: "context" },
      { injected: "arrival" },
      { injected: undefined },
      { injected: "context", parts: [{ text: expect.stringContaining("a.js") }] },
      { injected: undefined, parts: [{ text: "Rename it" }] },
    ]);
    expect(summary.title).toBe("<b>Fix</b> it");
  });

  test("text that Codex labels as the user's is typed, whatever it looks like", () => {
    const labels = { internal_chat_message_metadata_passthrough: { content_item_kinds: ["user.text"] } };
    const text = "<environment_context>why?</environment_context>";
    expect(said(readLines([meta(1), item({ ...message("user", text), ...labels })]).live)).toEqual([text]);
  });

  test("instructions are an event once per change", () => {
    const rule = (text) => item(message("developer", `<permissions>${text}</permissions>`));
    expect(readLines([meta(1), rule("a"), rule("a"), rule("b"), rule("a")]).events).toHaveLength(3);
  });

  test("an image keeps its bytes and takes its name from its tags", () => {
    const image = { type: "input_image", image_url: "data:image/png;base64,AQID" };
    const { live, artifacts } = readLines([
      meta(1),
      user('<image name=[Image #1] path="a.png">', image, "</image>", "See"),
    ]);
    expect(live[0].parts).toMatchObject([{ name: "a.png", mediaType: "image/png" }, { text: "See" }]);
    expect([...artifacts.get(live[0].parts[0].sha256)]).toEqual([1, 2, 3]);
  });

  test("an interrupted reply is marked, and its usage counts once", () => {
    const count = event("token_count", {
      info: { last_token_usage: { input_tokens: 7 }, total_token_usage: { total_tokens: 9 } },
    });
    const { live } = readLines([meta(1), user("Go"), reply("A"), count, reply("B"), count, event("turn_aborted")]);
    expect(live.map(({ usage, incomplete }) => [usage?.input, incomplete])).toEqual([
      [undefined, undefined],
      [7, undefined],
      [undefined, "interrupted"],
    ]);
  });
});

test("the first format, which has no envelope, reads like the others", () => {
  const { live, summary, events } = readLines([
    { id: id(1), timestamp: AT, instructions: "Use tabs." },
    { record_type: "state" },
    message("user", "<user_instructions>\n\nUse tabs.\n\n</user_instructions>"),
    message("user", "<environment_context>\nCurrent working directory: /shop\n</environment_context>"),
    message("user", "Test it"),
    call("c", "shell", { command: ["bash", "-lc", "npm test"] }).payload,
    output("c", '{"output":"no","metadata":{"exit_code":2}}').payload,
  ]);
  expect(summary).toMatchObject({ nativeId: id(1), cwd: "/shop", title: "Test it", createdAt: AT });
  expect(events.map(({ type }) => type)).toEqual(["instructions", "message", "message", "message", "tool-result"]);
  expect(partsOf(live, "tool-call")[0].actions).toEqual([{ kind: "shell", command: "npm test" }]);
  expect(live.at(-1)).toMatchObject({ exitCode: 2, isError: true });
});

describe("what calls did", () => {
  const ran = (command, exit_code) =>
    shown("CommandExecution", { id: "exec-1", command: ["/bin/bash", "-lc", command], exit_code });
  const run = (command) => `text(await tools.exec_command({cmd: "${command}"}))`;
  const exitCodes = (lines) =>
    ofType(readLines([meta(1), ...lines]).events, "tool-result").map(({ exitCode }) => exitCode);

  test("parallel scripts each get their own exit code", () => {
    const lines = [script("a", run("make")), script("b", run("ls")), ran("make", 1), ran("ls", 0)];
    expect(exitCodes([...lines, output("a", "."), output("b", ".")])).toEqual([1, 0]);
  });

  test("a command that ends after its call returned is not charged to the next script", () => {
    const lines = [script("a", run("make")), output("a", "."), script("b", run("ls")), ran("make", 2), ran("ls", 0)];
    expect(exitCodes([...lines, output("b", ".")])).toEqual([2, 0]);
  });

  test("a loop's commands come from its events, and a later success hides no failure", () => {
    const loop = script("a", "for (const cmd of list) await tools.exec_command({cmd})");
    const { events } = readLines([meta(1), loop, ran("make", 1), ran("ls", 0), output("a", ".")]);
    expect(partsOf(events, "tool-call")[0].actions.map(({ command }) => command)).toEqual(["make", "ls"]);
    expect(events.at(-1)).toMatchObject({ exitCode: 1, isError: true });
  });

  test("a script that never returned gives way once a hundred newer ones run", () => {
    const exitCodeBehind = (count) => {
      const newer = Array.from({ length: count }, (_, index) => script(`n${index}`, run("ls")));
      return exitCodes([script("a", run("make")), ...newer, ran("make", 1), output("a", ".")]);
    };
    expect([exitCodeBehind(99), exitCodeBehind(100)]).toEqual([[1], [undefined]]);
  });

  test("a sub-agent that names no call belongs to the newest one still open", () => {
    const calls = ["a", "b", "c"].map((name) => call(name, "spawn_agent", { message: name }));
    const spawned = (number) => event("collab_agent_spawn_end", { new_thread_id: id(number) });
    const { events } = readLines([meta(1), ...calls, output("c", "."), spawned(2), output("b", "."), spawned(3)]);
    expect(ofType(events, "delegation").map(({ callId }) => callId)).toEqual(["b", "a"]);
  });

  test("with no events, as in a legacy file, a script's exit code comes from what it printed", () => {
    const printed = [
      "Script completed",
      '{"chunk_id":"1","exit_code":4,"output":""}',
      '{"chunk_id":"2","exit_code":0}',
    ];
    expect(exitCodes([script("a", run("make")), output("a", message("user", ...printed).content)])).toEqual([4]);
  });

  test("an exit code inside the output is not the command's", () => {
    const running = "Process running with session ID 4\nOutput:\nExit code: 3\n";
    expect(exitCodes([call("a", "exec_command", { cmd: "x" }), output("a", running)])).toEqual([undefined]);
  });

  test("a patch's changes become a unified diff", () => {
    const patch = call("p", "apply_patch", { input: "*** Begin Patch\n*** Add File: a\n+x\n*** End Patch" });
    const applied = event("patch_apply_end", { call_id: "p", changes: { "/shop/a": { type: "add", content: "x\n" } } });
    const { events } = readLines([meta(1), patch, applied, output("p", "Success")]);
    expect(events.at(-1).diff).toBe("--- /dev/null\n+++ /shop/a\n@@ -0,0 +1,1 @@\n+x\n");
  });

  test("a web search says what was withheld", () => {
    const { live } = readLines([meta(1), item({ type: "web_search_call", action: { type: "search", query: "VAT" } })]);
    expect(live).toMatchObject([{ kind: "search", input: { query: "VAT" }, withheld: [expect.any(String)] }]);
  });

  test("a sealed task leaves the call's input", () => {
    const { events } = readLines([meta(1), call("s", "spawn_agent", { message: SEAL })]);
    const [spawn, sealed] = events[0].parts;
    expect(JSON.stringify(spawn)).not.toContain(SEAL);
    expect(sealed).toMatchObject({ kind: "delegation", data: SEAL, issuer: { agent: "codex", provider: "openai" } });
  });
});

describe("rollbacks and compaction", () => {
  const undo = (num_turns) => event("thread_rolled_back", { num_turns });
  const start = [meta(1), user("one"), reply("1"), user("two"), reply("2")];
  const keptTexts = ({ live, branches }) =>
    ofType(live, "compaction")
      .at(-1)
      .kept.map((kept) => textOf(branches.get(kept).parts));

  test("a rollback counts typed turns, and leaves them in the log", () => {
    const lines = [...start, user("three"), user("<turn_aborted>x</turn_aborted>"), undo(2), user("four")];
    const { live, events } = readLines(lines);
    expect(said(live)).toEqual(["one", "1", "four"]);
    expect(said(events)).toContain("three");
    expect(readLines([...lines, undo(99)]).live).toEqual([]);
    expect(readLines([...lines, undo(null)]).events.at(-1).type).toBe("native");
  });

  test("a readable compaction keeps the prompts that it repeats, and its summary is said once", () => {
    const history = [message("user", "two"), message("user", `${PREFACE}Done.`)];
    const summary = item(message("assistant", "Done."), { compaction_output: true });
    const reading = readLines([
      ...start,
      summary,
      line("compacted", { message: `${PREFACE}Done.`, replacement_history: history }),
    ]);
    expect(reading.live.at(-1)).toMatchObject({ summary: "Done.", summaryLast: true });
    expect(keptTexts(reading)).toEqual(["two"]);
    expect(said(reading.events)).toEqual(["one", "1", "two", "2"]);
  });

  test("a prompt is recognised after Codex joined its texts and dropped its image", () => {
    const image = { type: "input_image", image_url: "data:image/png;base64,AQID" };
    const compacted = line("compacted", { message: "S", replacement_history: [message("user", "a\nb")] });
    expect(said(readLines([meta(1), user("<image>", image, "</image>", "a", "b"), compacted]).events)).toEqual([
      "a\nb",
    ]);
  });

  test("a sealed compaction has no summary, and what only it holds is read", () => {
    const history = [message("user", "zero"), message("user", "one"), { type: "compaction", encrypted_content: SEAL }];
    const reading = readLines([...start, line("compacted", { message: "", replacement_history: history })]);
    expect(reading.live.at(-1)).toMatchObject({ summary: undefined, sealed: { data: SEAL } });
    expect(keptTexts(reading)).toEqual(["zero", "one"]);
  });

  test("an old compaction keeps every prompt, and a rollback undoes it", () => {
    const lines = [...start, line("compacted", { message: "S" })];
    expect(keptTexts(readLines(lines))).toEqual(["one", "two"]);
    expect(ofType(readLines([...lines, undo(1)]).live, "compaction")).toEqual([]);
  });
});

describe("files as they really are", () => {
  const text = toJsonLines([meta(1), user("Größe 合計"), reply("Done")]);

  test.each([
    ["a BOM and CRLF", `\uFEFF${text.replaceAll("\n", "\r\n")}`],
    ["blank lines and no final newline", `\n${text.replaceAll("\n", "\n\n").trimEnd()}`],
    ["UTF-16", Buffer.from(`\uFEFF${text}`, "utf16le")],
    ["a torn last line", `${text}{"timestamp":"20`],
    ["zstd", zstdFrame(text)],
  ])("%s changes nothing", (_name, bytes) => {
    const { events, summary } = readBytes(text);
    expect(readBytes(bytes)).toMatchObject({ events, summary });
  });

  test("a compressed file that was cut reads up to the cut, and says so", () => {
    const { live, damage } = readBytes(zstdFrame(text, 20).subarray(0, -30));
    expect(said(live)).toEqual(["Größe 合計"]);
    expect(damage[0].detail).toContain("cut short");
  });

  test("event ids stay the same as the file grows", () => {
    const { events } = readBytes(text);
    expect(readBytes(text + toJsonLines([user("More")])).events.slice(0, -1)).toEqual(events);
  });

  test("unknown records, items, events and blocks are kept", () => {
    const { events } = readLines([meta(1), line("a", {}), item({ type: "b" }), event("c"), user({ type: "d" }, "Hi")]);
    expect(ofType(events, "native").map(({ kind }) => kind)).toEqual([
      "a",
      "response_item/b",
      "event_msg/c",
      "block/d",
    ]);
  });

  test("records of any shape give valid events", () => {
    const types =
      `message reasoning function_call custom_tool_call local_shell_call function_call_output web_search_call
      agent_message additional_tools image_generation_call compaction item_completed thread_rolled_back token_count
      exec_command_end patch_apply_end collab_agent_spawn_end error tool_search_output`.split(/\s+/);
    const fields = `id content summary arguments input output call_id action tools item info changes command num_turns
      replacement_history message encrypted_content new_thread_id history_base source result timestamp cwd`.split(
      /\s+/,
    );
    const payload = fc
      .tuple(
        fc.constantFrom(...types),
        fc.constantFrom("user", "assistant", "developer"),
        fc.constantFrom("exec", "shell", "spawn_agent", "update_plan", "apply_patch"),
        fc.dictionary(fc.constantFrom(...fields), fc.jsonValue({ maxDepth: 2 })),
      )
      .map(([type, role, name, rest]) => ({ type, role, name, ...rest }));
    const envelope = fc.constantFrom("response_item", "event_msg", "compacted", "session_meta", "turn_context");
    const lines = fc.array(fc.tuple(envelope, payload).map(([type, value]) => line(type, value)));
    fc.assert(
      fc.property(lines, (records) => readLines(records).summary.nativeId.length > 0),
      { seed: 1, numRuns: 300 },
    );
  });
});
