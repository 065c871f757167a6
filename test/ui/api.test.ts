import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { sync } from "../../src/archive/sync/sync.ts";
import { createApi } from "../../src/server/ui/api.ts";
import { withWorkspace } from "../../src/sessions/workspace.ts";
import { claudeSession } from "../archive/support.ts";
import { carryon } from "../support/cli.ts";
import * as log from "../support/events.ts";
import { tempFolder, tempMachine } from "../support/home.ts";
import { LONG_WORK, RESETS_AT, writeLongWork } from "./long-work.ts";
import { startUi } from "./running.ts";
import { archive, CHECKOUT, writeShowcase } from "./showcase.ts";

const withApi = (machine, work) =>
  withWorkspace(machine, "write", (workspace) => {
    const api = createApi({ workspace, indexer: { state: () => ({ revision: 0 }) } });
    api.onError((error, context) => context.json({ error: error.message }, 400));
    const get = async (path, query = {}) => (await api.request(`${path}?${new URLSearchParams(query)}`)).json();
    const post = async (path, body) => (await api.request(path, { method: "POST", body: JSON.stringify(body) })).json();
    const entry = async (id) => (await get("/sessions")).sessions.find((session) => session.id === id);
    return work({ get, post, entry, workspace });
  });

describe("the list", () => {
  test("a folder is one however agents spell it, in the menu, the filter and the search", async () => {
    const machine = tempMachine();
    const link = join(machine.home, "link");
    symlinkSync(machine.cwd, link);
    const folders = {
      gemini: "c:\\users\\dev\\shop",
      opencode: "C:/Users/dev/Shop",
      codex: "\\\\?\\C:\\Users\\dev\\Shop\\api",
      other: "C:/Users/dev/Shopping",
      real: machine.cwd,
      linked: link,
    };
    const titles = new Map();
    for (const [title, cwd] of Object.entries(folders))
      titles.set(await archive(machine, { title, cwd, events: [log.user(`A zeppelin for ${title}`)] }), title);
    await withApi(machine, async ({ get, workspace }) => {
      await sync(workspace);
      expect((await get("/sessions")).folders).toHaveLength(4);
      for (const [folder, expected] of [
        [folders.gemini, ["codex", "gemini", "opencode"]],
        [folders.opencode, ["codex", "gemini", "opencode"]],
        [link, ["linked", "real"]],
      ]) {
        const { hits } = await get("/search", { q: "zeppelin", folder });
        for (const ids of [await get("/folder", { folder }), hits.map(({ session }) => session)])
          expect(ids.map((id) => titles.get(id)).sort()).toEqual(expected);
      }
    });
  });

  test("a project's root takes in its worktrees, and a folder inside it does not", async () => {
    const machine = tempMachine();
    const git = (...args) =>
      execFileSync("git", ["-c", "user.name=a", "-c", "user.email=a@b", ...args], {
        cwd: machine.cwd,
        stdio: "pipe",
        env: { ...machine.env, PATH: process.env.PATH },
      });
    git("init");
    git("commit", "--allow-empty", "-m", "First");
    git("worktree", "add", "../hotfix");
    mkdirSync(join(machine.cwd, "api"));
    const ids = [];
    for (const folder of ["shop", "shop/api", "hotfix"])
      ids.push(await archive(machine, { title: folder, folder, events: [log.user("Go.")] }));
    await withApi(machine, async ({ get }) => {
      expect(new Set(await get("/folder", { folder: machine.cwd }))).toEqual(new Set(ids));
      expect(await get("/folder", { folder: join(machine.cwd, "api") })).toEqual([ids[1]]);
    });
  });

  test("has each session's branch, limit, machine and name, and the details its cost", async () => {
    const machine = tempMachine();
    writeLongWork(machine);
    const pulled = await archive(machine, { title: "Pulled", events: [log.user("Go.")] });
    await withApi(machine, async ({ get, post, entry, workspace }) => {
      workspace.store.archive.transaction(() => workspace.store.archive.setOrigin(pulled, { machine: "laptop" }));
      expect(await entry(pulled)).toMatchObject({ machine: "laptop", place: machine.cwd });
      expect(await entry(LONG_WORK)).toMatchObject({
        branch: "billing/cents",
        limit: { resetsAt: RESETS_AT },
        place: "~/shop",
      });
      const { cost } = await get(`/sessions/${LONG_WORK}/details`);
      expect(cost).toMatchObject({ estimate: expect.any(Number), models: [{ input: 1_000_000 }] });

      await post(`/sessions/${LONG_WORK}/name`, { name: " in  cents " });
      expect(await entry(LONG_WORK)).toMatchObject({ name: "in cents", branch: "billing/cents" });
      expect((await post(`/sessions/${pulled}/name`, { name: "In cents" })).error).toMatch(/already named/);
      await post(`/sessions/${LONG_WORK}/name`, { name: " " });
      expect(await entry(LONG_WORK)).not.toHaveProperty("name");
    });
  });
});

