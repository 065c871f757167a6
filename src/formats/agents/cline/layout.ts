// Where Cline keeps things. It uses the same folders under the home on every platform.
import { join, resolve } from "node:path";
import type { Machine } from "../../../io/machine.ts";
import { statOf } from "../../../io/read-files.ts";

export const NAME = "cline";
/** The key of our marks in the metadata of a message or a manifest, which Cline keeps when it rewrites them. */
export const OURS = "carryon";

export const MESSAGES_SUFFIX = ".messages.json";
export const COMPACTION_SUFFIX = ".compaction.json";
export const manifestBeside = (messagesPath: string): string => messagesPath.replace(/\.messages\.json$/, ".json");

const chosen = (machine: Machine, variable: string, usual: string): string =>
  resolve(machine.cwd, machine.env[variable]?.trim() || usual);

/** Cline prefers HOME on Windows too, where other programs take the user's profile. */
export const homeOf = ({ env, home, platform }: Machine): string => (platform === "win32" && env.HOME?.trim()) || home;

export const clineFolder = (machine: Machine): string => chosen(machine, "CLINE_DIR", join(homeOf(machine), ".cline"));

const inData = (machine: Machine, variable: string, ...names: string[]): string =>
  chosen(machine, variable, join(chosen(machine, "CLINE_DATA_DIR", join(clineFolder(machine), "data")), ...names));

/** The folder of the sessions, which can be set apart from the rest of Cline's data. */
export function root(machine: Machine): string {
  const copy = machine.agentRoot;
  if (copy === undefined) return inData(machine, "CLINE_SESSION_DATA_DIR", "sessions");
  return [join(copy, "data", "sessions"), join(copy, "sessions")].find((folder) => statOf(folder)) ?? copy;
}

export const databaseFolder = (machine: Machine): string => inData(machine, "CLINE_DB_DATA_DIR", "db");

export const providersFile = (machine: Machine): string =>
  inData(machine, "CLINE_PROVIDER_SETTINGS_PATH", "settings", "providers.json");

export const settingsFile = (machine: Machine): string =>
  inData(machine, "CLINE_GLOBAL_SETTINGS_PATH", "settings", "global-settings.json");

export const mcpFile = (machine: Machine): string =>
  inData(machine, "CLINE_MCP_SETTINGS_PATH", "settings", "cline_mcp_settings.json");
