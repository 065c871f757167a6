import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { startProgram } from "../../src/cli/launch.ts";
import { directCommand } from "../../src/io/programs.ts";
import { typedCommand } from "../../src/io/typed-command.ts";
import { tempFolder, tempMachine } from "../support/home.ts";

const WINDOWS = { platform: "win32", env: {} } as const;
const RESUME = ["claude", "--resume", "3f2a"];

test.each([
  ["D:\\Work\\Café & Co", 'pushd "D:\\Work\\Café & Co"\nclaude --resume 3f2a'],
  ["\\\\nas\\O'Neil", 'pushd "\\\\nas\\O\'Neil"\nclaude --resume 3f2a'],
  ["D:\\", 'pushd "D:\\"\nclaude --resume 3f2a'],
  ["C:\\$(calc)'s", "Set-Location -LiteralPath 'C:\\$(calc)''s'; if ($?) { claude --resume 3f2a }"],
  ["C:\\app\\[id]", "Set-Location -LiteralPath 'C:\\app\\[id]'; if ($?) { claude --resume 3f2a }"],
])("on Windows, %s is entered as cmd and PowerShell 5.1 both allow, or else as PowerShell does", (folder, typed) => {
  expect(typedCommand(RESUME, WINDOWS, folder)).toBe(typed);
});

test("on Windows, text stays text", () => {
  expect(typedCommand(["pi", "a & b", "@file", "a,b"], WINDOWS)).toBe('pi "a & b" "@file" "a,b"');
  expect(typedCommand(["pi", "$HOME’s"], WINDOWS)).toBe("& 'pi' '$HOME’’s'");
  const gitBash = { ...WINDOWS, env: { MSYSTEM: "MINGW64", SHELL: "/usr/bin/bash" } };
  expect(typedCommand(RESUME, gitBash, "C:\\My Shop")).toBe("cd 'C:\\My Shop' && claude --resume 3f2a");
});

test("a POSIX shell enters the folder and gets each word back", () => {
  const folder = join(tempFolder(), "Café $(x) 'Shop'");
  mkdirSync(folder);
  const [words] = fc.sample(fc.array(fc.string(), { minLength: 200, maxLength: 200 }), { seed: 1, numRuns: 1 });
  const line = typedCommand(["printf", "%s\\n", ...words], { platform: "darwin", env: {} }, folder);
  expect(execFileSync("sh", ["-c", `${line} && pwd`], { encoding: "utf8" })).toBe([...words, folder, ""].join("\n"));
});

test("npm's batch file gives way to what it would start, and any other batch file stays", () => {
  const folder = tempFolder();
  const direct = (text: string) => {
    writeFileSync(join(folder, "agent.cmd"), `@ECHO off\r\n${text}\r\n`);
    return directCommand(join(folder, "agent.cmd"), { env: {} }).map((word) => word.replace(`${folder}/`, ""));
  };
  const script = (program, flags) => `SET "_prog=${program}"\r\nendLocal & "%_prog%" ${flags} "%dp0%\\lib\\a b.js" %*`;
  expect(direct(script("node", ""))).toEqual(["agent.cmd"]);
  writeFileSync(join(folder, "node.exe"), "");
  expect(direct(script("node", ""))).toEqual(["node.exe", "lib/a b.js"]);
  expect(direct(script("node", "--no-warnings"))).toEqual(["node.exe", "--no-warnings", "lib/a b.js"]);
  expect(direct('"%dp0%\\lib\\agent.exe"   %*')).toEqual(["lib/agent.exe"]);
  for (const text of [script("bun", ""), `@SET A=1\r\n${script("node", "")}`, "python agent.py %*"])
    expect(direct(text)).toEqual(["agent.cmd"]);
});

test.each(["two\nlines", 'say "a & b"'])("a batch file is not given %j, which cmd would cut or run", async (prompt) => {
  const machine = { ...tempMachine(), platform: "win32" };
  const program = join(machine.cwd, "agent.cmd");
  writeFileSync(program, "python agent.py %*");
  await expect(startProgram([program, prompt], machine.cwd, machine, "ignore")).rejects.toMatchObject({
    code: "launch_failed",
    message: expect.stringContaining("is a batch file"),
  });
});
