import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sessionIdFor } from "../../src/log/ids.ts";
import { CLI, newHome, timeNode } from "../support.ts";
import { writeClaudeSession } from "./claude-session.ts";
import { textSource } from "./text.ts";

/** A synced home with one session. Each of its records is an event. */
export function homeWith(events: number) {
  const home = newHome();
  const { id, path } = writeClaudeSession(home, events * 5000, textSource(1));
  const records = readFileSync(path, "utf8").split("\n", events);
  if (!records[events - 1]) throw new Error(`The session has fewer than ${events} records.`);
  writeFileSync(path, `${records.join("\n")}\n`);
  timeNode([CLI, "sync"], home);
  return {
    events,
    id: sessionIdFor("claude-code", id),
    machine: { home, cwd: join(home, "shop"), env: { HOME: home } },
  };
}
