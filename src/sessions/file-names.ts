import { AGENTS } from "../formats/agents/registry.ts";

/** Those of bundles, zips and any JSON, and what the agents add. */
const EXTENSIONS = [".carryon", ".zip", ".json", ".jsonl", ...AGENTS.flatMap(({ extensions = [] }) => extensions)];

/** Whether a file of this name is worth a look. Only its content says what it is. */
export const isImportableName = (name: string): boolean =>
  EXTENSIONS.some((extension) => name.toLowerCase().endsWith(extension));
