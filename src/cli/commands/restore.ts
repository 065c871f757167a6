import { type RestoreOptions, restoreInFolder } from "../../archive/restore/restore-in-folder.ts";
import { pathNamedBy, resolveSession } from "../../sessions/resolve.ts";
import { withWorkspace } from "../../sessions/workspace.ts";
import type { CommandInput } from "../define.ts";
import { withSession } from "../open-session.ts";
import { tilde } from "../present/format.ts";
import { resumeLine } from "../present/move.ts";
import { paint, print, printJson, terminalSafe, warn } from "../terminal.ts";

export async function run({ args: [reference = ""], options, machine }: CommandInput<RestoreOptions>): Promise<void> {
  // A copy for another folder is recorded in the archive.
  const access = options.cwd === undefined ? "read" : "write";
  // A bundle brings its own sources. An id needs no reading, and so works though no reader does.
  const path = await withWorkspace(machine, "read", (workspace) => pathNamedBy(workspace, reference));
  const restored = await (path === undefined
    ? withWorkspace(machine, access, async (workspace) =>
        restoreInFolder(workspace, (await resolveSession(workspace, reference)).id, options),
      )
    : withSession(machine, access, reference, (holder, { info }) => restoreInFolder(holder, info.id, options)));
  const { paths, command, cwd = machine.cwd, altered, versions, isCopy, warnings = [] } = restored;
  if (altered) warn("A forgotten string stands as stars in these files.");
  for (const warning of warnings) warn(warning);
  if (!command) warn(`Its folder, ${cwd}, does not exist here. To resume it, restore it again with --cwd DIR.`);
  if (options.json) return printJson(restored);
  const done = isCopy ? "A copy for that folder is in place:" : "The session is in place:";
  print(
    paths.length === 0 ? "Its agent already has it, unchanged." : done,
    ...paths.map((path) => `  ${terminalSafe(tilde(path, machine))}`),
  );
  if (command) print(`Resume it with: ${paint("cyan", resumeLine({ cwd, command }, machine))}`);
  if (versions > 1 && options.sourceVersion === undefined) {
    print(
      paint("dim", `Its files were rewritten along the way. --source-version takes 1 (the oldest) to ${versions}.`),
    );
  }
}
