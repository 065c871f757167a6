import { shellWord } from "../../io/programs.ts";
import { checkedName, renameSession } from "../../sessions/rename.ts";
import { findAgentByInput } from "../agent-names.ts";
import type { CommandInput } from "../define.ts";
import { withSession } from "../open-session.ts";
import { print, printJson, terminalSafe } from "../terminal.ts";
import { usageError } from "../usage.ts";

export async function run({ args, options, machine }: CommandInput<{ clear?: boolean }>): Promise<void> {
  const [reference = "", ...words] = args;
  if (options.clear && words.length > 0) throw usageError("--clear takes no name.", "Give a name or --clear.");
  const name = options.clear ? "" : checkedName(words.join(" "));
  const agent = findAgentByInput(name);
  if (agent) throw usageError(`"${name}" already stands for the agent ${agent.title}.`, "Choose another name.");
  const { id, name: before } = await withSession(machine, "write", reference, async (workspace, session) => {
    await renameSession(workspace, session, name);
    return session.info;
  });
  if (options.json) return printJson({ session: id, name: name || null, previous: before ?? null });
  const cleared = before === undefined ? `Session ${id} had no name.` : `Session ${id} is no longer named "${before}".`;
  const named = `Session ${id} is now named "${name}". Go on with it: carryon continue ${shellWord(name)}`;
  print(terminalSafe(name ? named : cleared));
}
