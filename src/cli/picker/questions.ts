import { confirm, isCancel, select } from "@clack/prompts";
import type { Target } from "../../formats/agents/common/agent.ts";
import { TARGETS } from "../../formats/agents/registry.ts";
import type { Machine } from "../../io/machine.ts";
import { findProgram } from "../../io/programs.ts";
import { terminalSafe } from "../terminal.ts";

// The exit code of a program that the user interrupted.
export const CANCELLED = 130;

/** Nothing has been written while a question is open, so leaving needs no clean-up. */
function exitIfCancelled<Value>(answer: Value | symbol): Value {
  if (isCancel(answer)) process.exit(CANCELLED);
  return answer as Value;
}

export async function pickAgent(source: string, machine: Machine): Promise<Target> {
  const options = TARGETS.map((agent) => {
    const isInstalled = findProgram(agent.program, machine) !== undefined;
    const remark = !isInstalled ? " (not installed)" : agent.name === source ? " (a repaired copy)" : "";
    return { value: agent, label: agent.title + remark, rank: !isInstalled ? 2 : agent.name === source ? 1 : 0 };
  });
  return exitIfCancelled<Target>(
    await select({ message: "Continue in?", options: options.sort((a, b) => a.rank - b.rank) }),
  );
}

export const askYes = async (message: string): Promise<boolean> =>
  exitIfCancelled<boolean>(await confirm({ message: terminalSafe(message) }));
