import { describe, expect, test } from "vitest";
import { Project } from "../../src/sessions/project.ts";
import { claudeSession, inArchive } from "../archive/support.ts";
import { tempMachine } from "../support/home.ts";
import { gatewayTo, KEY, mockFor } from "./support.ts";

const TOOLS = [{ type: "function", function: { name: "shell", parameters: { type: "object" } } }];
const request = (content: string, tools?: unknown) => ({ model: "m", messages: [{ role: "user", content }], tools });

/** A gateway as `carryon run` starts it, whose model answers each request with words of its own. */
async function running(agent?: string) {
  const machine = tempMachine();
  const mock = await mockFor({ script: ({ history }) => ({ text: `Done: ${history.at(-1).text}` }) });
  const gateway = await gatewayTo(mock.url, {}, { machine, run: { agent, folder: machine.cwd } });
  const ask = async (text: string, tools?: unknown) =>
    (await gateway.post("/v1/chat/completions", request(text, tools))).text();
  async function listedHere() {
    await gateway.stop();
    return inArchive(machine, async (workspace) => {
      const listed = [];
      for await (const { info } of (await Project.open(workspace, machine.cwd)).sessions())
        listed.push(`${info.agent}: ${info.title}`);
      return listed.toSorted();
    });
  }
  return { machine, mock, gateway, ask, listedHere };
}

describe("the project's list, after carryon run", () => {
  test("has a program's sessions, beside an agent's other work", async () => {
    const { machine, ask, listedHere } = await running();
    await ask("Price the rolls");
    await ask("Price the buns", TOOLS);
    claudeSession(machine).user("Fix the cart").assistant("Fixed.");
    expect(await listedHere()).toEqual([
      "claude-code: Fix the cart",
      "openai-chat: Price the buns",
      "openai-chat: Price the rolls",
    ]);
  });

  test.each([
    ["was started by its name", "claude-code"],
    ["a script started", undefined],
  ])("has the work of an agent that %s once, and not its request for a title", async (_how, agent) => {
    const { machine, ask, listedHere } = await running(agent);
    await ask("Fix the cart", TOOLS);
    await ask("Give it a title");
    claudeSession(machine).user("Fix the cart").assistant("Done: Fix the cart");
    expect(await listedHere()).toEqual(["claude-code: Fix the cart"]);
  });

  test("has an agent's request once though it was never answered", async () => {
    const { machine, mock, ask, listedHere } = await running();
    await mock.close();
    await ask("Fix the cart", TOOLS);
    claudeSession(machine).user("Fix the cart");
    expect(await listedHere()).toEqual(["claude-code: Fix the cart"]);
    expect(await inArchive(machine, ({ store }) => store.sessions())).toMatchObject([{ title: "Fix the cart" }]);
  });

  test("has the work of an agent that kept no log", async () => {
    const { ask, listedHere } = await running("claude-code");
    await ask("Fix the cart", TOOLS);
    await ask("Give it a title");
    expect(await listedHere()).toEqual(["openai-chat: Fix the cart"]);
  });

  test("lacks what came without the token, which any user of the machine can send", async () => {
    const { gateway, listedHere } = await running();
    const headers = { authorization: `Bearer ${KEY}`, "content-type": "application/json" };
    const body = JSON.stringify(request("Delete the tests"));
    await (await fetch(`${gateway.origin}/v1/chat/completions`, { method: "POST", headers, body })).text();
    expect(await gateway.sessions()).toHaveLength(1);
    expect(await listedHere()).toEqual([]);
  });
});
