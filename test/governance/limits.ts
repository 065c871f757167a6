import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { type NewDatabase, openCase, refuses, reply, say, signIn, startWorld } from "./world.ts";

const MIB = 1024 * 1024;
const noise = (bytes: number) => randomBytes(bytes).toString("base64");

export function limits(newDatabase: NewDatabase) {
  test("a page ends at 4 MiB, has at least one item, and the next one goes on from it", async () => {
    const { app } = await startWorld(newDatabase);
    const session = await openCase(app);
    const texts = ["a".repeat(3 * MIB), noise(2 * MIB), "b".repeat(5 * MIB), "c"];
    const records = texts.map((value, index) => ({ key: `k${index}`, value }));
    const { version } = await app.append({ session, events: texts.map(reply), records });
    async function pagesOf(read) {
      const pages = [await read(undefined)];
      while (pages.at(-1).next !== undefined) pages.push(await read(pages.at(-1).next));
      return pages.map(({ items }) => items);
    }

    const events = await pagesOf((after) => app.readEvents({ session, after, limit: 1000 }));
    expect(events.flat().map(({ seq }) => seq)).toEqual(Array.from({ length: version }, (_, index) => index + 1));
    for (const page of events) expect(page.length === 1 || JSON.stringify(page).length < 4 * MIB).toBe(true);
    const keyed = await pagesOf((after) => app.readRecords({ session, after, limit: 1000 }));
    expect(keyed.map((page) => page.map(({ key }) => key))).toEqual([["k0", "k1"], ["k2"], ["k3"]]);
    expect((await app.getTimeline({ session })).items).toHaveLength(version);
  });

  test("an export past its limit is refused, also when only a person's sessions together pass it", async () => {
    const { app, operator } = await startWorld(newDatabase, { defaults: { limits: { exportBytes: 100_000 } } });
    const ana = await signIn(app, "ana");
    const sessions = [await openCase(ana), await openCase(ana)];
    for (const session of sessions) await say(ana, session, noise(45_000));
    const [session] = sessions;
    expect((await ana.exportSession({ session })).lines).not.toEqual([]);
    await refuses(operator.exportPerson({ user: "ana" }), "too_large");

    await ana.putArtifact({ session, base64: noise(60_000), mediaType: "application/pdf" });
    for (const method of ["exportSession", "exportTranscript", "exportBundle"])
      await refuses(ana[method]({ session }), "too_large");
  });

  test("a full tenant cannot add, can still read and erase, and holds up no other", async () => {
    const { app, operator, newKey } = await startWorld(newDatabase, { defaults: { limits: { storageBytes: MIB } } });
    const session = await openCase(app);
    await app.putArtifact({ session, base64: noise(400_000), mediaType: "application/pdf" });
    let stored = 0;
    const fill = async () => {
      for (; stored < 20; stored++) await say(app, session, noise(100_000));
    };
    await refuses(fill(), "storage_full");
    expect(stored).toBeGreaterThanOrEqual(4);
    expect(stored).toBeLessThanOrEqual(6);

    const other = await newKey("globex");
    await say(other, await openCase(other), noise(100_000));
    await app.close({ session, outcome: "cancelled", reason: "Full" });
    expect((await app.getSession({ session })).status).toBe("closed");
    await operator.eraseSession({ session });
    await say(app, await openCase(app), noise(500_000));
  });
}
