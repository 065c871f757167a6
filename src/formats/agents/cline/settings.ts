import { join } from "node:path";
import type { TargetRules } from "../../../context/conversation.ts";
import type { Machine } from "../../../io/machine.ts";
import { statOf } from "../../../io/read-files.ts";
import { asObject, asString } from "../../../log/json.ts";
import type { Advice, ModelSettings } from "../common/agent.ts";
import { type Customizations, markdownUnder, pathsIn } from "../common/customizations.ts";
import type { Permissions } from "../common/permissions.ts";
import { SAFE_RULES } from "../common/rules.ts";
import { asWindow, foldersInRepository, jsonAt, valueAt } from "../common/settings.ts";
import { clineFolder, homeOf, mcpFile, NAME, providersFile, settingsFile } from "./layout.ts";

export function modelSettings(machine: Machine, _cwd: string, ranOn?: string): ModelSettings {
  const all = jsonAt(providersFile(machine));
  const provider = asString(all.lastUsedProvider);
  const settings = asObject(valueAt(all, "providers", provider ?? "", "settings"));
  const model = ranOn ?? asString(settings.model);
  return { provider, model, window: model === settings.model ? asWindow(settings.contextWindow) : undefined };
}

export const rules = ({ provider, model }: ModelSettings): TargetRules => ({
  ...SAFE_RULES,
  // Cline leaves out the images past 8 MB of base64 in one request.
  maxAttachmentBytes: 6_000_000,
  opens: (issuer) =>
    issuer.agent === NAME && provider !== undefined && issuer.provider === provider && issuer.model === model,
  keepsReasoning: (reply) => model !== undefined && reply.model === model,
});

/** Cline approves every call unless it is told otherwise, and has no mode that approves only edits. */
export function permissions(machine: Machine): Permissions {
  const { planActMode, toolAutoApprove } = jsonAt(settingsFile(machine));
  const asks = ["--auto-approve", "false"];
  return {
    usual: planActMode === "plan" ? "plan" : toolAutoApprove === false ? "ask" : "full",
    startModes: [
      { mode: "plan", name: "plan mode", flags: ["--plan", ...asks] },
      { mode: "ask", name: "a session with auto-approve off", flags: asks },
    ],
  };
}

export function advise(machine: Machine): Advice[] {
  const { compactionStrategy, compactionEnabled } = jsonAt(settingsFile(machine));
  if (compactionStrategy !== "basic" || compactionEnabled === false) return [];
  return [
    {
      problem: "Cline's basic compaction drops old turns and writes no summary of them.",
      remedy: `Set compactionStrategy to "agentic" in ${settingsFile(machine)}.`,
    },
  ];
}

/** Rules are a folder of Markdown files, or one file of that name. */
const rulesAt = (path: string): string[] => (statOf(path)?.isFile() ? [path] : markdownUnder(path));

export function customizations(machine: Machine, cwd: string): Customizations {
  const [home, env] = [homeOf(machine), machine.env];
  const project = foldersInRepository(cwd).at(-1) ?? cwd;
  // On Windows, OneDrive takes over the Documents folder.
  const homes = [home, env.OneDrive, env.OneDriveConsumer, env.OneDriveCommercial].flatMap((path) => path || []);
  const documents = [home, ...new Set(homes.map((folder) => join(folder, "Documents")))];
  const ruleFolders = [
    join(clineFolder(machine), "rules"),
    ...documents.map((folder) => join(folder, "Cline", "Rules")),
  ];
  const servers = Object.entries(asObject(jsonAt(mcpFile(machine)).mcpServers));
  return {
    userInstructions: [join(home, ".agents", "AGENTS.md"), ...ruleFolders.flatMap(markdownUnder)],
    projectInstructions: [
      join(project, "AGENTS.md"),
      ...pathsIn(project, [".clinerules", ".cline/rules"])
        .flatMap(rulesAt)
        .filter((path) => !/[/\\]\.clinerules[/\\](skills|workflows|hooks)[/\\]/.test(path)),
    ],
    followsImports: false,
    skillFolders: [
      ...pathsIn(project, [".clinerules", ".cline", ".claude", ".agents"]),
      clineFolder(machine),
      join(home, ".agents"),
    ].map((folder) => join(folder, "skills")),
    mcpServers: servers.flatMap(([name, server]) => (asObject(server).disabled === true ? [] : name)),
  };
}
