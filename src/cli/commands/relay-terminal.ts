// A leg of the relay on a terminal: the agent has the screen, and Carryon watches its log.
import { spawnSync } from "node:child_process";
import type { Machine } from "../../io/machine.ts";
import { endAll, killChild, processTree, signalAll } from "../../io/process-tree.ts";
import { CarryonError } from "../../log/errors.ts";
import type { UsageLimit } from "../../log/types.ts";
import type { Leg } from "../../relay/legs.ts";
import type { LegEnd, NextStep } from "../../relay/relay.ts";
import type { SessionWatcher, Stop } from "../../relay/session-watcher.ts";
import { countdown, sleepUntil } from "../countdown.ts";
import { startProgram } from "../launch.ts";
import { clockTime } from "../present/format.ts";

const POLL_MS = 1000;
/** The delay between looks as a multiple of the last one's time, to limit CPU use in a large store. */
const POLL_FACTOR = 20;

// Turns off what a killed agent leaves on: synchronized output, the other screen, scroll margins, mouse and focus
// reports, bracketed paste, keyboard protocols, colours and the hidden cursor. Then goes to a fresh row.
const RESET =
  "\x1b[?2026l\x1b[<u\x1b[?1047l\x1b[r\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1004l\x1b[?2004l\x1b[?2031l" +
  "\x1b[<u\x1b[>4;0m\x1b[0m\x1b[?7h\x1b[?25h\x1b[999;1H\r\n";

const stty = (setting: string): string =>
  spawnSync("stty", [setting], { stdio: ["inherit", "pipe", "ignore"], encoding: "utf8" }).stdout?.trim() ?? "";

export interface TerminalLeg {
  leg: Leg;
  watcher: SessionWatcher;
  after: (limit: UsageLimit) => NextStep | undefined;
  machine: Machine;
  countdownMs: number;
  /** Aborts when Carryon itself is told to end. */
  signal: AbortSignal;
}

/** Says what will happen. False if a key was pressed. */
function announce({ leg, countdownMs, signal }: TerminalLeg, next: NextStep, isRunning: boolean): Promise<boolean> {
  const action =
    next.atMs > Date.now()
      ? `Waiting for ${next.agent.title} (${clockTime(next.atMs)})`
      : `Moving to ${next.agent.title}`;
  return countdown({
    untilMs: Date.now() + countdownMs,
    text: (left) =>
      `${leg.agent.title} is at its limit. ${action} in ${left}. Any key ${isRunning ? "stays" : "quits"}.`,
    signal,
    isOverlay: isRunning,
  });
}

function look(watcher: SessionWatcher, pid: number): Stop | undefined {
  try {
    return watcher.stopOfRunning(pid);
  } catch (error) {
    // A file that the agent is replacing can be read the next time.
    if (error instanceof CarryonError || (error instanceof Error && "errno" in error)) return undefined;
    throw error;
  }
}

export async function runOnTerminal(run: TerminalLeg): Promise<LegEnd> {
  const { leg, watcher, after, machine, signal } = run;
  const settings = stty("-g");
  const restoreTerminal = (): void => {
    if (settings) stty(settings);
    process.stdout.write(RESET);
  };
  const { child, exited } = await startProgram(leg.command, leg.cwd, machine, "inherit");
  const { pid = 0 } = child;
  const gone = new AbortController();
  void exited.catch(() => {}).then(() => gone.abort());
  const watching = AbortSignal.any([signal, gone.signal]);
  let declined: string | undefined;
  for (let delay = POLL_MS; await sleepUntil(Date.now() + delay, watching); ) {
    const began = performance.now();
    const stop = look(watcher, pid);
    delay = Math.max(POLL_MS, POLL_FACTOR * (performance.now() - began));
    if (!stop || stop.at === declined) continue;
    const processes = processTree(pid);
    const next = processes.length > 0 ? after(stop.limit) : undefined;
    if (!next) continue;
    // Paused, it cannot take the key, and it keeps a half-typed message if the user stays.
    signalAll(processes, "SIGSTOP");
    const isStillStopped = look(watcher, pid)?.at === stop.at;
    if (isStillStopped && (await announce(run, next, true))) {
      await endAll(processes);
      const status = await exited;
      restoreTerminal();
      return { status, session: watcher.sessionOfRun("") ?? stop.session, limit: stop.limit };
    }
    declined = stop.at;
    signalAll(processes, "SIGCONT");
    signalAll(processes, "SIGWINCH");
  }
  if (!gone.signal.aborted) {
    const processes = processTree(pid);
    if (processes.length > 0) await endAll(processes);
    else killChild(child);
  }
  const status = await exited;
  if (signal.aborted || child.signalCode) restoreTerminal();
  const session = watcher.lastSession();
  // The user may have quit at the limit, faster than it was seen or where the agent cannot be paused.
  const stop = signal.aborted ? undefined : watcher.stopIn(session);
  if (!stop || stop.at === declined) return { status, session };
  const next = after(stop.limit);
  return !next || (await announce(run, next, false)) ? { status, session, limit: stop.limit } : { status, session };
}
