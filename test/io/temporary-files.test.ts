import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, renameSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import { temporary, temporaryIn, trackTemporaryFilesIn } from "../../src/io/temporary-files.ts";
import { dataFolder } from "../../src/sessions/workspace.ts";
import { carryon } from "../support/cli.ts";
import { tempFolder, tempMachine } from "../support/home.ts";

/** Runs a script that is killed where it calls `kill()`. */
function killed(notes: string, script: string) {
  const contents = `
    import { trackTemporaryFilesIn } from "./src/io/temporary-files.ts";
    import { writeAtomically } from "./src/io/write-files.ts";
    import { withProjectLock } from "./src/continuity/files/project-file.ts";
    import { replaceFiles } from "./src/move/changes/replace-files.ts";
    const kill = () => process.kill(process.pid, "SIGKILL");
    trackTemporaryFilesIn(${JSON.stringify(notes)});
    ${script}`;
  const built = buildSync({ stdin: { contents, resolveDir: "." }, bundle: true, platform: "node", write: false });
  return (cwd: string) =>
    expect(spawnSync(process.execPath, { cwd, input: built.outputFiles[0].text, env: {} }).signal).toBe("SIGKILL");
}

const age = (path: string, seconds: number) => utimesSync(path, new Date(), new Date(Date.now() - seconds * 1000));

test("what a kill leaves in a project is removed by the next command, whatever that is", () => {
  const machine = tempMachine();
  const halfWritten = `writeAtomically("session.jsonl", (function* () { yield "half"; kill(); })())`;
  killed(
    dataFolder(machine),
    `withProjectLock(".", () => replaceFiles(".", [], [], () => ${halfWritten}))`,
  )(machine.cwd);
  expect(readdirSync(machine.cwd)).toHaveLength(3);

  expect(carryon(machine, ["list"]).status).toBe(0);
  // A lock that is new may be another command's by now.
  expect(readdirSync(machine.cwd)).toEqual([".carryon.lock"]);
  age(join(machine.cwd, ".carryon.lock"), 60);
  carryon(machine, ["list"]);
  expect([readdirSync(machine.cwd), readdirSync(dataFolder(machine))]).toEqual([[], []]);
});

test("a running command's file stays, and so for a day does that of another machine", () => {
  const notes = tempFolder();
  trackTemporaryFilesIn(notes);
  const { path } = temporaryIn(tempFolder());
  writeFileSync(path, "half");
  trackTemporaryFilesIn(notes);
  const foreign = join(notes, ".temporary-000000000000-4194303-000000000000");
  renameSync(join(notes, readdirSync(notes)[0]), foreign);
  trackTemporaryFilesIn(notes);
  expect(existsSync(path)).toBe(true);

  age(foreign, 25 * 3600);
  trackTemporaryFilesIn(notes);
  expect([existsSync(path), readdirSync(notes)]).toEqual([false, []]);
});

test("a note that names a user's file, or is torn, removes only itself", () => {
  const [notes, path] = [tempFolder(), join(tempFolder(), "thesis.tex")];
  writeFileSync(path, "years of work");
  trackTemporaryFilesIn(notes);
  temporary(path);
  const [named, torn] = [1, 2].map((pid) => join(notes, `.temporary-000000000000-${pid}-000000000000`));
  renameSync(join(notes, readdirSync(notes)[0]), named);
  writeFileSync(torn, '{"path":"/');
  for (const note of [named, torn]) age(note, 25 * 3600);
  trackTemporaryFilesIn(notes);
  expect([existsSync(path), readdirSync(notes)]).toEqual([true, []]);
});
