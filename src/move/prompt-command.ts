// Hands a first prompt to an agent's command line, as text that no one else can read.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Startable } from "../formats/agents/common/agent.ts";
import type { StartMode } from "../formats/agents/common/permissions.ts";
import { fileError } from "../io/file-errors.ts";

/** Agents take `@path` for a file to attach, and a terminal cannot hold control characters. */
export function asPlainPrompt(text: string): string {
  const plain = text
    .toWellFormed()
    .replaceAll("\r\n", "\n")
    .replace(/[^\P{Cc}\n\t]/gu, "\ufffd");
  if (!plain.includes("@")) return plain;
  return `${plain.replaceAll("@", "＠")}\nAbove, ＠ stands for the plain at sign, so that it attaches no file.`;
}

/** Calls `run` with the command and its stdin. Any file that it needs is private, and lasts only until `run` ends. */
export async function withPromptCommand<Result>(
  { agent, prompt, start }: { agent: Startable; prompt: string; start: StartMode | undefined },
  run: (command: string[], input: string | undefined) => Promise<Result>,
): Promise<Result> {
  let folder: string | undefined;
  const fileOf = (name: string, content: string): string => {
    try {
      folder ??= mkdtempSync(join(tmpdir(), "carryon-"));
      writeFileSync(join(folder, name), content, { mode: 0o600 });
      return join(folder, name);
    } catch (error) {
      throw fileError(error, "write", folder ?? tmpdir());
    }
  };
  try {
    const settings = start?.settings ? [fileOf("settings.json", JSON.stringify(start.settings))] : [];
    const command = agent.starter.command([...(start?.flags ?? []), ...settings]);
    if (agent.starter.input === "stdin") return await run(command, prompt);
    // Other users of the machine can read a program's arguments, so the argument only names a file.
    const pointer = `Read all of the handoff in ${fileOf("handoff.md", prompt)} and carry on from it.`;
    return await run([...command, pointer], undefined);
  } finally {
    if (folder !== undefined) rmSync(folder, { recursive: true, force: true });
  }
}
