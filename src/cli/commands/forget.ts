import { buffer } from "node:stream/consumers";
import { withIntent } from "../../archive/forget/intent.ts";
import type { ErasureReport } from "../../archive/forget/remaining.ts";
import type { ForgetOptions } from "../../archive/forget/sessions.ts";
import { decodeText } from "../../io/lines.ts";
import type { Machine } from "../../io/machine.ts";
import { CarryonError } from "../../log/errors.ts";
import { groupBy } from "../../log/lists.ts";
import { describeRemote } from "../../log/remotes.ts";
import { counted, oneLine } from "../../log/text.ts";
import { readVaults } from "../../sessions/vaults.ts";
import { archivePath, type Workspace, withWorkspace } from "../../sessions/workspace.ts";
import { DAMAGED_ENDING, repairFiles } from "../../store/repair-files.ts";
import type { CommandInput } from "../define.ts";
import { tilde } from "../present/format.ts";
import { withProgress } from "../present/progress.ts";
import { paint, print, printJson, prose, terminalSafe } from "../terminal.ts";
import { usageError } from "../usage.ts";
import type { RemotelyErased } from "./forget-remote.ts";

interface Options extends ForgetOptions {
  text?: string;
  remote?: boolean;
  baseUrl?: string;
  dryRun?: boolean;
  yes?: boolean;
  json?: boolean;
}

const promptOptions = { output: process.stderr };

async function confirmOrStop(question: string, { yes }: Options): Promise<void> {
  if (yes) return;
  const { confirm } = await import("@clack/prompts");
  const message = terminalSafe(`${question} This cannot be undone.`);
  if ((await confirm({ ...promptOptions, message, initialValue: false })) === true) return;
  throw new CarryonError({ code: "cancelled", message: "Nothing was erased.", remedy: "Answer yes to go ahead." });
}

/** On a terminal it is asked for, so that it shows neither on the screen nor in the shell's history. */
async function textFromInput(): Promise<string> {
  if (!process.stdin.isTTY) return decodeText(await buffer(process.stdin)).replace(/[\r\n]+$/, "");
  const { password } = await import("@clack/prompts");
  const answer = await password({ ...promptOptions, message: "The string to forget" });
  return typeof answer === "string" ? answer : "";
}

const keptByRepair = (machine: Machine): string[] => repairFiles(archivePath(machine), [DAMAGED_ENDING]);

const elsewhere = ({ machine }: Workspace): string =>
  (readVaults(machine).length > 0 ? ", the vault and your other machines" : "") +
  (keptByRepair(machine).length > 0 ? ", and delete the damaged archive that a repair kept" : "");

async function eraseText(workspace: Workspace, given: string, options: Options): Promise<ErasureReport> {
  const text = given === "-" ? await textFromInput() : given;
  const erase = async (): Promise<ErasureReport> => {
    // Loaded only now, so that the intent is on the disk as early as it can be.
    const { forgetText, planForgetText } = await import("../../archive/forget/text.ts");
    const plan = await withProgress("Searching", (progress) => planForgetText(workspace, text, progress));
    const { erased, sessions, removed, remaining } = plan;
    if (options.dryRun) return { erased, sessions, removed, remaining };
    const found = `${counted(erased, "event")} of ${counted(sessions.length, "session")}`;
    const question = `Erase it from ${found}${elsewhere(workspace)}, and from all that is archived later?`;
    await confirmOrStop(question, options);
    const result = await withIntent(workspace.store.archive, text, async () => forgetText(workspace, plan));
    // A sync that saw the intent may have been first.
    return result.sessions.length > 0 ? result : { ...result, erased, sessions };
  };
  return options.yes && !options.dryRun ? withIntent(workspace.store.archive, text, erase) : erase();
}

async function eraseSession(
  workspace: Workspace,
  reference: string,
  options: Options,
): Promise<ErasureReport | RemotelyErased> {
  const { forgetSessions, forgottenId, planForgetSessions, previewSessions } = await import(
    "../../archive/forget/sessions.ts"
  );
  const { sessionIdOf } = await import("../open-session.ts");
  const id = forgottenId(workspace, reference) ?? (await sessionIdOf(workspace, reference));
  const plan = await planForgetSessions(workspace, id, options);
  const names = plan.targets.map((target) => `${target.id} (${target.agent}, "${oneLine(target.title, 40)}")`);
  const files = plan.source ? ", and delete the agent's own files" : "";
  const question = `Erase ${names.join(" and ")} from the archive${elsewhere(workspace)}${files}`;
  if (!options.remote) {
    if (options.dryRun) return previewSessions(workspace, plan);
    await confirmOrStop(`${question}?`, options);
    return forgetSessions(workspace, plan);
  }
  const { planRemote, previewWithRemote, forgetWithRemote } = await import("./forget-remote.ts");
  const copies = await planRemote(workspace, plan);
  if (options.dryRun) return previewWithRemote(workspace, plan, copies);
  for (const copy of copies.own) process.stderr.write(`To delete: ${terminalSafe(describeRemote(copy))}\n`);
  const stored =
    copies.own.length > 0 ? `, and delete the ${counted(copies.own.length, "server-side object")} above` : "";
  await confirmOrStop(`${question}${stored}?`, options);
  return forgetWithRemote(workspace, plan, copies, options.baseUrl);
}

