// Gemini CLI sends an opening message while it is still loading a resumed history, and so without it. It does await a
// BeforeAgent hook first. An extension is the only way to give it one that changes none of the user's files.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Machine } from "../../../io/machine.ts";
import { entriesOf } from "../../../io/read-files.ts";
import { isRunning } from "../../../io/temporary-files.ts";
import { writeAll } from "../../../io/write-files.ts";
import { asArray } from "../../../log/json.ts";
import type { FoundSession } from "../common/agent.ts";
import { commandLine } from "../common/hooks.ts";
import { layeredSettings, root } from "./settings.ts";

const PREFIX = "carryon-wait-";

/** What would keep the hook from running. */
export function obstacleToHook(machine: Machine, flags: string[]): string | undefined {
  const any = layeredSettings(machine);
  const hasFlag = (pattern: RegExp): boolean => flags.some((flag) => pattern.test(flag));
  if (any("hooksConfig", "enabled").includes(false)) return "its hooks are turned off";
  const isRestricted =
    any("admin", "extensions", "enabled").includes(false) ||
    any("security", "allowedExtensions").some((list) => asArray(list).length > 0);
  if (isRestricted || hasFlag(/^(-e|--extensions)(=|$)/)) return "its extensions are restricted";
  const isSandboxed = !/^(0|false|)$/i.test(machine.env.GEMINI_SANDBOX ?? "") || any("tools", "sandbox").some(Boolean);
  return isSandboxed || hasFlag(/^(-s|--sandbox)(=|$)/) ? "it runs in a sandbox" : undefined;
}

/** The hook does nothing in any other session, so one that a killed Carryon left behind does no harm until it is swept. */
export function holdPrompt({ nativeId, path }: Pick<FoundSession, "nativeId" | "path">, machine: Machine): () => void {
  const extensions = join(root(machine), "extensions");
  const remove = (name: string): void => rmSync(join(extensions, name), { recursive: true, force: true });
  for (const { name } of entriesOf(extensions)) {
    const pid = Number(new RegExp(`^${PREFIX}([1-9]\\d*)$`).exec(name)?.[1]);
    if (pid && (pid === process.pid || !isRunning(pid))) remove(name);
  }
  const name = PREFIX + process.pid;
  // The build puts it beside the bundle.
  const args = [fileURLToPath(new URL("gemini-wait.mjs", import.meta.url)), nativeId, path];
  const command = commandLine({ program: process.execPath, args, env: {}, platform: machine.platform });
  const hooks = { BeforeAgent: [{ hooks: [{ name: "carryon-wait", type: "command", command, timeout: 60_000 }] }] };
  writeAll([
    [join(extensions, name, "hooks", "hooks.json"), JSON.stringify({ hooks })],
    [join(extensions, name, "gemini-extension.json"), JSON.stringify({ name, version: "1.0.0" })],
  ]);
  return () => remove(name);
}
