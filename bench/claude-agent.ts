// The Claude Agent SDK's appends to a long transcript, beside the same to a short one, on SQLite with durable commits.
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { CarryonSessionStore } from "../src/frameworks/claude-agent/index.ts";
import { openGovernance } from "../src/governance/library.ts";
import { writeClaudeSession } from "./data/claude-session.ts";
import { median, newHome, reportRatio } from "./support.ts";

const [SHORT, LONG] = [100, 5000];
const ROUNDS = 40;
const BATCH = 3;

const home = newHome();
const entries = readFileSync(writeClaudeSession(home, (LONG + 2 * ROUNDS * BATCH) * 5000).path, "utf8")
  .split("\n", LONG + 2 * ROUNDS * BATCH)
  .map((line) => JSON.parse(line));
const governance = await openGovernance({ database: join(home, "governed.db") });
const stores = [0, 1].map(() => new CarryonSessionStore({ api: governance.as() }));

const transcripts = [SHORT, LONG].map((length) => ({ key: { projectKey: "shop", sessionId: randomUUID() }, length }));
for (const { key, length } of transcripts) await stores[0].append(key, entries.slice(0, length));

for (const [what, writers] of [
  ["An append", 1],
  ["The same with two writers in turn", 2],
] as const) {
  const times = transcripts.map((): number[] => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, transcript] of transcripts.entries()) {
      const batch = entries.slice(transcript.length, (transcript.length += BATCH));
      const start = performance.now();
      await stores[round % writers].append(transcript.key, batch);
      times[index].push(performance.now() - start);
    }
  }
  reportRatio(`${what}, at 5,000 lines`, median(times[1]), "at 100", median(times[0]), 1.5);
}
await governance.close();
