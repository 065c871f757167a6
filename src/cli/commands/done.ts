import { endTask, reopenTask, type TaskChange } from "../../continuity/done.ts";
import { describeItem, type ListedItem } from "../../continuity/resolve.ts";
import { groupBy } from "../../log/lists.ts";
import { counted } from "../../log/text.ts";
import type { CommandInput } from "../define.ts";
import { inProject } from "../in-project.ts";
import { paint, print, printJson, prose, terminalSafe, warn } from "../terminal.ts";
import { usageError } from "../usage.ts";

interface Options {
  session?: string;
  undo?: boolean;
}

const MAX_OF_A_KIND = 5;

/** Every rule is named, since one that goes unseen is one that gets broken. */
function itemLines(items: ListedItem[]): string[] {
  return [...groupBy(items, ({ list }) => list)].flatMap(([name, all]) => {
    const shown = name === "constraints" ? all : all.slice(0, MAX_OF_A_KIND);
    const more = all.length > shown.length ? [paint("dim", `  and ${all.length - shown.length} more`)] : [];
    return [...shown.map((item) => prose(`  ${describeItem(item)}`)), ...more];
  });
}

function report({ ended, kept }: TaskChange): string[] {
  const count = (name: string): number => kept.filter(({ list }) => list === name).length;
  const fromFiles = kept.filter(({ by, list }) => by === "file" && (list === "next" || list === "blockers"));
  return [
    ended.length > 0 ? "Ended the task. These leave the briefing, with its files and checks:" : "Ended the task.",
    ...itemLines(ended),
    `Kept ${counted(count("constraints"), "rule")} and ${counted(count("decisions"), "decision")}.`,
    ...fromFiles.map((item) => prose(`Still in ${item.file}, until you edit it: ${describeItem(item)}`)),
    paint("dim", "`carryon done --undo` takes it back."),
  ];
}

export async function run({ args, options, machine }: CommandInput<Options>): Promise<void> {
  if (options.undo && args.length > 0) throw usageError("--undo takes no summary.", "Run `carryon done --undo`.");
  const change = await inProject(machine, "write", options.session, (workspace, root, session) =>
    options.undo ? reopenTask(workspace, root, session) : endTask(workspace, root, args.join(" "), session),
  );
  for (const warning of change.warnings) warn(warning);
  if (options.json) return printJson(change);
  if (!change.note) return print("No task is open in this project. Nothing was changed.");
  print(...(options.undo ? ["The task is open again.", ...itemLines(change.restored)] : report(change)));
  if (change.updated) print(terminalSafe(`Updated ${change.updated}`));
}
