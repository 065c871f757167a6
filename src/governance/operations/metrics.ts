import { addCounts, type CallContext, KIND } from "../engine/call.ts";
import { scan, type SessionTally } from "../engine/indexes.ts";
import { sweepDue } from "../engine/sweep.ts";
import { countsOf, saveUnsaved, type Totals } from "../engine/totals.ts";
import { canReach, isUnlimited } from "../model/isolation.ts";
import { isLive } from "../model/lifecycle.ts";
import { counter, type Metrics } from "../model/reports.ts";
import { status } from "../model/session.ts";
import { utc } from "../model/time.ts";

const DAYS = 30;
const PAGE = 2000;

const zeroes = <Key extends string>(keys: Key[]): Record<Key, number> =>
  Object.fromEntries(keys.map((key) => [key, 0])) as Record<Key, number>;

export async function getMetrics(call: CallContext): Promise<Metrics> {
  await sweepDue(call, "clocks");
  await saveUnsaved(call);
  const now = call.now();
  const days = Array.from({ length: DAYS }, (_, index) => {
    const day = utc(Date.parse(now) - (DAYS - 1 - index) * 86_400_000).slice(0, 10);
    return { day, opened: 0, closed: 0 };
  });
  const byDay = new Map(days.map((entry) => [entry.day, entry]));
  const mark = (time: string | undefined, what: "opened" | "closed"): void => {
    const entry = byDay.get(time?.slice(0, 10) ?? "");
    if (entry) entry[what]++;
  };
  const totals = zeroes(counter.options);
  const gauges = { sessions: zeroes(status.options), withoutOwner: 0, withoutGoal: 0, overdueWaits: 0 };
  for await (const row of scan(call.store, KIND.tally, {}, PAGE)) {
    const tally = row.value as SessionTally;
    if (!canReach(call.rules, call.caller, tally)) continue;
    gauges.sessions[tally.status]++;
    if (isLive(tally.status) && !tally.user && !tally.group) gauges.withoutOwner++;
    if (isLive(tally.status) && !tally.hasGoal) gauges.withoutGoal++;
    if (tally.waitsUntil && now >= tally.waitsUntil) gauges.overdueWaits++;
    mark(tally.createdAt, "opened");
    mark(tally.closedAt, "closed");
    addCounts(totals, countsOf(tally.counts));
  }
  for await (const row of scan(call.store, KIND.totals, {}, PAGE)) {
    const { labels, counts } = row.value as Totals;
    if (labels ? canReach(call.rules, call.caller, labels) : isUnlimited(call.caller)) addCounts(totals, counts);
  }
  const costPerCompletedSession = totals.completed > 0 ? totals.costOfCompleted / totals.completed : 0;
  return { ...gauges, costPerCompletedSession, totals, days };
}
