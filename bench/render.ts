// Building the request for a 1,000-turn session, beside JSON.stringify of that request.
import { historyOf } from "../src/context/history.ts";
import type { ApiName } from "../src/formats/providers/common/api.ts";
import { RenderCache } from "../src/formats/providers/common/cache.ts";
import { issuerOf } from "../src/formats/providers/common/target.ts";
import { API_NAMES, apiNamed } from "../src/formats/providers/registry.ts";
import { renderRequest } from "../src/formats/providers/render.ts";
import type { Event, EventBody } from "../src/log/types.ts";
import { apis as mocks } from "../test/support/mock/index.ts";
import { median, reportRatio } from "./support.ts";

const TURNS = 1000;
const ROUNDS = 30;
const MODEL = "bench-model";

const prose = (turn: number, sentences: number) =>
  `Step ${turn} looks at the "cart" total and its tests.\n`.repeat(sentences);

/** A prompt and a reasoned answer. Every other turn calls a tool on the way. */
function turnOf(api: ApiName, turn: number): EventBody[] {
  const context = { issuer: issuerOf({ api, model: MODEL }) };
  const reply = (made: object) => apiNamed(api).readResponse(mocks[api].render(made, MODEL, api).whole, context).events;
  const callId = `call_${turn}`;
  const toolUse = (): EventBody[] => [
    ...reply({ reasoning: prose(turn, 3), calls: [{ id: callId, name: "read", input: { path: `src/${turn}.ts` } }] }),
    { type: "tool-result", callId, isError: false, parts: [{ type: "text", text: prose(turn, 20) }] },
  ];
  const events: EventBody[] = [
    { type: "message", role: "user", parts: [{ type: "text", text: prose(turn, 3) }] },
    ...(turn % 2 === 0 ? toolUse() : []),
    ...reply({ reasoning: prose(turn, 3), text: prose(turn, 8) }),
  ];
  return events.filter(({ type }) => type !== "remote");
}

async function timed<Result>(job: () => Result) {
  const start = performance.now();
  const result = await job();
  return { ms: performance.now() - start, result };
}

for (const api of API_NAMES) {
  const events: Event[] = [];
  const options = { target: { api, model: MODEL }, artifacts: new Map() };
  const cache = new RenderCache();
  const times = { live: [] as number[], cold: [] as number[], floor: [] as number[] };
  for (let turn = 0; turn < TURNS + ROUNDS; turn++) {
    for (const body of turnOf(api, turn))
      events.push({ id: `e${events.length}`, seq: events.length + 1, at: "", ...body });
    if (turn < TURNS - 1) continue;
    const history = historyOf("bench", api, events);
    const live = await timed(() => renderRequest(history, { ...options, cache }));
    times.live.push(live.ms);
    times.floor.push((await timed(() => JSON.stringify(live.result.body))).ms);
    // As a resumed session does it, which also fills a cache for the next request.
    times.cold.push((await timed(() => renderRequest(history, { ...options, cache: new RenderCache() }))).ms);
  }
  reportRatio(
    `${api}, the next request of a live session`,
    median(times.live),
    "JSON.stringify",
    median(times.floor),
    3,
  );
  reportRatio(`${api}, the first request`, median(times.cold), "JSON.stringify", median(times.floor), 4);
}
