import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { valuesFor } from "../../src/cli/completion/values.ts";
import { openSession, withSession } from "../../src/cli/open-session.ts";
import { sessionIdFor } from "../../src/log/ids.ts";
import { SessionScope } from "../../src/mcp/scope.ts";
import { listSessions } from "../../src/sessions/catalogue.ts";
import { checkedName, renameSession } from "../../src/sessions/rename.ts";
import { inArchive, synced, tracesOf } from "../archive/support.ts";
import { answer, claudeSession, move } from "../move/support.ts";
import { carryonJson } from "../support/cli.ts";
import { tempMachine } from "../support/home.ts";
import { forgotText, newSession, pulled, pushed, world } from "../vault/support.ts";

const rename = (machine, reference: string, name: string) =>
  withSession(machine, "write", reference, (workspace, session) => renameSession(workspace, session, name));
const idOf = (machine, reference: string) =>
  inArchive(machine, async (workspace) => (await openSession(workspace, reference)).info.id);
const namesOn = (machine) => inArchive(machine, async (each) => (await listSessions(each)).map(({ name }) => name));

/** `title` is one that the user gave with Claude Code's `/rename`. */
function session(machine, digit: number, title?: string, cwd = machine.cwd) {
  const nativeId = `${String(digit).repeat(8)}-2222-4333-8444-555555555555`;
  const { path } = claudeSession(machine, [["user", `Task ${digit}.`], answer("Done.")], nativeId, cwd);
  const record = { type: "custom-title", customTitle: title, sessionId: nativeId };
  if (title) appendFileSync(path, `${JSON.stringify(record)}\n`);
  return sessionIdFor("claude-code", nativeId);
}

test("a name, ours or the agent's, is found however it is typed, also where it looks like a file", async () => {
  const machine = tempMachine();
  const [ours, theirs, file] = [session(machine, 1), session(machine, 2, "Fix/Login page"), session(machine, 3)];
  await rename(machine, ours, checkedName("  Café   menu\r\n"));
  await rename(machine, file, "Dockerfile");
  writeFileSync(join(machine.cwd, "Dockerfile"), "FROM scratch\n");
  await synced(machine);
  for (const typed of ["Café menu", "cafe\u0301-MENU", " café_menu "]) expect(await idOf(machine, typed)).toBe(ours);
  for (const typed of ["Fix/Login page", "fix-login-page"]) expect(await idOf(machine, typed)).toBe(theirs);
  expect(await idOf(machine, "Dockerfile")).toBe(file);
  session(machine, 4, "0123456789ab");
  await expect(idOf(machine, "0123456789ab")).rejects.toMatchObject({ code: "session_not_found" });
  await expect(idOf(machine, "Café")).rejects.toMatchObject({ code: "session_not_found" });
  expect(await valuesFor("session", "Caf", machine)).toEqual([["Café-menu", "claude-code: Task 1."]]);
  expect(await valuesFor("session", "fix", machine)).toEqual([["fix-login-page", "claude-code: Fix/Login page"]]);
});

test.each(["", "a/b", "Last", "-x", "a\x1b[2J", "x".repeat(81), "0123456789ab"])("%j is refused as a name", (name) => {
  expect(() => checkedName(name)).toThrow(/^The name /);
});

test("a name that could mean two sessions is refused with both", async () => {
  const machine = tempMachine();
  const ids = [session(machine, 1, "auth"), session(machine, 2, "Auth"), session(machine, 3)];
  const both = (...wanted: string[]) => ({ code: "ambiguous_id", details: { ids: expect.arrayContaining(wanted) } });
  await expect(idOf(machine, "auth")).rejects.toMatchObject(both(ids[0], ids[1]));
  await rename(machine, ids[1], "auth");
  expect(await idOf(machine, "auth")).toBe(ids[1]);
  await expect(rename(machine, ids[2], "AUTH")).rejects.toMatchObject({ code: "name_taken" });
  await rename(machine, ids[2], "1111");
  await expect(idOf(machine, "1111")).rejects.toMatchObject(both(ids[0], ids[2]));
  const titled = session(machine, 4, "22");
  await expect(idOf(machine, "22")).rejects.toMatchObject(both(ids[1], titled));
});

test("over MCP a name reaches only the project's sessions, and tells nothing of the others", async () => {
  const machine = tempMachine();
  const own = session(machine, 1, "auth");
  await rename(machine, session(machine, 2, "secret plan", machine.home), "auth");
  await inArchive(machine, async (workspace) => {
    const scope = await SessionScope.of(workspace, [machine.cwd]);
    expect((await scope.open("auth")).info.id).toBe(own);
    await expect(scope.open("secret plan")).rejects.toMatchObject({ code: "session_not_found" });
  });
});

test("a name follows the work through a move and a bundle, and a new one leaves no old one behind", async () => {
  const machine = tempMachine();
  await rename(machine, session(machine, 1), "coupons");
  const moved = await move(machine, "coupons", "pi");
  const id = sessionIdFor("pi", moved.id);
  expect([await idOf(machine, "coupons"), moved.plan.job.title]).toEqual([id, "coupons"]);
  expect(carryonJson(machine, ["rename", "coupons", "gift", "cards"])).toEqual({
    session: id,
    name: "gift cards",
    previous: "coupons",
  });
  expect(await namesOn(machine)).toEqual(["gift cards", "gift cards"]);

  const [other, file] = [tempMachine(), join(machine.home, "work.carryon")];
  carryonJson(machine, ["export", "gift-cards", "--format", "bundle", "-o", file]);
  carryonJson(other, ["import", file]);
  expect(await idOf(other, "gift cards")).toBe(id);
  await rename(other, id, "");
  expect(await namesOn(other)).toEqual([undefined, undefined]);
});

test("machines agree on the later name, whatever their clocks say, and a forgotten one leaves no trace", async () => {
  const { laptop, devbox } = await world();
  const { id } = newSession().say(laptop, "Hello");
  const exchange = async () => {
    for (const machine of [laptop, devbox]) await pushed(machine);
    for (const machine of [laptop, devbox]) await pulled(machine);
    return [await namesOn(laptop), await namesOn(devbox)].flat();
  };
  const at = (machine, year: number) => ({ ...machine, now: () => new Date(Date.UTC(year, 0)) });
  await exchange();
  await rename(at(laptop, 2041), id, "later");
  await rename(at(devbox, 2040), id, "earlier");
  expect(await exchange()).toEqual(["later", "later"]);
  await rename(devbox, "later", "for Zebulon Quartz");
  expect(await exchange()).toEqual(["for Zebulon Quartz", "for Zebulon Quartz"]);

  await forgotText(laptop, "Zebulon Quartz");
  expect(await exchange()).toEqual(["for **************", "for **************"]);
  for (const machine of [laptop, devbox]) expect(tracesOf(machine, "Zebulon")).toEqual([]);
  await expect(rename(laptop, id, "Zebulon Quartz")).rejects.toMatchObject({ code: "forgotten" });
});
