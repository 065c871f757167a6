import { basename, dirname, join, resolve } from "node:path";
import { entriesOf } from "../../../io/read-files.ts";
import { asObject, asStrings, type JsonObject } from "../../../log/json.ts";
import { type Customizations, enabledServers, firstFile, pathsIn } from "../common/customizations.ts";
import { expandHome, foldersUpFrom, isRepository, jsoncAt, valueAt } from "../common/settings.ts";
import { configFolder, type Installation, isSwitchedOn } from "./app.ts";
import { settingsFilesIn, settingsLayers } from "./settings.ts";

/** OpenCode 2 keeps them under `servers`, and still reads those beside it. */
function serversIn({ servers, ...beside }: JsonObject): JsonObject {
  if (typeof asObject(servers).type === "string") return { ...beside, servers };
  const { timeout: _timeout, ...named } = beside;
  return { ...(typeof asObject(beside.timeout).type === "string" ? beside : named), ...asObject(servers) };
}

export const mcpServers = (machine: Installation, cwd: string): string[] =>
  enabledServers(settingsLayers(machine, cwd).map((layer) => serversIn(asObject(valueAt(layer, "mcp")))));

/** The files that the `instructions` setting names. A `*` is followed in the file's name only, and a URL never. */
function namedFiles(settings: unknown, machine: Installation, cwd: string): string[] {
  return asStrings(valueAt(settings, "instructions")).flatMap((entry) => {
    const path = resolve(cwd, expandHome(entry, machine));
    const [start = "", end] = basename(path).split("*");
    if (end === undefined) return path;
    const names = entriesOf(dirname(path)).map(({ name }) => name);
    return pathsIn(
      dirname(path),
      names.filter((name) => name.startsWith(start) && name.endsWith(end)),
    );
  });
}

export function customizations(machine: Installation, cwd: string): Customizations {
  const config = configFolder(machine);
  const folders = foldersUpFrom(cwd, isRepository).reverse();
  const isOff = (part: string): boolean =>
    ["", part].some((ending) => isSwitchedOn(machine, `DISABLE_CLAUDE_CODE${ending}`));
  const claude = (part: string, path: string): string[] => (isOff(part) ? [] : [path]);
  // The first of these names that any of the folders has is the only one that it loads.
  const found = ["AGENTS.md", ...claude("_PROMPT", "CLAUDE.md"), "CONTEXT.md"]
    .map((name) => folders.flatMap((folder) => firstFile(join(folder, name))))
    .find((paths) => paths.length > 0);
  const userSettings = settingsFilesIn(machine, config).map(jsoncAt);
  const skills = [
    ...machine.app.projectFolders.flatMap((folder) => [`${folder}/skills`, `${folder}/skill`]),
    ".agents/skills",
    ...claude("_SKILLS", ".claude/skills"),
  ];
  return {
    userInstructions: [
      ...firstFile(join(config, "AGENTS.md"), ...claude("_PROMPT", join(machine.home, ".claude", "CLAUDE.md"))),
      ...userSettings.flatMap((layer) => namedFiles(layer, machine, config)),
    ],
    projectInstructions: [
      ...(found ?? []),
      ...settingsLayers(machine, cwd).flatMap((layer) => namedFiles(layer, machine, cwd)),
    ],
    followsImports: false,
    skillFolders: [
      ...pathsIn(config, ["skills", "skill"]),
      ...[machine.home, ...folders].flatMap((folder) => pathsIn(folder, skills)),
    ],
    mcpServers: mcpServers(machine, cwd),
  };
}
