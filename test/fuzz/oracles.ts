import assert from "node:assert/strict";
import { historyOf } from "../../src/context/history.ts";
import { buildHandoff } from "../../src/context/handoff/build.ts";
import { renderHandoff } from "../../src/context/handoff/render.ts";
import { prepare } from "../../src/context/prepare.ts";
import { agentNamed, TARGETS as AGENTS } from "../../src/formats/agents/registry.ts";
import { writeAtif } from "../../src/formats/documents/atif/write.ts";
import { SessionOutline } from "../../src/formats/documents/html/outline.ts";
import { overviewOf } from "../../src/formats/documents/html/overview.ts";
import { writeMarkdown } from "../../src/formats/documents/markdown/write.ts";
import { SftWriter } from "../../src/formats/documents/sft/write.ts";
import { renderRequest } from "../../src/formats/providers/render.ts";
import { eventOf, lineOf } from "../../src/log/chain.ts";
import { CarryonError } from "../../src/log/errors.ts";
import { eventSchema } from "../../src/log/event-schemas.ts";
import { MAX_NESTING, nestsDeeperThan } from "../../src/log/json.ts";
import { type Reading, ReadingBuilder } from "../../src/log/reading.ts";
import { memoryFile } from "../../src/log/source.ts";
import type { Event } from "../../src/log/types.ts";
import { TARGETS } from "../formats/providers/support.ts";
import { ANY_ISSUER, apis } from "../support/mock/index.ts";
import { markersIn, missingFrom } from "./markers.ts";
import type { Random } from "./random.ts";

/** One case: it makes an input from the samples, runs a parser on it, and throws if the outcome is wrong. */
export type Parser = (random: Random, samples: any) => void | Promise<void>;

/** Undefined if the input was refused with a cause and a remedy. Any other error is a crash. */
export async function unlessRefused<Result>(parse: () => Result | Promise<Result>): Promise<Result | undefined> {
  try {
    return await parse();
  } catch (error) {
    if (error instanceof CarryonError && error.remedy) return undefined;
    throw error;
  }
}

export function readWith(reader, files: { path: string; content: string | Uint8Array }[]): Reading {
  const builder = new ReadingBuilder(reader.name);
  const source = { format: reader.name, files: files.map(({ path, content }) => memoryFile(path, content)) };
  return builder.finish(reader.read(source, builder));
}

/** As the archive would store them, they must be what a bundle's reader accepts. */
export function checkEvents(events: Event[]): void {
  for (const event of events) {
    assert(!nestsDeeperThan(event, MAX_NESTING + 20), `a ${event.type} event nests too deep to be stored`);
    const [issue] = eventSchema.safeParse(eventOf(lineOf(event))).error?.issues ?? [];
    assert(!issue, `a ${event.type} event breaks its schema at ${issue?.path.join(".")}`);
  }
  assert(new Set(events.map(({ id }) => id)).size === events.length, "two events have one id");
}

const NOW = new Date("2026-06-01T00:00:00Z");
const NATIVE_ID = "019ca8d6-9d00-7000-8000-000000000001";

const spoken = (turns) =>
  turns.flatMap((turn) => [turn, ...(turn.results ?? [])]).flatMap(({ parts }) => parts.map(({ text }) => text));

const toAgent = (target) => async (document, budget) => {
  const translate = (call, format) => {
    const equivalent = format !== target.name && agentNamed(format)?.tools.toPortable(call);
    return equivalent ? target.tools.fromPortable(equivalent) : undefined;
  };
  const options = { rules: target.rules({}), artifacts: document.artifacts, budget, translate };
  const { conversation } = await prepare(document, options);
  const { path, text } = target.write({
    conversation,
    nativeId: NATIVE_ID,
    title: "T",
    cwd: "/s",
    now: NOW,
    modelSettings: {},
  });
  const { events, damage } = readWith(target, [{ path, content: text }]);
  assert(damage.length === 0, `${target.name} cannot read back what it wrote: ${damage[0]?.detail}`);
  const lost = missingFrom(events, markersIn(spoken(conversation.turns)));
  assert(lost.length === 0, `writing to ${target.name} lost text: ${lost.join()}`);
};

const toApi = (target) => async (document, budget) => {
  const { body } = await renderRequest(document, { target, artifacts: document.artifacts, budget });
  const sent = JSON.parse(JSON.stringify(body));
  // A provider gets its own items back as they came, so it alone can judge those.
  if (JSON.stringify(document.events).includes(`"format":"${target.api}"`)) return;
  const [violation] = apis[target.api].violations(sent, ANY_ISSUER);
  assert(!violation, `${target.api} would refuse the request: ${violation}`);
};

const WRITERS = [
  ...AGENTS.map(toAgent),
  ...Object.values(TARGETS).map(toApi),
  (document) => [...writeMarkdown(document, { titleOf: String })],
  (document) => JSON.stringify(writeAtif(document, { mediaFolder: "media" }).trajectory),
  (document) => [...new SftWriter().lines(document)],
  ({ events }) => [new SessionOutline(events).sections(), overviewOf(events, new SessionOutline(events))],
  ({ info, branch, rest }) => {
    const work = { session: info.id, agent: info.agent, branch, allEntries: [...branch, ...rest], journal: [] };
    renderHandoff(buildHandoff({ ...work, folders: ["/shop"] }));
  },
];

/** What was read goes to every agent, API and document. A long input goes to one, to keep the case short. */
export async function checkWriters(format: string, { events, artifacts }, random: Random): Promise<void> {
  const info = { id: "s", agent: format, nativeId: "n", lineage: "s", title: "T", cwd: null, updatedAt: "" };
  const document = { ...historyOf("s", format, events), info, events, artifacts, copies: new Set(), earlier: [] };
  const budget = random.pick([undefined, undefined, 300, 5000]);
  const one = random.pick(WRITERS);
  const isLong = random.notes.some((note) => note.startsWith("lengthen"));
  for (const write of isLong ? [one] : WRITERS) await write(document, budget);
}
