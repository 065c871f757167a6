import type { Machine } from "../../io/machine.ts";
import { isSamePath } from "../../io/paths.ts";
import { typedCommand } from "../../io/typed-command.ts";
import { counted, grouped, oneLine } from "../../log/text.ts";
import { listed } from "../../move/arrival-note.ts";
import type { Moved } from "../../move/execute.ts";
import type { MovePlan } from "../../move/plan.ts";
import { titleOfReader } from "../../sessions/readers.ts";
import { paint, terminalSafe } from "../terminal.ts";
import { ledgerLines } from "./ledger.ts";

const rounded = (tokens: number): string => grouped(Number(tokens.toPrecision(tokens < 1000 ? 1 : 3)));

export function moveLines(plan: MovePlan, isDryRun: boolean): string[] {
  const { source, target, job, instructions, start } = plan;
  const title = paint("bold", terminalSafe(`"${oneLine(job.title, 60)}"`));
  const [did, would] = source.info.agent === target.name ? ["Copied", "Would copy"] : ["Moved", "Would move"];
  const size = `About ${rounded(plan.tokens)} of ${rounded(plan.budget)} tokens.`;
  const origin = source.info.machine === undefined ? "" : ` on ${source.info.machine}`;
  const along = instructions.length > 0 ? ` ${listed(instructions)} came along.` : "";
  const mode = start ? [paint("dim", `It starts in ${start.name}, which allows no more than the session had.`)] : [];
  return [
    `${isDryRun ? would : did} ${title}`,
    paint("dim", terminalSafe(`${titleOfReader(source.info.agent)}${origin} → ${target.title}. ${size}${along}`)),
    ...mode,
    "",
    ...ledgerLines(plan.ledger),
    "",
  ];
}

export function resumeLine({ cwd, command }: Pick<Moved, "cwd" | "command">, machine: Machine): string {
  // Windows hands a program its folder as it was typed, and Kimi Code refuses a session that spells it otherwise.
  const isHere = machine.platform === "win32" ? cwd === machine.cwd : isSamePath(cwd, machine.cwd);
  const typed = terminalSafe(typedCommand(command, machine, isHere ? undefined : cwd));
  // Two lines are copied together, so neither shares its line with a label.
  return typed.startsWith("pushd ") ? `\n${typed}` : typed;
}

export function secretsReplaced(
  { secrets }: Pick<MovePlan, "secrets">,
  { redact, history }: { redact?: boolean; history?: string },
): string[] {
  if (secrets.length === 0) return [];
  // A handoff is made without secrets, and only their kinds show in it.
  if (history === "handoff") return [`The handoff leaves out likely secrets (${secrets.join(", ")}).`];
  const found = `${counted(secrets.length, "likely secret")} (${[...new Set(secrets)].join(", ")})`;
  const hint = redact ? "" : " To send them, move with --keep-secrets.";
  return [`The move replaces ${found}. The archive keeps the originals.${hint}`];
}

export const laterTurnsWarnings = ({ gained }: MovePlan): string[] =>
  gained.map(
    ({ session, turns }) =>
      `The ${titleOfReader(session.agent)} session gained ${counted(turns, "turn")} after the work left it, ` +
      `which this move does not include. See: carryon show ${session.id}`,
  );
