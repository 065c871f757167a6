import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { search } from "../../src/archive/search/search.ts";
import { tempMachine } from "../support/home.ts";
import { claudeSession, hitsFor, inArchive, journalCommit, synced, write } from "./support.ts";

const pointers = (hits) => hits.map(({ session, event }) => `${session}/${event}`);

test("the best match comes first however many were archived after it", async () => {
  const machine = tempMachine();
  const later = Array.from({ length: 5100 }, (_, turn) => `one walrus among other words, number ${turn}`);
  const add = (id, texts) => inArchive(machine, ({ store }) => store.append(journalCommit(id, texts)));
  await add("old", ["a walrus, and a walrus again, and then a third walrus"]);
  await synced(machine);
  await add("new", later);
  expect((await hitsFor(machine, "walrus"))[0].session).toBe("old");
  expect(await hitsFor(machine, "walrus", { offset: 5090 })).toHaveLength(11);
  expect(await hitsFor(machine, "walrus zebra"), "a common word").toMatchObject([{ looser: true }, { looser: true }]);
});

test("pages of any size neither skip nor repeat, among forks and looser matches", async () => {
  const machine = tempMachine();
  const words = ["page", "pages", "paging", "pager", "cart", "carts", "total", "the", "and", "and", "and", "filler"];
  const texts = fc.sample(fc.array(fc.constantFrom(...words), { minLength: 1, maxLength: 5 }), {
    seed: 7,
    numRuns: 160,
  });
  for (let number = 0; number < 4; number++) {
    const session = claudeSession(machine);
    for (const [turn, text] of texts.splice(0, 40).entries()) {
      if (turn % 3 === 0) session.tool("Bash", { command: "ls" }, text.join(" "));
      else session.user(text.join(" "));
    }
    session.user(`walrus${number % 2 ? "es" : ""}`);
    for (let fork = 0; fork < number; fork++) {
      const id = `fffffff${fork}${session.nativeId.slice(8)}`;
      const copy = readFileSync(session.path, "utf8").replaceAll(
        `"sessionId":"${session.nativeId}`,
        `"sessionId":"${id}`,
      );
      write(session.path.replace(session.nativeId, id), copy);
    }
  }
  await synced(machine);
  await inArchive(machine, async ({ store }) => {
    expect((await search(store, "walrus")).hits).toHaveLength(4);
    const query = fc.uniqueArray(fc.constantFrom(...words, "walrus"), { minLength: 1, maxLength: 3 });
    const property = fc.asyncProperty(query, fc.integer({ min: 1, max: 25 }), async (typed, limit) => {
      const all = (await search(store, typed.join(" "), { limit: 1000 })).hits;
      const paged = [];
      for (let offset = 0, more = true; more; offset += limit) {
        const page = await search(store, typed.join(" "), { limit, offset });
        expect(page.hits).toHaveLength(page.more ? limit : all.length - offset);
        paged.push(...page.hits);
        more = page.more;
      }
      expect(paged).toEqual(all);
      expect(new Set(pointers(all)).size).toBe(all.length);
      expect(new Set(all.map(({ session }) => session)).size).toBeLessThanOrEqual(4);
      const looser = all.map((hit) => hit.looser);
      expect(looser).toEqual(looser.toSorted((a, b) => Number(a) - Number(b)));
    });
    await fc.assert(property, { seed: 3, numRuns: 25 });
  });
});
