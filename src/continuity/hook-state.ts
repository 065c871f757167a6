import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Agent } from "../formats/agents/common/agent.ts";
import type { HookCall, Hooks } from "../formats/agents/common/hooks.ts";
import type { Machine } from "../io/machine.ts";
import { entriesOf, readText, statOf } from "../io/read-files.ts";
import { createIfAbsent, renameFile } from "../io/write-files.ts";
import { asNumber, asObject, asString, tryParse } from "../log/json.ts";
import { dataFolder } from "../sessions/workspace.ts";

export interface HookCaller {
  machine: Machine;
  agent: Agent;
  hooks: Hooks;
  call: HookCall;
}

/**
 * `opened`: its first context was seen. `started` and `compacted`: that call was answered, and no other has come since.
 * `nudged`: told to prepare. `ahead`: briefed for a compaction still to come. `compaction-MARK`: that one was seen.
 */
type HookFlag = "opened" | "started" | "compacted" | "nudged" | "ahead" | `compaction-${string}`;

const KEPT_MS = 90 * 24 * 3600 * 1000;

/** What the hooks have told one session. Tiny files with no text of the user's, so that most calls need no archive. */
export class HookState {
  readonly #folder: string;
  readonly #stem: string;

  constructor(machine: Machine, session: string) {
    this.#folder = join(dataFolder(machine), "hooks");
    this.#stem = join(this.#folder, session);
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
  }

  /** Returns true for exactly one caller, even when hooks run in parallel. */
  setFlag(flag: HookFlag): boolean {
    return createIfAbsent(`${this.#stem}.${flag}`);
  }

  /** Returns whether the flag was set. */
  clearFlag(flag: HookFlag): boolean {
    const path = `${this.#stem}.${flag}`;
    const wasSet = statOf(path) !== undefined;
    if (wasSet) rmSync(path, { force: true });
    return wasSet;
  }

  /** How far the transcript was searched for compactions, and the last that was found. */
  get scan(): { offset: number; mark?: string } {
    const { offset, mark } = asObject(tryParse(readText(`${this.#stem}.scan`) ?? ""));
    return { offset: asNumber(offset) ?? 0, mark: asString(mark) };
  }

  set scan(value: { offset: number; mark?: string }) {
    const draft = `${this.#stem}.${process.pid}`;
    writeFileSync(draft, JSON.stringify(value), { mode: 0o600 });
    renameFile(draft, `${this.#stem}.scan`);
  }

  dropOld(now: Date): void {
    for (const { name } of entriesOf(this.#folder)) {
      const path = join(this.#folder, name);
      if (now.getTime() - (statOf(path)?.mtimeMs ?? Infinity) > KEPT_MS) rmSync(path, { force: true });
    }
  }
}
