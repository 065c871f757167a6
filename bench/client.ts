// What the library adds to a turn, early and late in a session, with the archive on disk.
import { join } from "node:path";
import { newRow } from "../src/client/new-session.ts";
import { SessionLog } from "../src/client/session-log.ts";
import { RenderCache } from "../src/formats/providers/common/cache.ts";
import { renderRequest } from "../src/formats/providers/render.ts";
import { API_NAMES } from "../src/formats/providers/registry.ts";
import { textPart } from "../src/log/text.ts";
import type { EventBody } from "../src/log/types.ts";
import { openSqliteStore } from "../src/store/sqlite/sqlite-store.ts";
import { median, newHome, reportRatio } from "./support.ts";

const SAMPLES = 31;
const home = newHome();
const machine = { home, cwd: home, env: {}, platform: process.platform, now: () => new Date() };
const store = openSqliteStore(join(home, "archive.db"));

const prose = (turn: number, words: number) =>
  Array.from({ length: words }, (_, index) => ((turn * 7919 + index * 104_729) % 99_991).toString(36)).join(" ");

/** A request, a call, its result and the answer: four commits. */
function turn(number: number): EventBody[] {
  const id = `call_${number}`;
  const call = { type: "tool-call", id, name: "read", input: { path: `src/${number}.ts` }, actions: [] } as const;
  return [
    { type: "message", role: "user", parts: [textPart(prose(number, 40))] },
    { type: "message", role: "assistant", parts: [{ ...call, actions: [] }] },
    { type: "tool-result", callId: id, isError: false, parts: [textPart(prose(number + 1, 300))] },
    { type: "message", role: "assistant", parts: [textPart(prose(number + 2, 120))] },
  ];
}

/** Takes turns as `send` does: it looks for other writers, then commits each step alone. */
async function record(log: SessionLog, bodies: EventBody[]) {
  await log.refresh();
  for (const body of bodies) await log.append([body]);
}

async function sessionOf(turns: number) {
  const row = newRow("openai-chat", machine);
  await store.append({ session: row.header.id, create: row, events: [] });
  const log = await SessionLog.open(store, machine, row);
  for (let number = 1; number <= turns; number++) await record(log, turn(number));
  return log;
}

async function timed(work: () => unknown) {
  const [start, cpu] = [performance.now(), process.cpuUsage()];
  await work();
  const { user, system } = process.cpuUsage(cpu);
  return { wall: performance.now() - start, cpu: (user + system) / 1000 };
}

const long = await sessionOf(999);
const early = [];
const late = [];
for (let sample = 0; sample < SAMPLES; sample++) {
  const [short, bodies] = [await sessionOf(9), turn(1000 + sample)];
  early.push(await timed(() => record(short, bodies)));
  late.push(await timed(() => record(long, bodies)));
}
for (const clock of ["wall", "cpu"] as const) {
  const [ten, thousand] = [early, late].map((samples) => median(samples.map((sample) => sample[clock])));
  reportRatio(`Recording turn 1,000 (${clock} time)`, thousand, "turn 10", ten, 1.5);
}

for (const [index, api] of API_NAMES.entries()) {
  const options = { target: { api, model: "model" }, artifacts: long.artifacts, cache: new RenderCache() };
  const built = [];
  const serialised = [];
  for (let sample = 0; sample < SAMPLES; sample++) {
    await long.append(turn(2000 + index * SAMPLES + sample));
    let body: unknown;
    built.push((await timed(async () => ({ body } = await renderRequest(long.history(), options)))).wall);
    serialised.push((await timed(() => JSON.stringify(body))).wall);
  }
  reportRatio(
    `Building a live session's next request for ${api}`,
    median(built),
    "JSON.stringify",
    median(serialised),
    3,
  );
}
await store.close();
