// A leg of the relay with no terminal: the agent runs one turn and exits.
import { once } from "node:events";
import type { Machine } from "../../io/machine.ts";
import { endAll, killChild, processTree } from "../../io/process-tree.ts";
import type { Leg } from "../../relay/legs.ts";
import type { LegEnd } from "../../relay/relay.ts";
import type { SessionWatcher } from "../../relay/session-watcher.ts";
import { startProgram } from "../launch.ts";

/** Of what the agent prints as errors, the start may name its session and the end its limit. */
const KEPT_CHARACTERS = 4000;
/** A job that the agent left running may hold its output open for ever. */
const DRAIN_MS = 500;

interface UnattendedLeg {
  leg: Leg;
  watcher: SessionWatcher;
  machine: Machine;
  /** Standard output is then Carryon's own. */
  json: boolean;
  signal: AbortSignal;
}

export async function runUnattended({ leg, watcher, machine, json, signal }: UnattendedLeg): Promise<LegEnd> {
  const { child, exited } = await startProgram(leg.command, leg.cwd, machine, ["ignore", json ? 2 : 1, "pipe"]);
  let [head, tail] = ["", ""];
  child.stderr?.setEncoding("utf8").on("data", (text: string) => {
    process.stderr.write(text);
    if (head.length < KEPT_CHARACTERS) head += text;
    tail = (tail + text).slice(-KEPT_CHARACTERS);
  });
  let ending: Promise<void> | undefined;
  const end = (): void => {
    const processes = processTree(child.pid ?? 0);
    if (processes.length > 0) ending = endAll(processes);
    else killChild(child);
  };
  signal.addEventListener("abort", end);
  const status = await exited.finally(() => signal.removeEventListener("abort", end));
  await ending;
  if (child.stderr?.closed === false)
    await once(child.stderr, "close", { signal: AbortSignal.timeout(DRAIN_MS) }).catch(() => child.stderr?.destroy());
  const session = watcher.sessionOfRun(head);
  if (signal.aborted) return { status, session };
  const printed = status === 0 ? undefined : leg.agent.launcher.limitInOutput?.(tail, machine.now());
  return { status, session, limit: watcher.stopIn(session)?.limit ?? printed };
}
