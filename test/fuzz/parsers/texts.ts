// Parsers of what people, models and tools write.
import assert from "node:assert/strict";
import { Matchers, parseQuery } from "../../../src/archive/search/query.ts";
import { snippetOf } from "../../../src/archive/search/snippet.ts";
import { diffOfFile, replacementsIn, unnumberedDiff } from "../../../src/audit/why/diffs.ts";
import { LineHistory } from "../../../src/audit/why/line.ts";
import { pageText } from "../../../src/client/page-text.ts";
import * as commands from "../../../src/context/handoff/commands.ts";
import { isForeignProse, reasonIn, rejectedIn } from "../../../src/context/handoff/cues.ts";
import { noItems } from "../../../src/context/handoff/types.ts";
import { sentencesOf } from "../../../src/context/handoff/sentences.ts";
import { homeHider, homesIn } from "../../../src/context/home-paths.ts";
import { findSecrets, redactor } from "../../../src/context/secrets.ts";
import { mergeDecisions } from "../../../src/continuity/files/decisions.ts";
import { withProjectFiles } from "../../../src/continuity/files/read.ts";
import { parseMarked, printMarked } from "../../../src/continuity/files/marked.ts";
import { mergeProgress } from "../../../src/continuity/files/progress.ts";
import { predictActions, tools } from "../../../src/formats/agents/codex/tools.ts";
import { shellActions } from "../../../src/formats/agents/common/shell-actions.ts";
import { fenced, plain, quoted } from "../../../src/formats/documents/markdown/text.ts";
import { openDatabase } from "../../../src/io/sqlite.ts";
import { actionSchema } from "../../../src/log/part-schemas.ts";
import { textFinder } from "../../../src/store/scrub/finders.ts";
import { Scrubber } from "../../../src/store/scrub/scrubber.ts";
import { mark, markersIn, missingFrom } from "../markers.ts";
import { mutatedText } from "../mutate.ts";
import { type Parser, unlessRefused } from "../oracles.ts";
import { machine, put } from "./machine.ts";

const COMMANDS = [
  `cd src && FOO=1 npx prettier --write a.ts "b c.ts" 2>&1 | tail -5; git mv x y`,
  "(cd lib; sed -i 's/a/b/' x.js) && cat <<'EOF' > out.txt\nrm it\nEOF\nset -o pipefail; npm test &",
  `timeout 5 uv run python -m pytest tests/ || python -c "open('a', 'w')" >> log`,
];
const PATCH = "*** Begin Patch\n*** Update File: a.ts\n@@\n keep\n-old\n+new\n*** End Patch\n";
const SCRIPTS = [
  'text(await tools.exec_command({"cmd":"ls -l"}));',
  `const cmd = "cat a", all = [cmd, cmd]; for (;;) await tools["exec_command"]({ cmd, [all]: String.raw\`x\` });`,
  `await tools.apply_patch(${JSON.stringify(PATCH)}); await tools.update_plan({ plan: [{ step: "Test" }] })`,
];
const DIFF =
  "diff --git a/a b/a\n--- a/a.ts\n+++ b/a.ts\n@@ -1,2 +1,2 @@\n keep\n-old\n+new\n--- /dev/null\n+++ b\n@@\n+x\n";
const PROSE =
  "We chose SQLite instead of files because it is quick. Never touch `a_b.ts`, e.g. this!\n\n```js\ncode\n```\n- [a](b) <b>x</b> ![i](u) | 不要。";
const OUTPUT = "\x1b[31mFAIL a.test.ts\x1b[0m\nTypeError: x at /home/ana/shop and C:\\Users\\Ana B\\x\n2 failed\n";
const KEY = `sk-ant-${"a1B2".repeat(8)}`;
const SECRETS = `password: "hunter2hunter2" at postgres://ana:s3cret@db, Bearer abcdefgh12345678 eyJabcdefgh.eyJabcdefgh.abcdefgh -----BEGIN PRIVATE KEY-----`;

const item = (text: string) => ({ text, basis: "stated", by: "user", at: "2026-01-01T00:00:00Z" });
const HANDOFF = {
  ...noItems(),
  session: "s",
  agent: "pi",
  previous: [],
  retired: [],
  next: [item("Ship it")],
  constraints: [item("No new packages")],
  decisions: [item("Use SQLite")],
};

function merged(text: string, merge): string {
  const file = parseMarked(text);
  merge(file, HANDOFF);
  return printMarked(file);
}

function projectFile(name: string, merge): Parser {
  const theirs = `# Notes\n\n## Next steps\n- [ ] ${mark()}\n  more\n\n## 2026-01-02: ${mark()}\n**Why:** ${mark()}\n\`\`\`\n# ${mark()}\n\`\`\`\n`;
  const sample = merged(theirs, merge);
  return async (random) => {
    const text = mutatedText([sample], random);
    put(`shop/${name}`, text);
    await unlessRefused(() => withProjectFiles(HANDOFF, machine.cwd));
    put(`shop/${name}`, "");
    const lost = missingFrom(merged(text.replace(/\r\n?/g, "\n"), merge), markersIn(text));
    assert(lost.length === 0, `a person's line was lost: ${lost.join()}`);
  };
}

