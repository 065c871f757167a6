import type { VNode } from "preact";
import type { UsageLimit } from "../../src/log/types.ts";
import type { ListEntry } from "../../src/server/ui/protocol.ts";
import { AgentName, Badge } from "../shared/controls.tsx";
import { ago, dateTime, dayTime } from "../shared/format.ts";
import { Icon, type IconName } from "../shared/icon.tsx";

export const titleOf = ({ name, title }: Pick<ListEntry, "name" | "title">): string =>
  name || title || "Untitled session";

const Fact = ({ icon, name, value }: { icon: IconName; name: string; value?: string }): VNode | null =>
  value ? (
    <span class="place" title={`${name} ${value}`}>
      <Icon name={icon} /> <span class="unseen">{name} </span>
      {value}
    </span>
  ) : null;

export const Ago = ({ at }: { at: string }): VNode => (
  <time dateTime={at} title={dateTime(at)}>
    {ago(at)}
  </time>
);

export const Folder = ({ agent, place }: { agent: string; place?: string | null }): VNode => (
  <>
    <AgentName agent={agent} /> {place && <span class="place">{place}</span>}{" "}
  </>
);

/** Its git branch, and its machine if that is another. */
export const Origin = ({ session }: { session: Pick<ListEntry, "branch" | "machine"> }): VNode => (
  <>
    <Fact icon="branch" name="Git branch" value={session.branch} />{" "}
    <Fact icon="machine" name="From the machine" value={session.machine} />{" "}
  </>
);

export function LimitBadge({ limit: { resetsAt = "" } }: { limit: UsageLimit }): VNode {
  const ms = Date.parse(resetsAt);
  const rest = ms > Date.now() ? ` until ${dayTime(resetsAt)}` : Number.isNaN(ms) ? "" : ", since reset";
  return <Badge tone={ms <= Date.now() ? "neutral" : "warn"}>stopped at a limit{rest}</Badge>;
}

/** Tells a session from its sibling forks. */
export const Ending = ({ session: { id, ending } }: { session: Pick<ListEntry, "id" | "ending"> }): VNode | null =>
  ending === undefined ? null : (
    <small class="ending" title={ending}>
      <code>{id.slice(0, 6)}</code> {ending && `Ends: ${ending}`}
    </small>
  );
