import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { eventOf } from "../../src/log/chain.ts";
import { withWorkspace } from "../../src/sessions/workspace.ts";
import { clientsAt, mockFor, wordsOf } from "../gateway/support.ts";
import { CLI, carryon, carryonJson, environmentOf } from "../support/cli.ts";
import { tempMachine } from "../support/home.ts";
import { API_NAMES } from "../support/mock/index.ts";

const upstreamsAt = (url: string) => API_NAMES.flatMap((api) => ["--upstream", `${api}=${url}`]);

async function startCommand(machine, upstream: string) {
  const args = [CLI, "gateway", "--port", "0", ...upstreamsAt(upstream)];
  const child = spawn(process.execPath, args, { env: environmentOf(machine), stdio: ["ignore", "pipe", "ignore"] });
  onTestFinished(() => void child.kill("SIGKILL"));
  const [url] = await once(createInterface(child.stdout), "line");
  return { child, url, ...clientsAt(url) };
}

test("after kill -9 under load, every reply that a client had in full is in the log", async () => {
  const machine = tempMachine();
  let count = 0;
  const own = await mockFor({ script: () => ({ text: `Reply ${++count}` }) });
  const received: string[] = [];
  let previous: string | undefined;

  for (let round = 1; round <= 3; round++) {
    const { child, openai, anthropic } = await startCommand(machine, own.url);
    const ask = () => ({
      model: "m",
      max_tokens: 9,
      messages: [{ role: "user" as const, content: crypto.randomUUID() }],
    });
    // A stream counts as received at its last event, whether or not the connection then ends well.
    const clients = [
      async () => received.push((await openai.chat.completions.create(ask())).choices[0].message.content),
      async () =>
        anthropic.messages
          .stream(ask())
          .on("message", ({ content }) => received.push(content[0]["text"]))
          .done(),
    ];
    async function chained() {
      const { id, output_text } = await openai.responses.create({
        model: "m",
        input: "On",
        previous_response_id: previous,
      });
      previous = id;
      received.push(output_text);
    }
    const load = [chained, ...Array(10).fill(clients).flat()].map(async (client) => {
      for (;;) await client();
    });
    const ends = Promise.allSettled(load);
    await vi.waitFor(() => expect(received.length).toBeGreaterThan(round * 150), { timeout: 60_000, interval: 5 });
    child.kill("SIGKILL");
    expect((await ends).filter((end) => end.status === "rejected" && end.reason.status)).toEqual([]);
  }

  const logged = await withWorkspace(machine, "read", async ({ store }) => {
    const journals = await Promise.all((await store.sessions()).map(({ header }) => store.journal(header.id)));
    return new Set(wordsOf(journals.flat().map(eventOf)));
  });
  expect(received.filter((text) => !logged.has(text))).toEqual([]);
  expect(carryonJson(machine, ["verify"])).toMatchObject({ ok: true });
});

test("a recorded session is whole to the other commands, and forgetting reaches the gateway's stored state", async () => {
  const machine = tempMachine();
  const own = await mockFor();
  const { child, openai } = await startCommand(machine, own.url);
  const { id } = await openai.responses.create({
    model: "m",
    instructions: "Be brief.",
    input: "The code is marmalade-77",
  });
  expect(carryonJson(machine, ["audit", "last"]).findings).toEqual([]);
  expect(carryonJson(machine, ["search", "marmalade"]).hits).toHaveLength(1);

  expect(carryon(machine, ["forget", "--text", "marmalade-77", "--yes"]).status).toBe(0);
  await openai.responses.create({ model: "m", input: "Again", previous_response_id: id });
  expect(String(own.requests[1]?.bytes)).toMatch(/^(?!.*marmalade).*The code is/);
  for (const session of carryonJson(machine, ["list"]).sessions) carryon(machine, ["forget", session.id, "--yes"]);
  await expect(openai.responses.retrieve(id)).rejects.toMatchObject({ status: 404 });
  child.kill("SIGTERM");
  expect(await once(child, "exit")).toEqual([0, null]);
});

test("carryon run points any program at the gateway, and passes its output and exit code on", async () => {
  const own = await mockFor();
  const machine = tempMachine(undefined, {
    OPENAI_BASE_URL: `${own.url}/v1`,
    ANTHROPIC_BASE_URL: own.url,
    GOOGLE_GEMINI_BASE_URL: own.url,
  });
  const program = `
    const body = JSON.stringify({ model: "m", messages: [{ role: "user", content: "Hello" }] });
    const response = await fetch(process.env.OPENAI_BASE_URL + "/chat/completions", { method: "POST", body });
    console.log((await response.json()).choices[0].message.content);
    process.exit(3);`;
  const args = [CLI, "run", "--", "node", "--input-type=module", "-e", program];
  const ran = promisify(execFile)(process.execPath, args, { cwd: machine.cwd, env: environmentOf(machine) });
  await expect(ran).rejects.toMatchObject({ code: 3, stdout: "OK\n", stderr: expect.stringContaining("carryon show") });
  expect(own.received).toMatchObject([{ path: "/v1/chat/completions" }]);
  expect(carryonJson(machine, ["list", "--here"]).sessions).toMatchObject([{ agent: "openai-chat", title: "Hello" }]);
  expect(readFileSync(carryonJson(machine, ["continue", "--in", "pi"]).path, "utf8")).toContain("Hello");
});

test("settings are checked before anything listens", () => {
  const machine = tempMachine();
  const check = (text: string) => {
    writeFileSync(`${machine.cwd}/routes.json`, text);
    return carryonJson(machine, ["gateway", "--config", "routes.json", "--check"]);
  };
  expect(check('\uFEFF{\r\n// Mine\r\n"strict": true,\r\n}\r\n')).toEqual({ ok: true });
  expect(check('{\n"strict": tru').error.message).toContain("line 2");
  expect(carryonJson(machine, ["gateway", "--upstream", "openai"]).error.code).toBe("usage");
  expect(
    carryonJson(machine, ["gateway", "--host", "0.0.0.0", ...upstreamsAt("http://127.0.0.1:1")]).error.message,
  ).toContain("needs a token");
});
