import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { historyOf } from "../../../src/context/history.ts";
import { itemNames } from "../../../src/context/ledger.ts";
import type { ApiName } from "../../../src/formats/providers/common/api.ts";
import { API_NAMES } from "../../../src/formats/providers/registry.ts";
import { lastTarget, renderRequest } from "../../../src/formats/providers/render.ts";
import { savedTraffic } from "../../../src/formats/providers/saved.ts";
import { jsonRecords } from "../../../src/io/json-lines.ts";
import { eventSchema } from "../../../src/log/event-schemas.ts";
import { memoryFile } from "../../../src/log/source.ts";
import { ANY_ISSUER, isPlaceholderSignature, apis as mocks } from "../../support/mock/index.ts";
import { CORPUS, hasCorpus, SHARED } from "../../support/shared.ts";
import { partsIn, readSaved, streamed, stringsUnder, TARGETS } from "./support.ts";

const SEALED = /^(encrypted_\w+|signature|thought_?signature|fingerprint|data)$/i;
const recordings = (hasCorpus ? API_NAMES : []).flatMap((api) =>
  readdirSync(`${CORPUS}/traffic/${api}`).map((name) => ({ api, name })),
);

function load(api: ApiName, name: string) {
  const text = readFileSync(`${CORPUS}/traffic/${api}/${name}`, "utf8");
  const lines = (joined: string) => joined.split(/\r?\n/).filter((line) => /^(data: )?\{/.test(line));
  const parse = (joined: string) => lines(joined).map((line) => JSON.parse(line.replace(/^data: /, "")));
  if (name.endsWith(".response.json")) return { text, streams: [], answers: [JSON.parse(text)] };
  if (name.endsWith(".jsonl")) {
    const framed = lines(text).map((line) => `data: ${line}\r\n\r\n`);
    return { text, streams: framed.join("").split(/(?=data: \{"type":"response.created")/), answers: parse(text) };
  }
  const responses = JSON.parse(text).map(({ response }) => response);
  const streams: string[] = responses.flatMap(({ body_text }) => (body_text?.includes("data:") ? body_text : []));
  return { text, streams, answers: [...responses.map(({ body }) => body), ...streams.flatMap(parse)] };
}

/** Responses announces an item with one seal, ends it with another and may list a third. The second is the item's. */
const finalAnswers = (answers) =>
  answers.filter((answer) => answer?.type !== "response.output_item.added" && !answer?.response);

describe.skipIf(!hasCorpus)("recorded traffic", () => {
  test.each(recordings)("$api/$name reads with nothing dropped", ({ api, name }) => {
    const { text, answers } = load(api, name);
    const { events, damage } = readSaved(text);
    const records = name.endsWith(".jsonl") ? [...jsonRecords(memoryFile(name, text))].map(({ value }) => value) : [];
    expect(savedTraffic.recognizes({ text, records })).toBe(true);
    expect(savedTraffic.recognizes({ text: text.slice(0, -9), records })).toBe(true);
    expect(damage).toEqual([]);
    expect(events.filter((event) => event.type === "native")).toEqual([]);
    for (const event of events) eventSchema.parse(event);

    const said = stringsUnder(
      finalAnswers(answers),
      /^(text|thinking|content|reasoning(_content)?|code|stdout|query|url|uri)$/,
    );
    const kept = stringsUnder(events, /./).join("");
    expect(said.filter((piece) => !kept.includes(piece) && piece !== "insufficient_quota")).toEqual([]);
    const seals = stringsUnder(finalAnswers(answers), SEALED);
    expect(stringsUnder(events, /^data$/)).toEqual(expect.arrayContaining(seals));
    expect(stringsUnder(events, /^(?!data$)/).filter((piece) => seals.includes(piece))).toEqual([]);
  });

  test.each(recordings)("$api/$name streams alike at any chunking", ({ api, name }) => {
    expect.assertions(load(api, name).streams.length * 8);
    for (const stream of load(api, name).streams) {
      const { deltas, reply } = streamed(api, stream);
      for (const size of [1, 7, 1000]) expect(streamed(api, stream, size)).toEqual({ deltas, reply });
      const joined = (pieces, type) => pieces.flatMap((piece) => (piece.type === type ? piece.text : [])).join("");
      const parts = partsIn(reply.events);
      for (const type of ["text", "reasoning"]) expect(joined(deltas, type)).toBe(joined(parts, type));
      const calls = parts.filter((part) => part.type === "tool-call");
      expect(calls.filter(({ id, input }) => !id || typeof input !== "object")).toEqual([]);
      expect(deltas.some(({ type }) => type === "call")).toBe(calls.length > 0);
      expect(reply.stop).not.toBe("cut");
    }
  });

  test.each(recordings)("$api/$name goes to every API, and its seals to none of them", async ({ api, name }) => {
    const { events, artifacts } = readSaved(load(api, name).text);
    for (const to of API_NAMES) {
      const target = { ...TARGETS[to], baseUrl: "http://127.0.0.1:1" };
      const { body, ledger } = await renderRequest(historyOf("s", api, events), { target, artifacts });
      expect(mocks[to].violations(body)).toEqual([]);
      if (to !== "gemini-interactions")
        expect((await import(`${SHARED}/lab/apis/${to}.mjs`)).violations(body)).toEqual([]);
      expect(stringsUnder(body, SEALED).filter((seal) => !isPlaceholderSignature(seal))).toEqual([]);
      const items = events.filter((event) => !event.supersedes).flatMap(itemNames);
      expect(ledger.reduce((total, line) => total + line.count, 0)).toBe(items.length);
    }
  });

  test.each(recordings)("$api/$name returns its seals to their issuer", async ({ api, name }) => {
    const { events, artifacts } = readSaved(load(api, name).text);
    const history = historyOf("s", api, events);
    for (const own of API_NAMES) {
      const target = lastTarget(history, own);
      if (!target) continue;
      const { body } = await renderRequest(history, { target, artifacts });
      const live = history.branch.map(({ event }) => event);
      const sealed = live.flatMap((event) => [event.sealed ?? [], event.parts ?? [], event.output ?? []].flat());
      const issued: string[] = sealed.filter((part) => part.issuer?.provider === own).map((part) => part.data);
      expect(mocks[own].violations(body, ANY_ISSUER)).toEqual([]);
      expect(
        stringsUnder(body, SEALED)
          .filter((seal) => !isPlaceholderSignature(seal))
          .sort(),
      ).toEqual(issued.sort());
    }
  });
});
