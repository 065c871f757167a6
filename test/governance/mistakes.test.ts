import { expect, test } from "vitest";
import { connectGovernance } from "../../src/governance/client.ts";
import { openGovernance } from "../../src/governance/library.ts";
import { openCase, refuses, signIn, testClock } from "./world.ts";

const URL = "http://127.0.0.1:7420";

test.each([
  [/openGovernance takes an object/, () => openGovernance("cases.db")],
  [/no option `polcy`/, () => openGovernance({ database: ":memory:", polcy: {} })],
  [/`host`.*checkSources/, () => openGovernance({ database: ":memory:", host: "localhost" })],
  [/`policy`.*an object/, () => openGovernance({ database: ":memory:", policy: "policy.json" })],
  [/needs `credential`/, () => connectGovernance({ url: URL, credential: undefined })],
  [/no option `apiKey`.*credential/, () => connectGovernance({ url: URL, apiKey: "cok_" })],
  [/`url`.*http:/, () => connectGovernance({ url: "localhost:7420", credential: "cok_" })],
])("a wrong option is named: %s", async (words, mistake) => {
  const error = await (async () => mistake())().catch((thrown) => thrown);
  expect(`${error.code} ${error.message} ${error.remedy}`).toMatch(new RegExp(`^invalid_option.*${words.source}`));
});

test.each(["", "/", "/v1", "/v1/"])("the server's URL may end in '%s'", async (end) => {
  const fetch = async (url: string) => Response.json({ url });
  expect(await connectGovernance({ url: URL + end, credential: "cok_", fetch }).whoAmI()).toEqual({
    url: `${URL}/v1/caller`,
  });
});

test("forUser says what it takes, and a closed library says that it is closed", async () => {
  const governance = await openGovernance({ database: ":memory:" });
  const api = governance.as();
  const attested = api.attestUser({ user: "ana", channel: "web", evidence: "login" });
  for (const wrong of [attested, undefined, ""]) expect(() => api.forUser(wrong)).toThrow("Await `attestUser`");
  await expect(api.forUser("ana").listSessions()).rejects.toThrow("is not the user's name");
  await attested;
  await governance.close();
  await refuses(api.listSessions(), "closed");
});

test("a login that is too old names what it can no longer do, and nothing is erased", async () => {
  const clock = testClock();
  await using governance = await openGovernance({ database: ":memory:", now: clock.now, sweepEvery: false });
  const ana = await signIn(governance.as(), "ana");
  const session = await openCase(ana);
  clock.pass("2h");
  await expect(ana.grant({ session, action: "refund" })).rejects.toThrow("too long ago to give a grant");
  await expect(ana.erasePerson({ user: "ana" })).rejects.toThrow("too long ago to erase their data");
  await expect(ana.eraseSession({ session })).rejects.toThrow("too long ago to erase a session");
  expect(await ana.getSession({ session })).toMatchObject({ id: session });
});
