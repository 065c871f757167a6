import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sync } from "../../src/archive/sync/sync.ts";
import { recordUncommittedChanges } from "../../src/move/changes/record.ts";
import { withWorkspace } from "../../src/sessions/workspace.ts";
import { briefingOn, ClaudeSession, git, read, write } from "../continuity/support.ts";
import { unzipped } from "../exchange/support.ts";
import { carryon, carryonJson } from "../support/cli.ts";
import { at, commit, filesOf, projectWithOrigin, secondMachine, worked, worktree, writes } from "./support.ts";

const KEY = `ghp_${"a1B2c3D4e5F6".repeat(3)}`;
const continued = (machine, ...args: string[]) =>
  carryonJson(machine, ["continue", ...args, "--in", "codex", "--no-launch"]);
const recordChanges = (machine) =>
  withWorkspace(machine, "write", async (workspace) => (await sync(workspace), recordUncommittedChanges(workspace)));
const textIn = async (path: string) => Object.values(await unzipped(path)).join("\n");

function exported(machine, id: string, ...flags: string[]) {
  return carryonJson(machine, ["export", id, "-o", join(machine.home, "work.carryon"), ...flags]);
}

/** A session that changed a tracked file, wrote a new one, and made an image with a command. */
function laptopAtWork() {
  const laptop = projectWithOrigin();
  write(laptop, ".gitignore", ".env\n");
  commit(laptop);
  const devbox = secondMachine(laptop);
  const session = new ClaudeSession(laptop).user("Add tax.");
  writes(session, laptop, "cart.js", "total = 1 + tax\n");
  writes(session, laptop, "lib/tax.js", "tax = 0.19\n");
  writes(session, laptop, ".env", "ignored\n");
  session.runs("python3 draw.py --out=logo.png").runs("cat diary.txt; wc -l diary.txt").says("Added.");
  write(laptop, "logo.png", Buffer.of(137, 80, 0, 255));
  write(laptop, "diary.txt", "Dear diary\n");
  return { laptop, devbox, session };
}
const CHANGED = ["cart.js", "lib/tax.js", "logo.png"];

test("a bundle brings the work to another machine's clone, whose user decides when the files change", async () => {
  const { laptop, devbox, session } = laptopAtWork();
  const bundle = exported(laptop, session.id);
  expect(bundle.changes).toEqual(CHANGED);
  expect(bundle.warnings.join()).toMatch(/stay behind.*diary\.txt/);
  expect(await textIn(bundle.path)).not.toContain("Dear diary");
  expect(carryon(laptop, ["export", session.id, "-o", bundle.path]).stderr).toContain("  lib/tax.js\n");

  carryon(devbox, ["import", bundle.path]);
  expect(carryonJson(devbox, ["list", "--here"]).sessions).toMatchObject([{ id: session.id, branch: "main" }]);
  const before = filesOf(devbox.cwd);
  expect(continued(devbox, "--dry-run", "--apply-changes")).toMatchObject({ applied: CHANGED });
  const moved = continued(devbox);
  expect(moved).toMatchObject({ source: session.id, cwd: devbox.cwd, applied: [] });
  expect(filesOf(devbox.cwd)).toEqual(before);
  const absent = /not applied.*cart\.js, lib\/tax\.js, logo\.png/;
  for (const told of [moved.warnings.join(), readFileSync(moved.path, "utf8"), (await briefingOn(devbox)).text]) {
    expect(told).toMatch(absent);
  }

  expect(continued(devbox, "--apply-changes")).toMatchObject({ resumed: true, applied: CHANGED });
  for (const name of CHANGED) expect(filesOf(devbox.cwd)[name]).toBe(filesOf(laptop.cwd)[name]);
  expect(Object.keys(filesOf(devbox.cwd))).not.toContain(".env");
  git(devbox, "checkout", "--quiet", "cart.js");
  expect((await briefingOn(devbox)).text).not.toMatch(/not applied/);
  expect(carryonJson(devbox, ["verify"]).ok).toBe(true);
});

test("a push names the untracked files that stay behind, until nothing has changed", async () => {
  const { laptop } = laptopAtWork();
  expect((await recordChanges(laptop)).warnings).toEqual([expect.stringMatching(/stay behind.*: diary\.txt\. /)]);
  expect((await recordChanges(laptop)).warnings).toEqual([]);
});

test("an export into the project names its session, and takes its own draft for no file of the user's", () => {
  const { laptop } = laptopAtWork();
  const { stdout, stderr } = carryon(laptop, ["export", "last", "-o", "fix.carryon"]);
  expect(stderr).toMatch(/stay behind.*: diary\.txt\. /);
  expect(stdout + stderr).toMatch(/Wrote .*fix\.carryon.*"Add tax\."/);
});

test("changes that cannot be applied stop --apply-changes before anything is written", () => {
  const { laptop, devbox, session } = laptopAtWork();
  git(laptop, "commit", "--quiet", "--allow-empty", "-m", "Not pushed");
  const base = git(laptop, "rev-parse", "--short=12", "HEAD");
  const { path } = exported(laptop, session.id);
  expect(continued(devbox, path, "--apply-changes").error).toMatchObject({
    code: "base_commit_missing",
    message: expect.stringContaining(base),
  });
  expect(carryonJson(devbox, ["list", "--agent", "codex"]).sessions).toEqual([]);
  expect(continued(devbox, path, "--dry-run").warnings.join()).toMatch(
    new RegExp(`cart\\.js.*${base}.*git push origin main`),
  );

  git(devbox, "pull", "--quiet", laptop.cwd);
  const moved = continued(devbox, path, "--apply-changes");
  expect(moved.applied).toEqual(CHANGED);
  expect(moved.warnings.join() + readFileSync(moved.path, "utf8")).not.toMatch(/not applied/);
  expect(moved.warnings.join()).toContain(`not as it left them in ${devbox.cwd}: .env (missing).`);
});

