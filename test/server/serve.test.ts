import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { connectGovernance } from "../../src/governance/client.ts";
import { parsePolicy, rulesFor } from "../../src/governance/policy.ts";
import { startServe } from "../governance/serve.ts";
import { file, openCase, refuses, reply, say, signIn } from "../governance/world.ts";
import { startCarryon } from "../release/programs.ts";
import { carryonJson } from "../support/cli.ts";
import { tempMachine } from "../support/home.ts";

test("serve needs no set-up, shows its key once, and gives a bundle that the other commands take", async () => {
  const machine = tempMachine();
  const first = await startServe(machine, []);
  const credential = String(first.key);
  const ana = await signIn(connectGovernance({ url: first.url, credential }), "ana");
  const session = await openCase(ana);
  await say(ana, session, "The kettle leaks");
  await ana.putArtifact({ session, ...file("receipt") });
  await ana.append({ session, events: [reply("I will refund it")] });
  expect(await first.stop()).toBe(0);
  expect(first.log()).not.toContain(credential);

  const second = await startServe(machine, []);
  expect(second.key).toBeUndefined();
  const { base64 } = await connectGovernance({ url: second.url, credential }).exportBundle({ session });
  writeFileSync(join(machine.cwd, "case.carryon"), base64, "base64");
  expect(JSON.stringify(carryonJson(machine, ["show", "case.carryon"]).events)).toContain("The kettle leaks");
  expect(carryonJson(machine, ["audit", "case.carryon"]).tests).toMatchObject({ export: "pass", replay: "pass" });

  const { id, secret } = carryonJson(machine, ["keys", "create", "bot", "--tenant", "globex", "--permissions", "read"]);
  const globex = connectGovernance({ url: second.url, credential: secret });
  await refuses(globex.getSession({ session }), "not_found");
  carryonJson(machine, ["keys", "revoke", id, "--tenant", "globex"]);
  await refuses(globex.whoAmI(), "unauthenticated");
});

test("with its output in a log, serve makes no key, and the first that is created can do everything", async () => {
  const machine = tempMachine();
  await using server = startCarryon(machine, ["serve", "--port", "0"]);
  await vi.waitFor(() => expect(server.printed.stdout).toContain("carryon keys create"), 60_000);
  expect(carryonJson(machine, ["keys", "list"]).keys).toEqual([]);
  expect(carryonJson(machine, ["keys", "create", "admin"]).permissions).toContain("admin");
});

test("only a tenant's first key gets every permission unasked", () => {
  const machine = tempMachine();
  const create = (tenant: string) => carryonJson(machine, ["keys", "create", "k", "--tenant", tenant]).permissions;
  expect([create("acme"), create("acme"), create("globex")]).toEqual([
    expect.arrayContaining(["grant", "admin"]),
    ["read", "converse", "run"],
    expect.arrayContaining(["grant", "admin"]),
  ]);
});

test.each([
  ['{"defaults": {"lifetimes": {"idle": "soon"}}}', /defaults.lifetimes.idle: must be a duration/],
  ['{\n"defaults" {}}', /not JSON .* line 2/],
  ['{"defaults": {"webhook": {"url": "http://127.0.0.1/", "secretEnv": "HOOK"}}}', /HOOK, which is not set/],
])("serve does not start with the policy %s", (text, cause) => {
  const machine = tempMachine();
  writeFileSync(join(machine.cwd, "policy.json"), `\uFEFF${text}\r\n`);
  expect(carryonJson(machine, ["serve", "--port", "0", "--policy", "policy.json"]).error).toMatchObject({
    code: "bad_policy",
    message: expect.stringMatching(cause),
  });
});

test("a tenant's rules amend the defaults, and a misspelt field is an error", () => {
  const policy = parsePolicy({
    defaults: { lifetimes: { idle: "2h" } },
    tenants: { acme: { lifetimes: { authority: "5m" } } },
  });
  expect(rulesFor(policy, "acme").lifetimes).toMatchObject({ idle: "2h", authority: "5m", maximum: "30d" });
  expect(rulesFor(policy, "constructor").lifetimes).toMatchObject({ idle: "2h", authority: "1h" });
  expect(() => parsePolicy({ tenants: { acme: { crosings: [] } } })).toThrow(/tenants.acme.*crosings/);
});
