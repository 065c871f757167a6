import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { writeAll } from "../../../io/write-files.ts";
import type { Agent, SessionStore, Target } from "./agent.ts";
import { SAFE_RULES } from "./rules.ts";
import { summarizeWhole } from "./summary.ts";
import { defineTools } from "./tools.ts";

/** A kind of store, which is told whose it is. */
export type StoreOf<Store = SessionStore> = (agent: Pick<Agent, "name" | "title">) => Store;

type Optional<Type, Key extends keyof Type> = Omit<Type, Key> & Partial<Pick<Type, Key>>;
type Defaulted = keyof SessionStore | "aliases" | "summarize" | "lastActivity" | "tools" | "customizations" | "advise";
type TargetDefaulted = "launcher" | "modelSettings" | "defaultWindow" | "rules" | "newId" | "install" | "restore";

/** A member given here takes the place of the store's. */
export type AgentDefinition = Optional<Agent, Defaulted> & { store: StoreOf };
export type TargetDefinition = Optional<Target, Defaulted | TargetDefaulted> & {
  store: StoreOf<SessionStore & Pick<Target, "restore">>;
};

/** An agent that is only a source. */
export function defineAgent({ store, ...definition }: AgentDefinition): Agent {
  const agent: Agent = {
    aliases: [],
    tools: defineTools({}),
    // Reads the whole session, which suits one that is a single document.
    summarize: (found, machine) => summarizeWhole(definition.read, agent.open(found, machine)),
    lastActivity: ({ updatedMs }) => new Date(updatedMs).toISOString(),
    customizations: () => ({
      userInstructions: [],
      projectInstructions: [],
      followsImports: false,
      skillFolders: [],
      mcpServers: [],
    }),
    advise: () => [],
    ...store(definition),
    ...definition,
  };
  return agent;
}

/** An agent that is a source and a target. */
export function defineTarget({ store, ...definition }: TargetDefinition): Target {
  const sessions = store(definition);
  const target: Target = {
    modelSettings: () => ({}),
    launcher: { modeFlags: [] },
    defaultWindow: 200_000,
    rules: () => SAFE_RULES,
    newId: () => randomUUID(),
    async install({ path, text, sideFiles = [] }, _job, machine) {
      const root = target.root(machine);
      writeAll([...sideFiles, { path, content: text }].map((file) => [join(root, file.path), file.content]));
      return { path: join(root, path), warnings: [] };
    },
    restore: sessions.restore,
    ...defineAgent({ ...definition, store: () => sessions }),
    ...definition,
  };
  return target;
}