function checkCall(name: string, input: unknown): void {
  for (const action of predictActions(name, input).actions) actionSchema.parse(action);
  JSON.stringify(tools.toPortable({ type: "tool-call", id: "c", name, input, actions: [] }));
}

const index = openDatabase(":memory:");
index.exec("CREATE VIRTUAL TABLE words USING fts5(text, tokenize = ascii)");

export const TEXT_PARSERS: Record<string, Parser> = {
  "shell commands"(random) {
    const command = mutatedText(COMMANDS, random);
    const actions = shellActions(command, random.pick(["", "web"]));
    assert(actions[0].command === command, "the command itself was lost");
    for (const action of actions) actionSchema.parse(action);
    commands.hidesExitCode(command);
    commands.rewritesFiles(command);
    commands.removes(command, "x");
  },
  "codex scripts": (random) => checkCall("exec", mutatedText(SCRIPTS, random)),
  "codex patches": (random) => checkCall("apply_patch", mutatedText([PATCH], random)),
  "command output"(random) {
    const output = mutatedText([OUTPUT], random);
    assert((commands.errorLine(output)?.length ?? 0) <= 2000, "the error's line is too long");
    commands.reportsFailure(output);
    homeHider(homesIn(output))(output);
  },
  prose(random) {
    const text = mutatedText([PROSE], random);
    for (const sentence of sentencesOf(text)) {
      assert(sentence.isWellFormed() || !text.isWellFormed(), "a sentence was cut inside a character");
      reasonIn(sentence);
      rejectedIn(sentence);
    }
    isForeignProse(text);
  },
  markdown(random) {
    const text = mutatedText([PROSE, OUTPUT], random);
    assert(!/^(?!>)/m.test(quoted(text).replace(/[\u2028\u2029]/g, "")), "text left its quotation");
    assert(!(plain(text) + fenced(text)).includes("\x1b"), "a control code got through");
  },
  secrets(random) {
    const text = `${mutatedText([SECRETS], random)}\n${KEY}\n`;
    assert(!redactor(findSecrets([text]))(text).includes(KEY), "a key got through");
  },
  "search queries": async (random) => {
    const query = mutatedText(['parseHTTPBody "rolls over" NOT a* (b) col:x 購物車 café “open'], random);
    const terms = (await unlessRefused(() => parseQuery(query))) ?? [];
    const matchers = new Matchers(terms, (word) => word.length % 2 === 0);
    const all = [...matchers.asTyped(), ...matchers.inOtherForms()];
    for (const { expression } of [...all, ...matchers.termByTerm()])
      index.prepare("SELECT 1 FROM words WHERE words MATCH ?").all(expression);
    const { snippet, highlights } = snippetOf(
      mutatedText([query.slice(0, 200) + OUTPUT], random),
      all.at(-1)?.terms ?? [],
    );
    assert(
      highlights.every(([start, end]) => start < end && end <= snippet.length),
      "a highlight lies outside its snippet",
    );
  },
  scrubber(random) {
    const secret = random.pick(["hunter2-secret", 'pa"ss\\wörd\n🛒', "aaaaaaaa"]);
    const around = mutatedText([`${OUTPUT} \\u0041 QUJDREVGR0hJSktMTU5PUA== ${secret.slice(0, -1)}`], random);
    const scrubber = new Scrubber(textFinder(secret));
    const [before, after] = [mark(), mark()];
    const value = { before, text: around + secret + around, inner: JSON.stringify({ secret }), after };
    const clean = scrubber.value(value);
    assert(!clean.text.includes(secret) && !JSON.parse(clean.inner).secret.includes(secret), "the string survived");
    assert(clean.before === before && clean.after === after, "other text was changed");
    assert(!Buffer.from(scrubber.bytes(Buffer.from(value.text))).includes(secret), "the string survived in a file");
  },
  diffs(random) {
    const diff = mutatedText([DIFF], random);
    diffOfFile(diff, "/shop/a.ts", "/shop");
    for (const { oldStart = 1 } of replacementsIn(diff)) assert(oldStart > 0, "a line has no number");
    for (const judged of [diff, unnumberedDiff("a.ts", DIFF, diff)]) {
      new LineHistory(2, ["keep", "new"]).judge({ kind: "edit", diff: judged, outcome: "done" });
    }
  },
  "web pages"(random) {
    const page = `<meta charset="utf-8"><title>T</title><script>x</script><div><p>a &amp; b<br></p><!-- c --></div>`;
    assert(pageText(Buffer.from(mutatedText([page], random)), "text/html"), "a page gave no text");
  },
  "PROGRESS.md": projectFile("PROGRESS.md", mergeProgress),
  "DECISIONS.md": projectFile("DECISIONS.md", mergeDecisions),
};
