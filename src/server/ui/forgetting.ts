import type { ErasureReport } from "../../archive/forget/remaining.ts";
import type { ForgetSessionsPlan } from "../../archive/forget/sessions.ts";
import type { Machine } from "../../io/machine.ts";
import { readVaults } from "../../sessions/vaults.ts";
import type { ForgetResult, ForgetSurvey, SessionName } from "./protocol.ts";

const nameOf = ({ id, agent, title, name, ending }: SessionName): SessionName => ({ id, agent, title, name, ending });

export const surveyOf = ({ targets, relatives, remote }: ForgetSessionsPlan, machine: Machine): ForgetSurvey => ({
  targets: targets.map(nameOf),
  hasVault: readVaults(machine).length > 0,
  relatives: relatives.length,
  remotes: remote.length,
});

/** The report speaks to a reader of the command's flags and ids. The page names sessions, and gives whole commands. */
export function forgetResultOf(report: ErasureReport, plan: ForgetSessionsPlan, listed: SessionName[]): ForgetResult {
  const sessions = new Map(listed.map((session) => [`session ${session.id}`, session]));
  const remaining = report.remaining.map((copy): ForgetResult["remaining"][number] => {
    const { where } = copy;
    const session = sessions.get(where);
    if (session) {
      const isRelative = plan.relatives.some(({ id }) => id === session.id);
      const holds = isRelative ? "A fork or move that holds copies of its turns." : "Its handoff may quote it.";
      return { where, session: nameOf(session), reason: `${holds} Open it to forget it too.` };
    }
    const owner = plan.targets.find(({ live }) => live?.path === where);
    if (!owner?.live) return copy;
    const reason = `${owner.live.agent.title}'s own copy. To delete it too:`;
    return { where, reason, command: `carryon forget ${owner.id} --source` };
  });
  return { sessions: report.sessions, vaults: report.vaults ?? [], remaining };
}