const wasHeldBack = (result: ErasureReport): boolean => "deleted" in result && result.sessions.length === 0;

function headline(result: ErasureReport, { text, dryRun }: Options): string {
  if (wasHeldBack(result)) {
    return "The session was not erased, since nothing else names the copies below. Try again, or leave out --remote.";
  }
  const { sessions } = result;
  const events = counted(result.erased, "event");
  const what =
    text !== undefined
      ? `it from ${events} of ${counted(sessions.length, "session")}`
      : `${sessions.join(", ")} (${events})`;
  return dryRun ? `Would erase ${what}.` : `Erased ${what}. No sync or import will bring it back.`;
}

function printErased(result: ErasureReport | RemotelyErased, options: Options, machine: Machine): void {
  const { removed, remaining } = result;
  if ("deleted" in result && result.deleted.length > 0) {
    const receipts = terminalSafe(tilde(result.receipts, machine));
    const objects = counted(result.deleted.length, "server-side object");
    print(options.dryRun ? `Would delete ${objects}:` : `Deleted ${objects}. The receipts are in ${receipts}`);
    for (const copy of result.deleted) print(`  ${terminalSafe(describeRemote(copy))}`);
  }
  print(prose(headline(result, options)));
  for (const url of result.vaults ?? []) {
    print(
      prose(`Erased it in the vault at ${tilde(url, machine)}. Each other machine erases it at its next push or pull.`),
    );
  }
  for (const path of removed)
    print(`${options.dryRun ? "Would remove" : "Removed"} it from ${terminalSafe(tilde(path, machine))}`);
  if (remaining.length > 0) print("", paint("bold", `Copies that ${options.dryRun ? "would " : ""}remain:`));
  for (const [where, copies] of groupBy(remaining, (copy) => copy.where)) {
    print(
      `  ${terminalSafe(tilde(where, machine))}`,
      ...copies.map(({ reason }) => paint("dim", prose(`    ${reason}`))),
    );
  }
  const advice = options.text !== undefined ? " If it is a key, revoke it: the model's provider has seen it." : "";
  print("", prose(options.dryRun ? "Nothing was changed." : `Earlier exports and backups are not changed.${advice}`));
}

export async function run({ args: [reference], options, machine, cited }: CommandInput<Options>): Promise<number> {
  const { text } = options;
  if ((reference === undefined) === (text === undefined)) {
    throw usageError(
      "Name either a session or --text.",
      "Use it as in `carryon forget 3f2a` or `carryon forget --text -`.",
    );
  }
  if (cited !== undefined) {
    const remedy = `Erase its words with --text, or the whole session with \`carryon forget ${reference}\`.`;
    throw usageError("One event cannot be forgotten by itself. Nothing was erased.", remedy);
  }
  if (!options.yes && !options.dryRun && !(process.stdin.isTTY && process.stderr.isTTY)) {
    throw usageError(
      "Forgetting cannot be undone, and there is no terminal to ask on. Nothing was erased.",
      "Add --yes, or --dry-run to see what would go.",
    );
  }
  const result = await withWorkspace(machine, options.dryRun ? "read" : "write", async (workspace) => {
    const kept = keptByRepair(machine);
    const here = await (text === undefined
      ? eraseSession(workspace, reference ?? "", options)
      : eraseText(workspace, text, options));
    if (!wasHeldBack(here)) here.removed.push(...kept);
    if (options.dryRun || wasHeldBack(here) || readVaults(machine).length === 0) return here;
    return (await import("./forget-vault.ts")).eraseInVaults(workspace, here);
  });
  if (options.json) printJson({ ...result, sessions: result.sessions.map((id) => ({ id })), dryRun: !!options.dryRun });
  else printErased(result, options, machine);
  return wasHeldBack(result) ? 1 : 0;
}
