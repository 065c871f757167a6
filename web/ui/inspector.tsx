import type { ComponentChildren, VNode } from "preact";
import type { Cost } from "../../src/continuity/cost.ts";
import { counted, grouped } from "../../src/log/text.ts";
import type { ListEntry, SessionDetails, RowsPage, LineageSession } from "../../src/server/ui/protocol.ts";
import type { useResource } from "../shared/api.ts";
import { Command, Notice, Problem } from "../shared/controls.tsx";
import { agentTitle, ago, compact, dollars } from "../shared/format.ts";
import { SubAgentTree } from "../shared/transcript/sub-agents.tsx";
import { AuditCard } from "./audit-card.tsx";
import { Ending, titleOf } from "./facts.tsx";
import { linkTo } from "./route.ts";

const Panel = ({ title, children }: { title: string; children: ComponentChildren }): VNode => (
  <section aria-label={title}>
    <h2 class="panel-title">{title}</h2>
    {children}
  </section>
);

function describeArrival({ arrival, updatedAt }: LineageSession, index: number, line: LineageSession[]): string {
  if (!arrival) return index === 0 ? "Where it began" : `A fork, ${ago(updatedAt)}`;
  const from = line.find(({ id }) => id === arrival.from);
  const sent = arrival.ledger.reduce((sum, { fate, count }) => sum + (fate === "archived" ? 0 : count), 0);
  return `${counted(sent, "item")} from ${from ? agentTitle(from.agent) : "a session that is gone"}, ${ago(arrival.at)}`;
}

const LineOfMoves = ({
  line,
  current,
  entries,
}: {
  line: LineageSession[];
  current: string;
  entries: Props["entries"];
}): VNode => (
  <ol class="line">
    {line.map((stop, index) => (
      <li key={stop.id} data-agent={stop.agent}>
        <a href={linkTo(stop.id)} aria-current={stop.id === current}>
          <span>
            <b>{agentTitle(stop.agent)}</b> {stop.machine && <span class="muted">on {stop.machine}</span>}
          </span>
          <small>{describeArrival(stop, index, line)}</small>
          {line[0] && titleOf(stop) !== titleOf(line[0]) && <small class="ending">{titleOf(stop)}</small>}
          <Ending session={entries.get(stop.id) ?? stop} />
        </a>
      </li>
    ))}
  </ol>
);

function Costs({ cost: { estimate, models } }: { cost: Cost }): VNode {
  if (models.length === 0) return <p class="caption">No tokens were counted in this session.</p>;
  return (
    <>
      <dl class="costs">
        {models.map(({ model, input, output, estimate: own }) => (
          <div key={model}>
            <dt>
              {model ?? "An unnamed model"}{" "}
              <small>
                {compact(input)} tokens in, {compact(output)} out
              </small>
            </dt>
            <dd>{own === null ? "no price" : dollars(own)}</dd>
          </div>
        ))}
        {models.length > 1 && (
          <div>
            <dt>Total</dt>
            <dd>{estimate === null ? "unknown" : dollars(estimate)}</dd>
          </div>
        )}
      </dl>
      <p class="caption">An estimate at list prices, not your bill.</p>
    </>
  );
}

interface Props {
  page: RowsPage;
  details: ReturnType<typeof useResource<SessionDetails>>;
  entries: Map<string, ListEntry>;
}

export function Inspector({
  page: { session, version, view },
  details: { value: details, error, retry },
  entries,
}: Props): VNode {
  const problem = error && <Problem error={error} onRetry={retry} />;
  if (!details)
    return (
      <section class="inspector" aria-label="Overview">
        {problem}
      </section>
    );
  const { line, subAgents, damage, resume } = details;
  const facts = {
    ...(session.name !== undefined && session.title && { Title: session.title }),
    Requests: grouped(details.requests),
    "Tool calls": grouped(details.calls),
    Events: grouped(details.events),
    Models: details.models.join(", ") || "not recorded",
    Id: <code>{session.id}</code>,
  };
  return (
    <section class="inspector" aria-label="Overview">
      {problem}
      {damage.length > 0 && (
        <Notice tone="warn">
          <strong>Some lines could not be read.</strong> The rest is shown.
          {damage.map((fault, index) => (
            <p key={index} class="caption">
              {fault}
            </p>
          ))}
        </Notice>
      )}
      {resume && (
        <Panel title="Resume">
          <Command text={resume} />
        </Panel>
      )}
      <Panel title="Audit">
        <AuditCard session={session.id} version={version} />
      </Panel>
      <Panel title="Moves">
        {line.length > 1 || line[0]?.arrival ? (
          <LineOfMoves entries={entries} line={line} current={session.id} />
        ) : (
          <p class="caption">This work has only been in {agentTitle(session.agent)}.</p>
        )}
      </Panel>
      <Panel title="Sub-agents">
        {subAgents.length > 0 ? (
          <SubAgentTree agents={subAgents} thread={view.thread} />
        ) : (
          <p class="caption">Nothing was delegated.</p>
        )}
      </Panel>
      <Panel title="Cost">
        <Costs cost={details.cost} />
      </Panel>
      <Panel title="About">
        <dl class="fields">
          {Object.entries(facts).map(([name, value]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ))}
        </dl>
      </Panel>
    </section>
  );
}
