import { dirname } from "node:path";
import type { Machine } from "../../../io/machine.ts";
import type { Agent } from "../common/agent.ts";
import { isDatabase } from "../common/database.ts";
import { databaseStore } from "../common/database-store.ts";
import type { TargetDefinition } from "../common/define.ts";
import type { AgentGateway } from "../common/gateway.ts";
import { type AppProfile, databases, type Installation, root } from "./app.ts";
import { customizations } from "./customizations.ts";
import { dumpSchema, dumpSession } from "./dump.ts";
import { findInFiles, recognizes, sessionsIn, summarize } from "./find.ts";
import { launchConfig } from "./gateway.ts";
import { hooks } from "./hooks.ts";
import { newId } from "./ids.ts";
import { install } from "./install.ts";
import { lastActivity, turnState } from "./last-activity.ts";
import { launcher } from "./launcher.ts";
import { unknownLayout } from "./layout.ts";
import { permissions } from "./permissions.ts";
import { read } from "./read.ts";
import { remove } from "./remove.ts";
import { restore } from "./restore.ts";
import { advise, modelSettings, rules } from "./settings.ts";
import { documentFiles, spilledFiles } from "./side-files.ts";
import { rootAround } from "./storage.ts";
import { tools, toolsV2 } from "./tools.ts";
import { write } from "./write.ts";

/** All that OpenCode and its forks share. `sessionIn` finds the session's id in a request's headers. */
export function openCodeFamily(
  app: AppProfile,
  sessionIn: AgentGateway["sessionIn"],
): Omit<TargetDefinition, "color" | "installCommand"> & Pick<Agent, "customizations"> {
  const on = (machine: Machine): Installation => ({ ...machine, app });
  const store = databaseStore({
    root: (machine) => root(on(machine)),
    databases: (machine) => databases(on(machine)),
    sessionsIn,
    dump(database, id) {
      const rows = dumpSession(database, id);
      return rows && [rows, dumpSchema(database)];
    },
  })(app);
  return {
    name: app.name,
    title: app.title,
    program: app.name,
    readerVersion: 2,
    store: () => ({
      ...store,
      find: (machine) => [...store.find(machine), ...findInFiles(on(machine))],
      open(session, machine) {
        const { path } = session;
        const inDatabase = isDatabase(path);
        const folder = inDatabase ? dirname(path) : (rootAround(path) ?? store.root(machine));
        const files = inDatabase ? store.open(session, machine).files : documentFiles(path, folder);
        return { format: app.name, files: [...files, ...spilledFiles(files, [folder, store.root(machine)])] };
      },
      restore: (source, machine) => restore(source, on(machine)),
      remove: (found, machine) => remove(found, on(machine)),
    }),
    recognizes,
    read: (source, reading) => read(app, source, reading),
    summarize,
    lastActivity,
    turnState,
    tools,
    toolsFor: ({ generation }) => (generation === 2 ? toolsV2 : tools),
    customizations: (machine, cwd) => customizations(on(machine), cwd),
    permissions: (machine, cwd) => permissions(on(machine), cwd),
    advise: (machine) => advise(on(machine)),
    hooks: hooks(app),
    gateway: { launchConfig: (launch) => launchConfig(on(launch.machine), launch), sessionIn },
    modelSettings: (machine, cwd) => modelSettings(on(machine), cwd),
    rules: (settings) => rules(app, settings),
    newId,
    write: (job) => write({ ...job, app }),
    unknownLayout: (machine) => unknownLayout(on(machine)),
    install: (written, job, machine) => install(written, job, on(machine)),
    launcher: launcher(on),
    resumeCommand: (nativeId) => [app.name, "--session", nativeId],
  };
}
