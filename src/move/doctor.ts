import { execFile } from "node:child_process";
import { mkdtempSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Advice, type Agent, isTarget } from "../formats/agents/common/agent.ts";
import { testedRelease, testedVersion } from "../formats/agents/common/tested-versions.ts";
import { AGENTS } from "../formats/agents/registry.ts";
import type { Machine } from "../io/machine.ts";
import { directCommand, findProgram, isBatchFile } from "../io/programs.ts";
import { CarryonError, messageOf } from "../log/errors.ts";
import { counted } from "../log/text.ts";
import { readWithinLimit } from "../sessions/load.ts";

export interface AgentReport {
  agent: string;
  /** Where its program is, or null if it is not on the PATH. */
  program: string | null;
  /** The program's, or else the newest that wrote a session. */
  version: string | null;
  /** Of the same major version, if that was tested. Empty if the files that were read do not say. */
  testedVersion: string;
  /** Whether the tests run the agent itself, or only read its files. */
  proof: "real program" | "files only";
  root: string;
  sessions: number;
  /** How many of the newest sessions were read through. */
  examined: number;
  unknownRecords: Record<string, number>;
  findings: Advice[];
}

// A format changes in its newest sessions, so those are enough.
const EXAMINED_SESSIONS = 20;
const EXAMINED_BYTES = 100 * 1024 * 1024;
/** Every installed agent starts at once, and some unpack themselves first. */
const VERSION_TIMEOUT_MS = 30_000;

const compareVersions = (a: string, b: string): number => a.localeCompare(b, "en", { numeric: true });

/** Runs in a throwaway home, since some agents set up or migrate their folder whatever they are asked. */
async function versionOf(found: string, machine: Machine): Promise<string | undefined> {
  const home = mkdtempSync(join(tmpdir(), "carryon-doctor-"));
  const { PATH, SystemRoot } = machine.env;
  const [program, ...first] = directCommand(found, machine);
  const shell = isBatchFile(program);
  const options = {
    cwd: home,
    env: { PATH, SystemRoot, HOME: home, USERPROFILE: home },
    timeout: VERSION_TIMEOUT_MS,
    shell,
  };
  const output = await new Promise<string>((resolve) => {
    execFile(shell ? `"${program}"` : program, [...first, "--version"], options, (_error, stdout, stderr) =>
      resolve(stdout || stderr),
    );
  });
  // A process that the agent started may still be writing there.
  await rm(home, { recursive: true, force: true, maxRetries: 5 }).catch(() => {});
  return /\d+\.\d+\.\d+/.exec(output)?.[0];
}

const adviceFor = (error: unknown): Advice => ({
  problem: messageOf(error),
  remedy: error instanceof CarryonError ? error.remedy : "Please report this.",
});

function examineSessions(agent: Agent, machine: Machine, report: AgentReport): string[] {
  const versions: string[] = [];
  let bytes = 0;
  let damaged = 0;
  for (const found of agent.find(machine).sort((a, b) => b.updatedMs - a.updatedMs)) {
    try {
      const summary = agent.summarize(found, machine);
      if (!summary) continue;
      report.sessions++;
      if (summary.version) versions.push(summary.version);
      if (report.examined >= EXAMINED_SESSIONS || bytes > EXAMINED_BYTES) continue;
      const source = agent.open(found, machine);
      const { events, damage } = readWithinLimit(agent, source);
      report.examined++;
      bytes += source.files[0].size;
      damaged += Number(damage.length > 0);
      for (const event of events) {
        if (event.type === "native") report.unknownRecords[event.kind] = (report.unknownRecords[event.kind] ?? 0) + 1;
      }
    } catch (error) {
      report.findings.push(adviceFor(error));
    }
  }
  if (damaged > 0) {
    const remedy = `If one will not resume, make a repaired copy: carryon continue SESSION --in ${isTarget(agent) ? agent.name : "AGENT"}`;
    report.findings.push({ problem: `Damaged lines in ${counted(damaged, "recent session")}.`, remedy });
  }
  return versions.filter((version) => /^\d+\.\d+/.test(version));
}

async function examine(agent: Agent, machine: Machine): Promise<AgentReport> {
  const program = agent.program === undefined ? undefined : findProgram(agent.program, machine);
  const installed = program === undefined ? undefined : await versionOf(program, machine);
  const report: AgentReport = {
    agent: agent.name,
    program: program ?? null,
    version: null,
    testedVersion: "",
    proof: testedRelease(agent.name)?.package ? "real program" : "files only",
    root: agent.root(machine),
    sessions: 0,
    examined: 0,
    unknownRecords: Object.create(null) as Record<string, number>,
    findings: [],
  };
  let recorded: string | undefined;
  try {
    recorded = examineSessions(agent, machine, report).sort(compareVersions).at(-1);
    if (program !== undefined || report.sessions > 0) report.findings.push(...agent.advise(machine));
  } catch (error) {
    report.findings.push(adviceFor(error));
  }
  report.version = installed ?? recorded ?? null;
  const testedFor = (version = ""): string => testedVersion(agent.name, Number.parseInt(version, 10));
  report.testedVersion = testedFor(installed ?? recorded);
  const newer = [installed, recorded].find(
    (version) => version && testedFor(version) && compareVersions(version, testedFor(version)) > 0,
  );
  if (newer) {
    report.findings.push({
      problem: `Version ${newer} is newer than ${testedFor(newer)}, the last that Carryon was tested with.`,
      remedy: "Upgrade Carryon. Until then, check after a move that the agent shows the history.",
    });
  }
  const unknown = Object.entries(report.unknownRecords).map(([kind, count]) => `${kind} (${count})`);
  if (unknown.length > 0) {
    report.findings.push({
      problem: `Record types that Carryon does not know: ${unknown.join(", ")}.`,
      remedy: "They are archived, but no move sends them. Upgrade Carryon, which then reads them again.",
    });
  }
  return report;
}

export const examineAgents = (machine: Machine): Promise<AgentReport[]> =>
  Promise.all(AGENTS.map((agent) => examine(agent, machine)));
