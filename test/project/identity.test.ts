import { appendFileSync, chmodSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { sync } from "../../src/archive/sync/sync.ts";
import { writeNote } from "../../src/continuity/notes.ts";
import { remoteName } from "../../src/sessions/remote-url.ts";
import { Repositories } from "../../src/sessions/repositories.ts";
import { WorkTree } from "../../src/sessions/work-tree.ts";
import { withWorkspace } from "../../src/sessions/workspace.ts";
import { briefingOn, ClaudeSession, git, tempProject, write } from "../continuity/support.ts";
import { carryon, carryonJson } from "../support/cli.ts";
import {
  at,
  clone,
  codexSession,
  commit,
  copy,
  ORIGIN,
  projectIds,
  projectWithOrigin,
  rename,
  worked,
  worktree,
  writes,
} from "./support.ts";

const synced = (machine) => withWorkspace(machine, "write", sync);
const note = (machine, text: string) =>
  withWorkspace(machine, "write", (workspace) => writeNote(workspace, machine.cwd, { kind: "constraint", text }));
const ids = (sessions) => sessions.map(({ id }) => id);
const continued = (machine, ...args: string[]) =>
  carryonJson(machine, ["continue", ...args, "--in", "codex", "--no-launch"]);

describe("a remote's name", () => {
  test.each([
    "git@github.com:Ana/Shop.git",
    "https://github.com/ana/shop",
    "https://ana:p@ss/word@github.com/ana/shop.git/",
    "ssh://git@ssh.github.com:443/ana/shop.git",
    "git://github.com/ana/shop?token=abc",
  ])("is the same for %s, with no password", (url) => expect(remoteName(url)).toBe("github.com/ana/shop"));

  test("is the same for Azure's two forms, and a path has none", () => {
    expect(remoteName("git@ssh.dev.azure.com:v3/org/web/shop")).toBe(
      remoteName("https://org@dev.azure.com/org/web/_git/shop"),
    );
    for (const path of ["/srv/shop.git", "../shop", "C:\\shop", "file:///srv/shop"])
      expect(remoteName(path)).toBeUndefined();
  });

  test("is read from a config as people save it", () => {
    const machine = tempProject();
    const config = join(machine.cwd, ".git/config");
    const added = `[remote "upstream"]\n\turl = git@example.com:bo/shop\n[Remote "origin"] ; mine\n\t# url = x:y\n\tpushurl = a:b\n\tURL="${ORIGIN}" # main\n`;
    writeFileSync(config, `\uFEFF${readFileSync(config, "utf8")}${added}`.replaceAll("\n", "\r\n"));
    expect(git(machine, "remote", "get-url", "origin")).toBe(ORIGIN);
    expect(WorkTree.at(machine.cwd)?.remote).toBe("example.com/ana/shop");
  });
});

describe.each([
  ["before any sync", async () => {}],
  ["after a sync", synced],
])("%s", (_name, prepare) => {
  test("worktrees, subfolders, links and clones are one project, and a nested repository is not", async () => {
    const shop = projectWithOrigin();
    mkdirSync(join(shop.cwd, "api"));
    symlinkSync("shop", join(shop.home, "link"));
    const folders = [
      shop,
      at(shop, "shop/api"),
      at(shop, "link"),
      worktree(shop, "fix", "fix"),
      clone(shop, at(shop, "local")),
      clone(shop, at(shop, "web"), "https://example.com/ana/shop"),
    ];
    const all = folders.map((folder) => worked(folder, "Go on.").id).sort();
    const nested = clone(shop, at(shop, "shop/vendor"), "https://example.com/bo/lib");
    const other = worked(nested, "Other.");
    await prepare(shop);
    for (const folder of folders) expect((await projectIds(folder)).sort()).toEqual(all);
    expect(await projectIds(nested)).toEqual([other.id]);
  });

  test("a template's second project and a stranger's fork get no history and no notes", async () => {
    const template = tempProject();
    const shop = clone(template, at(template, "store"), ORIGIN);
    worked(shop, "Hide the discount code.");
    await prepare(shop);
    const blog = clone(template, at(template, "blog"), "git@example.com:ana/blog.git");
    const fork = clone(shop, at(shop, "fork"), "https://example.com/stranger/shop.git");
    git(fork, "remote", "add", "upstream", ORIGIN);
    const outsiders = [template, blog, fork, copy(template, "copied")];
    for (const outsider of outsiders) expect(await projectIds(outsider)).toEqual([]);
    await note(shop, "Never log card numbers.");
    for (const outsider of outsiders) expect((await briefingOn(outsider)).isEmpty).toBe(true);
  });

  test("a renamed folder keeps its sessions, and continues in its new name", async () => {
    const shop = tempProject();
    const earlier = worked(shop, "Look around.");
    const session = writes(
      new ClaudeSession(shop).user("Add tax."),
      shop,
      "tax.js",
      "export const taxRate = 0.19;\n",
    ).says("Added.");
    await prepare(shop);
    const sibling = copy(shop, "blog");
    rmSync(join(sibling.cwd, "tax.js"));
    const storefront = rename(shop, "storefront");
    expect(await projectIds(storefront)).toEqual([session.id, earlier.id]);
    expect(await projectIds(sibling)).toEqual([]);
    expect((await briefingOn(storefront)).text).toContain("Add tax.");
    expect(carryonJson(storefront, ["why", join(storefront.cwd, "tax.js")]).actions).toMatchObject([
      { session: session.id },
    ]);

    const moved = continued(storefront);
    expect(moved).toMatchObject({ source: session.id, cwd: storefront.cwd });
    expect(readFileSync(moved.path, "utf8")).toContain(`paths under ${shop.cwd} are now under ${storefront.cwd}`);
    rmSync(join(storefront.cwd, "tax.js"));
    expect(await projectIds(storefront)).toContain(earlier.id);
  });

  test("a deleted worktree's session is known by the remote that Codex noted", async () => {
    const shop = projectWithOrigin();
    const session = codexSession(at(shop, "gone"), {
      repository_url: "https://token@example.com/ana/shop.git",
      branch: "coupons",
    });
    codexSession(at(shop, "gone-too"), { repository_url: "https://example.com/bo/shop.git" });
    await prepare(shop);
    expect(carryonJson(shop, ["list", "--here"]).sessions).toMatchObject([{ id: session.id, branch: "coupons" }]);
  });
});

test("a project that began as a clone of a template takes its sessions along to its own origin", async () => {
  const template = tempProject();
  const url = "https://example.com/kit/template";
  const [store, blog] = ["store", "blog"].map((name) => clone(template, at(template, name), url));
  const session = worked(store, "Start the store.");
  await synced(store);
  git(store, "remote", "set-url", "origin", ORIGIN);
  const renamed = rename(store, "storefront");
  expect(await projectIds(blog)).toEqual([]);
  expect(await projectIds(clone(renamed, at(store, "second"), ORIGIN))).toEqual([session.id]);
});

test("another repository at a project's old path gets nothing of it", async () => {
  const shop = tempProject();
  const session = worked(shop, "Hide the discount code.");
  await note(shop, "Never log card numbers.");
  const storefront = rename(shop, "storefront");
  copy(storefront, "shop");
  await synced(shop);
  expect((await briefingOn(shop)).isEmpty).toBe(true);
  expect((await briefingOn(storefront)).text).toContain("Never log card numbers.");
  expect(continued(at(shop, ""), session.id).cwd).toBe(storefront.cwd);
});

test("a repository with no remote keeps its sessions when it is restored from a backup, or begun again", async () => {
  const shop = tempProject();
  const session = worked(shop, "Go on.");
  await synced(shop);
  const backup = copy(shop, "backup");
  rmSync(shop.cwd, { recursive: true });
  rename(backup, "shop");
  expect(await projectIds(shop)).toEqual([session.id]);

  const blog = tempProject();
  const other = worked(blog, "Go on.");
  await synced(blog);
  rmSync(join(blog.cwd, ".git"), { recursive: true });
  git(blog, "init", "--quiet");
  expect(await projectIds(blog)).toEqual([other.id]);
});

test("worktrees share their notes, while checkpoints and the approval of checks stay with the folder", async () => {
  const shop = tempProject();
  write(shop, ".carryon.json", '{"checks": ["echo checked"]}');
  commit(shop);
  worked(shop, "Fix the cart.");
  const fix = worktree(shop, "fix", "fix");
  worked(fix, "Fix the tax.");
  await note(shop, "Never log card numbers.");
  await note(fix, "Keep the old API.");
  expect(carryonJson(shop, ["checkpoint", "--approve"]).checks).toHaveLength(1);
  for (const folder of [shop, fix])
    expect((await briefingOn(folder)).text).toMatch(/card numbers[^]*old API|old API[^]*card numbers/);
  expect((await briefingOn(fix)).handoff.checks).toEqual([]);
  expect(carryonJson(fix, ["checkpoint"])).toMatchObject({ checks: [], unapproved: ["echo checked"] });
});

test("the plain command prefers this worktree's own work, and says so when it takes another's", async () => {
  const shop = tempProject();
  const [fix, fresh] = [worktree(shop, "fix", "fix"), worktree(shop, "fresh", "fresh")];
  const own = worked(shop, "Fix the cart.");
  const later = worked(fix, "Fix the tax.");
  await note(fresh, "A note alone is no work to continue.");
  expect((await briefingOn(shop)).text).not.toContain("Fix the tax.");
  expect((await briefingOn(fresh)).text).toContain(
    `This work was done in another work tree, in "${fix.cwd}" on branch "fix".`,
  );

  expect(continued(shop, "--dry-run")).toMatchObject({ source: own.id, cwd: shop.cwd });
  const taken = continued(fresh);
  expect(taken).toMatchObject({ source: later.id, cwd: fresh.cwd });
  expect(taken.warnings.join()).toContain(`this is the work of ${fix.cwd}, on branch fix`);
  expect(continued(fix, "--dry-run")).toMatchObject({ source: later.id, cwd: fix.cwd });
  expect(continued(fresh, own.id, "--dry-run").cwd).toBe(shop.cwd);
});

test("list, search and why cover the project and filter by branch, and list starts no git", async () => {
  const shop = tempProject();
  const onMain = writes(new ClaudeSession(shop).user("Round the total."), shop, "cart.js", "total = 2\n");
  git(shop, "switch", "--quiet", "--create", "later");
  const fix = worktree(shop, "fix", "fix/tax");
  const onFix = writes(new ClaudeSession(fix).user("Round the tax."), fix, "cart.js", "total = 3\n");
  const blog = copy(shop, "blog");
  writes(new ClaudeSession(blog).user("Round the corners."), blog, "cart.js", "total = 4\n");
  write(shop, "../bin/git", `#!/bin/sh\necho >> ${shop.home}/started\n`);
  chmodSync(join(shop.home, "bin/git"), 0o755);
  appendFileSync(join(shop.home, "started"), "");
  const watched = { ...fix, env: { ...fix.env, PATH: `${shop.home}/bin:${fix.env.PATH}` } };

  const listed = [
    { id: onFix.id, branch: "fix/tax" },
    { id: onMain.id, branch: "main" },
  ];
  expect(carryonJson(watched, ["list", "--here"]).sessions).toMatchObject(listed);
  const found = (...flags: string[]) =>
    carryonJson(fix, ["search", "round", ...flags])
      .hits.map(({ session }) => session)
      .sort();
  expect(found("--here")).toEqual([onFix.id, onMain.id].sort());
  expect(found("--branch", "fix/tax")).toEqual([onFix.id]);
  expect(ids(carryonJson(watched, ["list", "--here", "--branch", "main"]).sessions)).toEqual([onMain.id]);
  expect(carryon(watched, ["list"]).stdout).toMatch(/BRANCH[^]*fix\/tax +Round the tax/);
  expect(readFileSync(join(shop.home, "started"), "utf8")).toBe("");
  expect(carryonJson(fix, ["why", "cart.js"]).actions).toMatchObject([{ session: onFix.id }, { session: onMain.id }]);

  git(shop, "worktree", "remove", "--force", fix.cwd);
  expect(carryonJson(shop, ["list", "--here"]).sessions).toMatchObject(listed);
});

test("a sync records a new repository, remote or commit, though no session changed", async () => {
  const shop = tempProject();
  rmSync(join(shop.cwd, ".git"), { recursive: true });
  const sessions = ids([worked(shop, "Go on."), worked(shop, "And again.")]);
  await synced(shop);
  const recordedByIdleSync = () =>
    withWorkspace(shop, "write", async (workspace) => {
      expect(await sync(workspace)).toMatchObject({ unchanged: 2 });
      const repositories = await Repositories.open(workspace);
      return sessions.map((id) => repositories.recorded(id));
    });
  expect(await recordedByIdleSync()).toEqual([undefined, undefined]);
  git(shop, "init", "--quiet");
  expect(await recordedByIdleSync()).toMatchObject([{ root: shop.cwd }, { root: shop.cwd }]);
  git(shop, "remote", "add", "origin", ORIGIN);
  const remote = "example.com/ana/shop";
  expect(await recordedByIdleSync()).toMatchObject([{ remote }, { remote }]);

  // As a sync leaves it that was killed after it had saved a later turn.
  const head = commit(shop);
  const updatedAt = new Date(Date.now() + 3_600_000).toISOString();
  await withWorkspace(shop, "write", async ({ store }) => store.archive.updateListing(sessions[0], { updatedAt }));
  expect((await recordedByIdleSync()).map((recorded) => recorded.commit)).toEqual([head, undefined]);
});

test("a session records its repository once, without a password, and the archive still verifies", async () => {
  const shop = projectWithOrigin("https://ana:hunter2hunter2@example.com/ana/shop.git");
  const { id } = worked(shop, "Go on.");
  await synced(shop);
  await synced(shop);
  const { events } = carryonJson(shop, ["show", id]);
  const commitId = git(shop, "rev-parse", "HEAD");
  expect(events.filter(({ type }) => type === "repository")).toMatchObject([
    { root: shop.cwd, remote: "example.com/ana/shop", branch: "main", commit: commitId },
  ]);
  expect(JSON.stringify(events)).not.toContain("hunter2");
  expect(carryonJson(shop, ["verify"]).ok).toBe(true);
});
