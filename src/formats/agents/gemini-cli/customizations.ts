import { dirname, join } from "node:path";
import type { Machine } from "../../../io/machine.ts";
import { asString, asStrings } from "../../../log/json.ts";
import { type Customizations, enabledServers, pathsIn } from "../common/customizations.ts";
import { entryForFolder, foldersInRepository, jsoncAt, valueAt } from "../common/settings.ts";
import { storesFor } from "./sandbox.ts";
import { root, settingsFiles } from "./settings.ts";

export function customizations(machine: Machine, cwd: string): Customizations {
  const home = root(machine);
  const layers = settingsFiles(machine, cwd).map(jsoncAt);
  const configured = layers.map((layer) => valueAt(layer, "context", "fileName")).findLast(Boolean);
  const names = [...new Set([...asStrings([configured].flat()), "GEMINI.md"])];
  const memories = storesFor(machine, cwd)
    .map(root)
    .flatMap((store) => {
      const slug = asString(entryForFolder(jsoncAt(join(store, "projects.json")).projects, cwd));
      return slug === undefined ? [] : join(store, "tmp", slug, "memory", "MEMORY.md");
    });
  const off = layers.flatMap((layer) => asStrings(valueAt(layer, "mcp", "excluded")));
  return {
    userInstructions: [
      // A name may come from the project's settings, which must not lead to the user's other files.
      ...pathsIn(home, names).filter((path) => dirname(path) === home && path.endsWith(".md")),
      ...memories,
    ],
    projectInstructions: foldersInRepository(cwd)
      .reverse()
      .flatMap((folder) => pathsIn(folder, names)),
    followsImports: true,
    skillFolders: [dirname(home), cwd].flatMap((folder) => pathsIn(folder, [".gemini/skills", ".agents/skills"])),
    mcpServers: enabledServers(layers.map((layer) => layer.mcpServers)).filter((name) => !off.includes(name)),
  };
}
