import { messageOf } from "../log/errors.ts";
import { groupBy } from "../log/lists.ts";
import { isOutput, partsOf } from "../log/parts.ts";
import type { Event } from "../log/types.ts";
import { describe, joinSessionRefs, liveSessions } from "../sessions/catalogue.ts";
import { loadSession, WHOLE } from "../sessions/load.ts";
import type { Workspace } from "../sessions/workspace.ts";
import { auditSession } from "./audit.ts";
import { type FindingKind, type Grade, perTest, type TestName, TESTS, worstOf } from "./findings.ts";

export interface GradedSession {
  id: string;
  agent: string;
  provider: string;
  tests: Record<TestName, Grade>;
  kinds: FindingKind[];
}

/** The sessions of one agent with one provider. */
export interface AuditGroup {
  agent: string;
  provider: string;
  sessions: number;
  /** How many sessions got each grade. */
  tests: Record<TestName, Record<Grade, number>>;
  /** How many sessions have each kind of finding. */
  findings: Partial<Record<FindingKind, number>>;
}

export interface AuditSummary {
  /** The worst grade of any session. */
  tests: Record<TestName, Grade>;
  groups: AuditGroup[];
  sessions: GradedSession[];
  /** What could not be read, and so has no grade. */
  failed: { where: string; reason: string }[];
}

const MAKERS = {
  anthropic: /claude/i,
  openai: /gpt|codex|davinci|^(openai\/)?o\d/i,
  google: /gemini/i,
  mistral: /stral/i,
  deepseek: /deepseek/i,
};

/** The server that the last reply names or, as most agents' files name none, the maker of its model. */
function providerOf(events: Event[], agent: string): string {
  const replies = events.filter((event) => isOutput(event) && event.thread === undefined);
  const model = replies.flatMap((event) => (event.type === "message" && event.model) || []).at(-1);
  const seals = replies.flatMap(partsOf).filter((part) => part.type === "sealed");
  const endpoint = seals.findLast(({ issuer }) => issuer.model === model)?.issuer.endpoint ?? "";
  const host = URL.canParse(endpoint) ? new URL(endpoint).hostname : "";
  if (host) return /(?:^|\.)(anthropic|openai|google)(?:apis)?\.com$/.exec(host)?.[1] ?? host;
  return Object.entries(MAKERS).find(([, pattern]) => pattern.test(model ?? agent))?.[0] ?? "unknown";
}

function groupsOf(sessions: GradedSession[]): AuditGroup[] {
  const groups = [...groupBy(sessions, ({ agent, provider }) => `${agent} ${provider}`).values()].map((own) => {
    const [{ agent, provider }] = own;
    const tests = perTest(() => ({ pass: 0, partial: 0, fail: 0 }));
    const findings: AuditGroup["findings"] = {};
    for (const graded of own) {
      for (const test of TESTS) tests[test][graded.tests[test]]++;
      for (const kind of graded.kinds) findings[kind] = (findings[kind] ?? 0) + 1;
    }
    return { agent, provider, sessions: own.length, tests, findings };
  });
  return groups.sort((a, b) => b.sessions - a.sessions || a.agent.localeCompare(b.agent));
}

/** Audits every session with the agents and in the archive, one at a time. */
export async function auditAll(
  workspace: Workspace,
  progress?: (done: number, total: number) => void,
): Promise<AuditSummary> {
  const failed: AuditSummary["failed"] = [];
  const live = liveSessions(workspace.machine, (reason, agent) => failed.push({ where: agent?.name ?? "", reason }));
  const candidates = joinSessionRefs(live, await workspace.store.sessions());
  const sessions: GradedSession[] = [];
  for (const [index, candidate] of candidates.entries()) {
    progress?.(index, candidates.length);
    try {
      if (!(await describe(workspace, candidate))) continue;
      const loaded = await loadSession(workspace, candidate, WHOLE);
      if (!loaded.events.some(isOutput) && loaded.damage.length === 0) continue;
      const { session, tests, findings } = await auditSession(workspace, loaded);
      const kinds = [...new Set(findings.map(({ kind }) => kind))];
      sessions.push({
        id: session,
        agent: loaded.info.agent,
        provider: providerOf(loaded.events, loaded.info.agent),
        tests,
        kinds,
      });
    } catch (error) {
      failed.push({ where: candidate.id, reason: messageOf(error) });
    }
  }
  const tests = perTest((test) => worstOf(sessions.map((graded) => graded.tests[test])));
  return { tests, groups: groupsOf(sessions), sessions, failed };
}
