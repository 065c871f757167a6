import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { QUESTIONS } from "../../bench/data/questions.ts";
import { search } from "../../src/archive/search/search.ts";
import { carryonJson } from "../support/cli.ts";
import { tempMachine } from "../support/home.ts";
import { CORPUS, hasCorpus } from "../support/shared.ts";
import { inArchive } from "./support.ts";

test.skipIf(!hasCorpus)("85% of the questions about real sessions find theirs among the first three", async () => {
  const machine = tempMachine();
  const files = Object.keys(JSON.parse(readFileSync(`${CORPUS}/public/facts.json`, "utf8")));
  carryonJson(machine, ["import", ...files.sort().map((file) => `${CORPUS}/public/${file}`)]);
  const questions = QUESTIONS.filter(({ isKeptAside }) => !isKeptAside);
  let answered = 0;
  await inArchive(machine, async ({ store }) => {
    for (const { question, sessions } of questions) {
      const found = new Set((await search(store, question, { limit: 10 })).hits.map(({ session }) => session));
      if ([...found].slice(0, 3).some((session) => sessions.includes(session))) answered++;
    }
  });
  expect(answered / questions.length).toBeGreaterThanOrEqual(0.85);
});
