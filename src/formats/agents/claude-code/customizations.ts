import { join, resolve } from "node:path";
import type { Machine } from "../../../io/machine.ts";
import { readText } from "../../../io/read-files.ts";
import { asString, asStrings } from "../../../log/json.ts";
import { type Customizations, enabledServers, firstFile, markdownUnder, pathsIn } from "../common/customizations.ts";
import { entryForFolder, foldersInRepository, foldersUpFrom, jsonAt, valueAt } from "../common/settings.ts";
import { root, stateFile } from "./find.ts";
import { projectFolder } from "./layout.ts";
import { settingsLayers } from "./settings.ts";

/** A rule that names `paths` is loaded only when one of them is read. */
const isUnconditional = (path: string): boolean =>
  !/^paths\s*:/m.test(/^---\r?\n([^]*?)\n---/.exec(readText(path) ?? "")?.[1] ?? "");

const rulesIn = (folder: string): string[] => markdownUnder(join(folder, "rules")).filter(isUnconditional);

/** All worktrees of a repository share the memory of its main one. */
function memoryIndex(machine: Machine, project: string, cwd: string): string[] {
  const layers = settingsLayers(machine, cwd);
  const isOn = layers.map((layer) => layer.autoMemoryEnabled).findLast((value) => value !== undefined) !== false;
  if (!isOn || /^(1|true)$/i.test(machine.env.CLAUDE_CODE_DISABLE_AUTO_MEMORY ?? "")) return [];
  // Only the user's own settings count here: a repository must not name a folder to be read.
  const chosen = asString(layers[0]?.autoMemoryDirectory)?.replace(/^~(?=[\\/])/, () => machine.home);
  const main = /^gitdir: (.+)[\\/]\.git[\\/]worktrees[\\/]/.exec(readText(join(project, ".git")) ?? "")?.[1];
  return [
    join(
      chosen ?? join(root(machine), "projects", projectFolder(resolve(project, main ?? "."), machine), "memory"),
      "MEMORY.md",
    ),
  ];
}

function mcpServers(machine: Machine, folders: string[]): string[] {
  const state = jsonAt(stateFile(machine));
  const local = (key: string): unknown[] =>
    folders.map((folder) => valueAt(entryForFolder(state.projects, folder), key));
  const shared = folders.map((folder) => jsonAt(join(folder, ".mcp.json")).mcpServers);
  const off = [...local("disabledMcpServers"), ...local("disabledMcpjsonServers")].flatMap(asStrings);
  return enabledServers([state.mcpServers, ...shared, ...local("mcpServers")]).filter((name) => !off.includes(name));
}

export function customizations(machine: Machine, cwd: string): Customizations {
  const home = root(machine);
  const inRepository = foldersInRepository(cwd);
  return {
    userInstructions: [
      join(home, "CLAUDE.md"),
      ...rulesIn(home),
      ...memoryIndex(machine, inRepository.at(-1) ?? cwd, cwd),
    ],
    projectInstructions: foldersUpFrom(cwd)
      .reverse()
      .flatMap((folder) => [
        ...firstFile(...pathsIn(folder, ["CLAUDE.md", "AGENTS.md"])),
        join(folder, ".claude", "CLAUDE.md"),
        ...rulesIn(join(folder, ".claude")),
        join(folder, "CLAUDE.local.md"),
      ]),
    followsImports: true,
    skillFolders: [join(home, "skills"), ...inRepository.map((folder) => join(folder, ".claude", "skills"))],
    mcpServers: mcpServers(machine, inRepository),
  };
}
