import { AGENTS, agentNamed } from "../formats/agents/registry.ts";
import type { ChangeOf } from "../formats/documents/html/outline.ts";

/** Reads the edit that a call asks for from its input, as far as its agent's tools are known. */
export const changesIn =
  (agent: string): ChangeOf =>
  (call) => {
    // A move leaves a call as it was where the target has no such tool, so it may be any agent's.
    const isForeign = call.actions.every(({ kind }) => kind === "other");
    for (const reader of [agentNamed(agent), ...(isForeign ? AGENTS : [])]) {
      const equivalent = reader?.tools.toPortable(call);
      if (equivalent?.kind === "write") return { path: equivalent.path, before: "", after: equivalent.content };
      if (equivalent?.kind === "edit") return equivalent;
    }
    return undefined;
  };
