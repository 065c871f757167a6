import type { Audit, Finding, FindingKind, Grade, TestName } from "../../audit/audit.ts";
import { TESTS } from "../../audit/findings.ts";
import type { AuditGroup, AuditSummary } from "../../audit/audit-all.ts";
import { agentNamed } from "../../formats/agents/registry.ts";
import { groupBy } from "../../log/lists.ts";
import { capitalized, counted, grouped, oneLine } from "../../log/text.ts";
import type { SessionInfo } from "../../sessions/catalogue.ts";
import { paint, terminalSafe, terminalWidth, wrap } from "../terminal.ts";

const QUESTIONS: Record<TestName, string> = {
  inspection: "Can you see all that the model saw?",
  export: "Is the session complete in itself?",
  replay: "Can another provider take it up?",
  audit: "Can each action be explained?",
  deletion: "Is every server-side copy accounted for?",
};
const SIGNS = { pass: "✓", partial: "◐", fail: "✗" } as const;
const COLOURS = { pass: "green", partial: "yellow", fail: "red" } as const;
const SHOWN_OF_A_KIND = 3;

const titleOf = (kind: string): string => capitalized(kind.replaceAll("-", " "));
const worstGrade = (findings: Finding[]): Grade =>
  findings.some(({ grade }) => grade === "fail") ? "fail" : "partial";
const indented = (text: string): string[] =>
  wrap(text, Math.min(terminalWidth(), 110) - 4).map((line) => `    ${line}`);

/** Prints one message, and the events of all findings that share it. */
function sameMessageLines(findings: Finding[], session: string, most: number): string[] {
  const places = [
    ...new Set(findings.map((found) => (found.session === session ? found.event : `${found.session}/${found.event}`))),
  ];
  const rest = places.length > most ? ` and ${grouped(places.length - most)} more` : "";
  const where = places[0] === null ? [] : indented(`At ${places.slice(0, most).join(", ")}${rest}`);
  return [...indented(findings[0]?.message ?? ""), ...where.map((line) => paint("dim", line))];
}

function kindLines(kind: FindingKind, findings: Finding[], session: string, most: number): string[] {
  const grade = worstGrade(findings);
  const tests = TESTS.filter((test) => findings.some((finding) => finding.test === test));
  const byMessage = [...groupBy(findings, ({ message }) => message).values()];
  const shown = byMessage.slice(0, most);
  const remedies = new Set(shown.flat().map(({ remedy }) => remedy));
  return [
    "",
    `  ${paint(COLOURS[grade], SIGNS[grade])} ${paint("bold", titleOf(kind))}  ${paint("dim", `rule ${findings[0]?.rule} · ${tests.join(", ")}`)}`,
    ...shown.flatMap((same) => sameMessageLines(same, session, most)),
    ...(byMessage.length > most ? [paint("dim", `    And ${grouped(byMessage.length - most)} more: add --full.`)] : []),
    ...[...remedies].flatMap((remedy) => indented(`→ ${remedy}`)).map((line) => paint("cyan", line)),
  ];
}

export function auditLines({ session, tests, findings, replays }: Audit, info: SessionInfo, isFull: boolean): string[] {
  const kinds = [...groupBy(findings, ({ kind }) => kind)].sort(([, a], [, b]) =>
    worstGrade(a).localeCompare(worstGrade(b)),
  );
  const whole = replays.filter(({ rendered, lost }) => rendered && lost === 0).length;
  const example = findings.find(({ event }) => event !== null);
  return [
    paint("bold", terminalSafe(oneLine(info.name || info.title || "(untitled)", 200))),
    paint("dim", terminalSafe(`${agentNamed(info.agent)?.title ?? info.agent} · ${session}`)),
    "",
    ...TESTS.map((test) => {
      const grade = paint(COLOURS[tests[test]], `${SIGNS[tests[test]]} ${tests[test].padEnd(7)}`);
      return `  ${grade}  ${paint("bold", capitalized(test).padEnd(10))}  ${paint("dim", QUESTIONS[test])}`;
    }),
    ...kinds.flatMap(([kind, own]) => kindLines(kind, own, session, isFull ? Infinity : SHOWN_OF_A_KIND)),
    "",
    paint(
      "dim",
      replays.length > 0
        ? `Everything readable reached ${whole} of ${replays.length} APIs. Nothing was sent.`
        : "It holds no conversation to replay.",
    ),
    ...(example
      ? [paint("dim", terminalSafe(`Read an event with \`carryon show ${example.session} --event ${example.event}\`.`))]
      : []),
  ];
}

const tally = (counts: Record<Grade, number>): [Grade, string][] =>
  (["pass", "partial", "fail"] as const).flatMap((grade) =>
    counts[grade] > 0 ? [[grade, `${SIGNS[grade]}${counts[grade]}`]] : [],
  );

function table(groups: AuditGroup[]): string[] {
  const plain = (text: string): [undefined, string][] => [[undefined, terminalSafe(oneLine(text, 40))]];
  const rows = [
    ["agent", "provider", "sessions", ...TESTS].map((name) => plain(name.toUpperCase())),
    ...groups.map(({ agent, provider, sessions, tests }) => [
      ...[agent, provider, grouped(sessions)].map(plain),
      ...TESTS.map((test) => tally(tests[test])),
    ]),
  ];
  const sizeOf = (cell: [unknown, string][] = []): number => cell.map(([, text]) => text).join(" ").length;
  return rows.map((row, index) => {
    const cells = row.map((cell, column) => {
      const padding = " ".repeat(Math.max(...rows.map((other) => sizeOf(other[column]))) - sizeOf(cell));
      return cell.map(([grade, text]) => (grade ? paint(COLOURS[grade], text) : text)).join(" ") + padding;
    });
    return index === 0 ? paint("dim", cells.join("  ").trimEnd()) : cells.join("  ").trimEnd();
  });
}

export function surveyLines({ groups, sessions }: AuditSummary): string[] {
  if (sessions.length === 0) return ["No sessions to audit. `carryon doctor` shows where Carryon looks."];
  const kinds = groupBy(
    sessions.flatMap(({ id: session, kinds: own }) => own.map((kind) => ({ kind, session }))),
    ({ kind }) => kind,
  );
  const commonest = [...kinds]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(
      ([kind, found]) =>
        `  ${titleOf(kind).padEnd(25)}${counted(found.length, "session").padEnd(16)}${paint("dim", terminalSafe(`carryon audit ${found[0]?.session}`))}`,
    );
  const legend = paint("dim", "Sessions that ✓ pass, are ◐ partial, or ✗ fail.");
  return [...table(groups), legend, ...(commonest.length > 0 ? ["", paint("bold", "Findings"), ...commonest] : [])];
}
