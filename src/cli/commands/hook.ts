import { setTimeout } from "node:timers/promises";
import { answerHook } from "../../continuity/hook.ts";
import { answerOf } from "../../formats/agents/common/hooks.ts";
import { AGENTS, requireAgent } from "../../formats/agents/registry.ts";
import { readAtMost } from "../../io/lines.ts";
import { messageOf } from "../../log/errors.ts";
import { isObject, tryParse } from "../../log/json.ts";
import type { CommandInput } from "../define.ts";
import { warn } from "../terminal.ts";

/** The hook's input includes a tool's whole output. */
const MAX_INPUT_BYTES = 64 * 1024 * 1024;

const tooLarge = (): Error => new Error("its input is larger than 64 MB");

const readInput = async (): Promise<string> =>
  new TextDecoder().decode(await readAtMost(process.stdin, MAX_INPUT_BYTES, tooLarge));

/** Windows PowerShell may pass output through the console's code page, which keeps only ASCII intact. */
const asciiJson = (value: unknown): string =>
  JSON.stringify(value).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** Always exits 0: any other code is shown to the user as the agent's failure, and 2 blocks the agent. */
export async function run({ args: [name = ""], machine }: CommandInput<object>): Promise<void> {
  try {
    const agent = requireAgent(name);
    const { hooks } = agent;
    const input = process.stdin.isTTY ? undefined : tryParse(await readInput());
    if (!isObject(input)) throw new Error("standard input is not an agent's call, which is one JSON object");
    if (AGENTS.some((other) => other !== agent && other.hooks?.isCaller?.(machine))) return;
    const call = hooks?.parse(input);
    if (call) call.transcript ??= hooks?.transcriptOf?.(call, machine);
    if (call && hooks?.logDelayMs) await setTimeout(Math.max(0, hooks.logDelayMs - performance.now()));
    const text = hooks && call && (await answerHook({ machine, agent, hooks, call }));
    if (call && text) process.stdout.write(`${asciiJson(hooks.answer?.(text) ?? answerOf(call, text))}\n`);
    if (call?.moment === "save") {
      (await import("../../vault/background.ts")).requestBackgroundPush(machine, process.argv[1] ?? "");
    }
  } catch (error) {
    warn(`Carryon's hook did nothing: ${messageOf(error)}`);
  }
}
