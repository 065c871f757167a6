// Every way to resume a session where it is must start its agent as a move would.
import { appendFileSync, rmSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { restore } from "../../src/archive/restore/restore.ts";
import { openSession } from "../../src/cli/open-session.ts";
import { requireTarget } from "../../src/formats/agents/registry.ts";
import { sessionIdFor } from "../../src/log/ids.ts";
import { executeMove } from "../../src/move/execute.ts";
import { resumeInPlace } from "../../src/move/resume.ts";
import { nextLeg } from "../../src/relay/legs.ts";
import { inArchive, synced } from "../archive/support.ts";
import { carryonJson } from "../support/cli.ts";
import { tempMachine } from "../support/home.ts";
import { answer, claudeSession, plan, TARGETS } from "./support.ts";

const claude = requireTarget("claude-code");
const LEG = { launch: { flags: [] }, isUnattended: false };

function sessionIn(permissionMode: string | undefined) {
  const machine = tempMachine();
  const { id, path } = claudeSession(machine, [["user", "Fix the cart."], answer("Fixed.")]);
  appendFileSync(path, `${JSON.stringify({ type: "permission-mode", permissionMode, sessionId: id })}\n`);
  return { machine, id, path };
}

/** Those of `continue` and the page, of the relay, and of `restore` once the agent has lost the session. */
async function commandsFor(machine, name: string, nativeId: string) {
  const agent = requireTarget(name);
  await synced(machine);
  return inArchive(machine, async (workspace) => {
    const session = await openSession(workspace, nativeId);
    const commands = [resumeInPlace(machine, session), await nextLeg(workspace, session, agent, LEG)];
    rmSync(agent.root(machine), { recursive: true });
    return [...commands, await restore(workspace, session.info.id)].map(({ command }) => command);
  });
}

test.each(TARGETS.flatMap((target) => ["plan", "default"].map((mode) => [target, mode])))(
  "a session that came to %s in %s mode is resumed and restored with the move's command",
  async (target, mode) => {
    const { machine, id } = sessionIn(mode);
    const planned = await plan(machine, id, target);
    const moved = await inArchive(machine, (workspace) => executeMove(workspace, planned));
    expect(await commandsFor(machine, target, moved.id)).toEqual(Array(3).fill(moved.command));
  },
);

test.each([
  ["acceptEdits", ["--permission-mode", "acceptEdits"]],
  ["bypassPermissions", []],
  // Claude Code would now start it in auto mode.
  [undefined, ["--permission-mode", "default"]],
])("a session of Claude Code whose mode is %s is resumed and restored with %j", async (mode, flags) => {
  const { machine, id } = sessionIn(mode);
  expect(await commandsFor(machine, claude.name, id)).toEqual(Array(3).fill(["claude", "--resume", id, ...flags]));
});

test.each([
  ["plan", "plan"],
  ["bypassPermissions", "default"],
])("an imported session in %s mode is restored in %s mode", (recorded, mode) => {
  const { machine: first, id, path } = sessionIn(recorded);
  const second = tempMachine();
  carryonJson(second, ["import", path]);
  const { command } = carryonJson(second, ["restore", id, "--cwd", first.cwd]);
  expect(command).toEqual(["claude", "--resume", id, "--permission-mode", mode]);
});

test("a session that cannot be read is restored, and asks", async () => {
  const { machine, id, path } = sessionIn("acceptEdits");
  await synced(machine);
  rmSync(path);
  const read = vi.spyOn(claude, "read").mockImplementation(() => JSON.parse("{"));
  onTestFinished(() => read.mockRestore());
  const restored = await inArchive(machine, (workspace) => restore(workspace, sessionIdFor(claude.name, id)));
  expect(restored).toMatchObject({
    paths: [path],
    command: ["claude", "--resume", id, "--permission-mode", "default"],
  });
});

test("the relay moves a file from elsewhere, which its agent does not have and which chooses no folder", async () => {
  const { id, path } = sessionIn("default");
  const machine = tempMachine();
  const leg = await inArchive(machine, async (workspace) =>
    nextLeg(workspace, await openSession(workspace, path), claude, LEG),
  );
  expect(leg.cwd).toBe(machine.cwd);
  expect(claude.find(machine)).toMatchObject([{ nativeId: leg.nativeId }]);
  expect(leg.nativeId).not.toBe(id);
});