describe("a move", () => {
  test("into any agent can be resumed later with the command that it gave, and its edit is still an edit", async () => {
    const machine = tempMachine();
    await writeShowcase(machine);
    await withApi(machine, async ({ get, post }) => {
      const moved = [];
      for (const { name: agent } of await get("/targets")) {
        const { session, command, error } = await post(`/sessions/${CHECKOUT}/move`, {
          agent,
          cwd: ` "${machine.cwd}"\t`,
        });
        // Some agents must have run once before anything is written for them.
        if (error) continue;
        moved.push(agent);
        expect.soft((await get(`/sessions/${session}/details`)).resume, agent).toBe(command);
        const changes = (await get(`/sessions/${session}/rows`)).rows.flatMap(({ outcomes = {} }) =>
          Object.values(outcomes).flatMap(({ change }) => change?.path ?? []),
        );
        expect.soft(changes, agent).toEqual([join(machine.cwd, "src/total.ts")]);
      }
      expect(moved).toEqual(expect.arrayContaining(["claude-code", "codex", "gemini-cli", "pi"]));
    });
  });

  test("opens in the session's folder, in its new name after a rename, or in the one that was typed", async () => {
    const machine = tempMachine();
    const git = { env: { ...machine.env, PATH: process.env.PATH }, stdio: "pipe" } as const;
    const [old, renamed] = [join(machine.home, "bakery"), join(machine.home, "bakehouse")];
    execFileSync("git", ["init", old], git);
    mkdirSync(join(old, "api"));
    const { id } = claudeSession(machine, { cwd: join(old, "api") })
      .user("Fix the cart.")
      .assistant("Fixed.");
    await withApi(machine, async ({ post, entry, workspace }) => {
      const moveTo = async (request = {}) => {
        const moved = await post(`/sessions/${id}/move`, { agent: "pi", ...request });
        expect(moved.command).toContain(`cd ${moved.cwd} && pi `);
        expect(await entry(moved.session)).toMatchObject({ cwd: moved.cwd });
        return [moved.cwd, moved.warnings.filter((warning) => warning.includes("renamed"))];
      };
      await sync(workspace);
      expect(await moveTo()).toEqual([join(old, "api"), []]);
      renameSync(old, renamed);
      const notice = `${old}/api was renamed, so it opens in ${renamed}/api.`;
      expect(await moveTo({ cwd: " " })).toEqual([join(renamed, "api"), [notice]]);
      expect(await moveTo({ cwd: "~/shop" })).toEqual([machine.cwd, []]);
    });
  });

  test("of a session from elsewhere opens where the page was started, not where the session says", async () => {
    const machine = tempMachine();
    const id = await archive(machine, { title: "Theirs", cwd: tempFolder(), events: [log.user("Go.")] });
    await withApi(machine, async ({ post }) => {
      expect(await post(`/sessions/${id}/move`, { agent: "pi" })).toMatchObject({ cwd: machine.cwd });
    });
  });

  test("forks into one agent differ in the list by how they end", async () => {
    const machine = tempMachine();
    await writeShowcase(machine);
    await withApi(machine, async ({ get, post, entry, workspace }) => {
      const { rows } = await get(`/sessions/${CHECKOUT}/rows`);
      const at = rows.find(({ event }) => JSON.stringify(event).includes("The cause is")).event.id;
      const forks = [];
      for (const request of [{ at }, {}])
        forks.push((await post(`/sessions/${CHECKOUT}/move`, { agent: "codex", ...request })).session);
      await sync(workspace);
      expect([await entry(forks[0]), await entry(forks[1])]).toMatchObject([
        { ending: expect.stringMatching(/^The cause is/) },
        { ending: expect.stringMatching(/^Checkout now rounds/) },
      ]);
      expect(await entry(CHECKOUT)).not.toHaveProperty("ending");
    });
  });
});

test("rows near a step stay on the branch that was asked for, if that has the step", async () => {
  const machine = tempMachine();
  const events = [log.user("ask"), log.reply("ok"), log.user("left"), { ...log.user("live"), parent: "e1" }];
  const id = await archive(machine, { title: "Rewound", events });
  await withApi(machine, async ({ get }) => {
    const rows = (query) => get(`/sessions/${id}/rows`, query);
    expect(await rows({ leaf: "e2", near: "e0" })).toMatchObject({
      view: { leaf: "e2" },
      parting: { sharedRows: 2, liveStep: "e3" },
    });
    expect((await rows({ near: "e2" })).view).toEqual({ leaf: "e2" });
    expect(await rows({ near: "gone" })).not.toHaveProperty("isMissing");
  });
});

test("forgetting reaches the vault at once, and its command deletes the copy that remains", async () => {
  const machine = tempMachine();
  const path = await writeShowcase(machine);
  const vault = join(tempFolder(), "vault");
  expect(carryon(machine, ["vault", "add", vault, "--json"]).status).toBe(0);
  expect(carryon(machine, ["push"]).status).toBe(0);
  const objects = () =>
    readdirSync(join(vault, "sessions"), { recursive: true }).filter((name) => name.endsWith(".age"));
  const before = objects().length;
  const ui = await startUi(machine);
  onTestFinished(ui.stop);
  expect(await (await ui.post(`/sessions/${CHECKOUT}/survey`, {})).json()).toMatchObject({ hasVault: true });
  const { vaults, remaining } = await (await ui.post(`/sessions/${CHECKOUT}/forget`, {})).json();
  expect([vaults, objects().length]).toEqual([[vault], before - 1]);
  expect(remaining).toMatchObject([{ where: path, command: `carryon forget ${CHECKOUT} --source` }]);
  carryon(machine, [...remaining[0].command.split(" ").slice(1), "--yes"]);
  expect(existsSync(path)).toBe(false);
});