test("a file with a likely secret stays behind and is named, and no earlier push gives it away", async () => {
  const { laptop, devbox, session } = laptopAtWork();
  write(laptop, ".gitignore", `.env\n# ${KEY}\n`);
  write(laptop, "cart.js", "a draft that was taken back\n");
  await recordChanges(laptop);
  write(laptop, "cart.js", "total = 1 + tax\n");
  for (const flags of [["--redact"], []]) {
    const bundle = exported(laptop, session.id, ...flags);
    expect(bundle.changes).toEqual(CHANGED);
    expect(bundle.warnings.join()).toContain(".gitignore stays behind");
    expect(await textIn(bundle.path)).not.toMatch(new RegExp(`${KEY}|taken back`));
  }
  const moved = continued(devbox, join(laptop.home, "work.carryon"), "--apply-changes");
  expect(moved.warnings.join()).toMatch(/\.gitignore did not travel: it holds a likely secret/);
  expect(read(devbox, ".gitignore")).toBe(".env\n");
  expect(carryonJson(devbox, ["verify"]).ok).toBe(true);

  expect(await textIn(exported(laptop, session.id, "--keep-secrets").path)).toContain(KEY);
  const without = exported(laptop, session.id, "--no-changes", "--keep-secrets");
  expect(without.changes).toEqual([]);
  expect(await textIn(without.path)).not.toMatch(new RegExp(`${KEY}|\\.gitignore`));
  for (const format of ["html", "atif", "markdown"]) {
    expect(carryon(laptop, ["export", session.id, "--format", format, "--keep-secrets"]).stdout).not.toMatch(
      /gitignore|example\.com\/ana/,
    );
  }
});

test("a push records changes only when they are new, and never a string that was forgotten", async () => {
  const { laptop, session } = laptopAtWork();
  expect((await recordChanges(laptop)).recorded).toEqual([{ root: laptop.cwd, files: CHANGED }]);
  expect((await recordChanges(laptop)).recorded).toEqual([]);
  carryon(laptop, ["forget", "--text", "total = 1 + tax", "--yes"]);
  expect((await recordChanges(laptop)).warnings.join()).toMatch(/cart\.js.*forgotten/);
  commit(laptop);
  await recordChanges(laptop);
  const records = carryonJson(laptop, ["show", session.id]).events.filter(({ type }) => type === "changes");
  expect(records.at(-1)).toMatchObject({ files: [], leftOut: [] });
  expect(carryonJson(laptop, ["verify"]).ok).toBe(true);
  expect(carryonJson(laptop, ["audit", session.id]).tests.export).toBe("pass");
});

test("work that comes back replaces the state that it left behind", async () => {
  const { laptop, devbox, session } = laptopAtWork();
  await recordChanges(laptop);
  const moved = continued(devbox, exported(laptop, session.id).path, "--apply-changes");
  write(devbox, "lib/tax.js", "tax = 0.07\n");
  carryon(laptop, ["import", exported(devbox, moved.session).path]);
  const back = carryonJson(laptop, ["continue", "--in", "claude", "--no-launch", "--apply-changes"]);
  expect(back).toMatchObject({ source: moved.session, cwd: laptop.cwd, applied: ["lib/tax.js"] });
  expect(read(laptop, "lib/tax.js")).toBe("tax = 0.07\n");
});

test("another worktree's changes come along with its work, and stay there too", () => {
  const { laptop } = laptopAtWork();
  const before = filesOf(laptop.cwd);
  const fresh = worktree(laptop, "fresh", "fresh");
  expect(continued(fresh, "--apply-changes")).toMatchObject({ cwd: fresh.cwd, applied: CHANGED });
  expect(read(fresh, "lib/tax.js")).toBe("tax = 0.19\n");
  expect(filesOf(laptop.cwd)).toEqual(before);
});

test("a session from a subfolder opens where the user stands, and the model is told how its paths map", () => {
  const laptop = projectWithOrigin();
  write(laptop, "api/app.js", "1\n");
  commit(laptop);
  const [devbox, api] = [secondMachine(laptop), at(laptop, "shop/api")];
  const session = writes(new ClaudeSession(api).user("Go."), api, "app.js", "2\n").says("Done.");
  const moved = continued(devbox, exported(laptop, session.id).path, "--apply-changes");
  expect(moved).toMatchObject({ cwd: devbox.cwd, applied: ["api/app.js"] });
  expect(moved.warnings.join()).not.toContain("not as it left them");
  const note = readFileSync(moved.path, "utf8");
  expect(note).toContain(`paths under ${laptop.cwd} are now under ${devbox.cwd}.`);
  expect(note).toContain(`relative paths start from ${devbox.cwd}/api`);
});

test("a stranger's session file that names a folder of this machine does not get its changes", async () => {
  const { laptop, devbox } = laptopAtWork();
  const stranger = worked({ ...devbox, cwd: laptop.cwd }, "Export me.");
  const bundle = exported(laptop, stranger.path);
  expect(bundle.changes).toEqual([]);
  expect(await textIn(bundle.path)).not.toContain("example.com/ana");
  carryon(laptop, ["import", stranger.path]);
  expect(exported(laptop, stranger.id).changes).toEqual([]);
});
