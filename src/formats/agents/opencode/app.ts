import { join, resolve } from "node:path";
import type { Machine } from "../../../io/machine.ts";
import { entriesOf, statOf } from "../../../io/read-files.ts";

/** What tells OpenCode and its forks apart. */
export interface AppProfile {
  /** Also the name of its program, its folders and its database. */
  name: string;
  title: string;
  /** Its version 2 keeps sessions in other tables. See generation.ts. */
  hasVersion2?: true;
  /** What its environment variables start with. */
  variablePrefix: string;
  /** The stems of its settings files, weakest first. `init` writes to the first. */
  settingsNames: [string, ...string[]];
  /** The folders that hold a project's settings, skills and plugins, weakest first. `init` writes to the last. */
  projectFolders: string[];
  /** The built-in agent that does the work. */
  mainAgent: string;
  readOnlyAgents: string[];
  /** What applies before the user's `permission` setting, in the same form. */
  defaultPermission?: Record<string, string>;
}

/** One of the apps on one machine. */
export interface Installation extends Machine {
  app: AppProfile;
}

/** The `format` of the wires that hold seals. The apps share it. */
export const WIRE_FORMAT = "opencode";
/** The provider that a moved reply names: none that OpenCode could take for one of the user's. */
export const FOREIGN_PROVIDER = "carryon";

export const variable = ({ env, app }: Installation, name: string): string | undefined =>
  env[app.variablePrefix + name];
export const isSwitchedOn = (machine: Installation, name: string): boolean =>
  /^(1|true)$/i.test(variable(machine, name) ?? "");

// OpenCode follows the XDG layout on every platform, macOS and Windows included.
export const root = ({ agentRoot, env, home, app }: Installation): string =>
  agentRoot ?? join(env.XDG_DATA_HOME || join(home, ".local", "share"), app.name);
export const configFolder = ({ env, home, app }: Installation): string =>
  join(env.XDG_CONFIG_HOME || join(home, ".config"), app.name);
export const stateFolder = ({ env, home, app }: Installation): string =>
  join(env.XDG_STATE_HOME || join(home, ".local", "state"), app.name);

/** The database that a released build would open. It need not exist. */
export function mainDatabase(machine: Installation): string {
  const chosen = variable(machine, "DB");
  return resolve(root(machine), !chosen || chosen === ":memory:" ? `${machine.app.name}.db` : chosen);
}

/** Every database there is, the main one first. Builds from other release channels keep one each. */
export function databases(machine: Installation): string[] {
  const pattern = new RegExp(`^${machine.app.name}(-[\\w.-]+)?\\.db$`);
  const others = entriesOf(root(machine))
    .filter(({ name }) => pattern.test(name))
    .map(({ name }) => join(root(machine), name));
  return [...new Set([mainDatabase(machine), ...others])].filter((path) => statOf(path)?.size);
}

/** The one that the user's app opens. Undefined if there is none yet, and no variable names one. */
export const currentDatabase = (machine: Installation): string | undefined =>
  variable(machine, "DB") ? mainDatabase(machine) : databases(machine)[0];

/** Whether an id from a session's own data is safe to use as a file name. */
export const isId = (value: unknown): value is string => typeof value === "string" && /^[\w-]{1,200}$/.test(value);

/** How OpenCode 2's shell ends output that it has cut. No other field names the file. */
export const SHELL_SPILL_NOTE = /full output saved to ([^\n"\]]{1,1000}\.out)\]/;

/** The name that a source gives the side file that an `outputPath` refers to. */
export function spillName(outputPath: string): string | undefined {
  const path = outputPath.replace(/\\+/g, "/");
  return /\/(tool-output\/tool_\w{1,100}|shell\/\w{1,100}\/sh_\w{1,100}\.out)$/.exec(path)?.[1];
}
