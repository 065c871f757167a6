// The events that are no part of the talk itself.
import type { VNode } from "preact";
import { useContext } from "preact/hooks";
import type { Fork, EventSummary } from "../../../src/formats/documents/html/rows.ts";
import { counted, oneLine, textOf } from "../../../src/log/text.ts";
import type { Event, EventOf } from "../../../src/log/types.ts";
import { Badge } from "../controls.tsx";
import { agentTitle, clockTime, dateTime, relativeTo, sentence, withoutColours } from "../format.ts";
import { Icon } from "../icon.tsx";
import { Ledger } from "../ledger.tsx";
import { Code } from "./code.tsx";
import { Fold } from "./fold.tsx";
import { Markdown } from "./markdown.tsx";
import { Fields, Gap, issuerName, Parts } from "./parts.tsx";
import { HostContext, anchorOf } from "./context.ts";

export function Compaction({
  event,
  replaced = [],
}: {
  event: EventOf<"compaction">;
  replaced?: EventSummary[];
}): VNode {
  const { linkTo, folder } = useContext(HostContext);
  const more = event.replaced.length - replaced.length;
  return (
    <div class="card compaction">
      <p class="card-head">
        <Icon name="compact" />
        <strong>Context compacted</strong>
        <span class="muted">
          {counted(event.replaced.length, "event")} replaced{event.kept.length > 0 && `, ${event.kept.length} kept`}
        </span>
      </p>
      <div class="sides">
        <div>
          <p class="caption">What it replaced</p>
          <ol class="gists" tabIndex={0}>
            {replaced.map(({ id, who, text }) => (
              <li key={id}>
                <a href={linkTo(id)}>
                  <b>{who}</b> <span>{relativeTo(folder, withoutColours(text))}</span>
                </a>
              </li>
            ))}
            {more > 0 && <li class="muted">and {counted(more, "more event")}</li>}
            {event.replaced.length === 0 && <li class="muted">The log holds nothing from before it.</li>}
          </ol>
        </div>
        <div>
          <p class="caption">What the model got instead</p>
          {event.summary?.trim() && (
            <div class="summary" tabIndex={0}>
              <Markdown text={event.summary} />
            </div>
          )}
          {!event.summary?.trim() && (
            <Gap title={event.sealed ? "Sealed summary." : "No summary was recorded."}>
              {event.sealed && `Only ${issuerName(event.sealed.issuer)} can read it. `}A move rebuilds the context from
              the events that it replaced.
            </Gap>
          )}
        </div>
      </div>
      {event.instructions && (
        <Fold icon="list" kind="light" label="Instructions for the summary" subject={oneLine(event.instructions)}>
          <Code text={event.instructions} />
        </Fold>
      )}
    </div>
  );
}

export function Forks({ title, forks }: { title: string; forks: Fork[] }): VNode {
  const { linkTo, isStatic } = useContext(HostContext);
  const zone = isStatic ? "UTC" : undefined;
  return (
    <div class="forks" role="group" aria-label={title}>
      <span class="caption">
        <Icon name="branch" /> {title}
      </span>
      {forks.map(({ id, text, at, isShown, isLive }, index) => (
        <a key={id} href={linkTo(id)} aria-current={isShown} title={`${text}\n${dateTime(at, zone)}`}>
          {forks.length > 1 && <b>{index + 1}</b>} <span class="fork-text">{text || "Another branch"}</span>{" "}
          <time dateTime={at}>{clockTime(at, zone)}</time> {isLive && <Badge tone="good">live</Badge>}
        </a>
      ))}
    </div>
  );
}

export function Move({ event }: { event: EventOf<"move"> }): VNode {
  const { linkToSession } = useContext(HostContext);
  const label = `${event.direction === "to" ? "Continued in" : "Arrived from"} ${agentTitle(event.agent)}`;
  return (
    <Fold icon="arrow" kind="move" label={label} status={event.redacted && <Badge>redacted</Badge>} holds={[event.id]}>
      <Ledger lines={event.ledger} />
      {linkToSession && <a href={linkToSession(event.session)}>Open that session</a>}
    </Fold>
  );
}

export function Limit({ event: { limit, parts } }: { event: EventOf<"message"> }): VNode {
  const zone = useContext(HostContext).isStatic ? "UTC" : undefined;
  return (
    <div class="card limit">
      <p class="card-head">
        <Icon name="partial" />
        <strong>Stopped at a limit</strong>
        {limit?.resetsAt && <span class="muted">until {dateTime(limit.resetsAt, zone)}</span>}
      </p>
      <p class="caption">{textOf(parts)}</p>
    </div>
  );
}

export const Note = ({ event }: { event: EventOf<"note"> }): VNode => (
  <div class="card">
    <p class="card-head">
      <Icon name="note" />
      <strong>{sentence(event.kind)}</strong>
    </p>
    <Markdown text={event.text} />
    {(event.reason || event.rejected) && <Fields value={{ reason: event.reason, rejected: event.rejected }} />}
  </div>
);

function headingOf(event: Event): [label: string, subject?: string] {
  switch (event.type) {
    case "instructions":
      if (event.kind === "tools") return ["Tool definitions", event.tools?.map(({ name }) => name).join(", ")];
      return [`${sentence(event.kind)} instructions`, event.path ?? event.text];
    case "message": {
      const labels = { context: "Added context", boilerplate: "Harness", notice: "Notice", arrival: "Arrival note" };
      return [labels[event.injected ?? "context"], textOf(event.parts)];
    }
    case "native":
      return ["Unknown record", event.kind];
    case "remote":
      return [event.deleted ? "Remote copy deleted" : "Remote copy", `${event.kind} ${event.remoteId}`];
    case "checkpoint":
      return ["Checkpoint", event.checks.map(({ command, exitCode }) => `${command}: exit ${exitCode}`).join(", ")];
    case "repository":
      return ["Repository", [event.remote ?? event.root, event.branch].filter(Boolean).join(", ")];
    case "changes":
      return ["Uncommitted changes", event.files.map(({ path }) => path).join(", ") || "none"];
    case "transition":
      return [sentence(event.name), `${event.from} → ${event.to}, by ${event.actor}`];
    case "grant":
    case "execution":
      return [`${sentence(event.type)} ${event.change}`, `by ${event.actor}`];
    case "state":
      return ["State changed", `${event.key}, by ${event.actor}`];
    default:
      return [sentence(event.type)];
  }
}

function Content({ event }: { event: Event }): VNode {
  if (event.type === "message") return <Parts parts={event.parts} isOutput />;
  if (event.type === "instructions" && event.text !== undefined && !event.tools) return <Code text={event.text} />;
  const { id: _id, seq: _seq, at: _at, type: _type, parent: _parent, thread: _thread, ...fields } = event;
  return <Fields value={fields} />;
}

/** Any event as a line that unfolds to all of its fields. */
export function Record({ event }: { event: Event }): VNode {
  const [label, subject = ""] = headingOf(event);
  return (
    <Fold icon="note" kind="light" label={label} subject={withoutColours(oneLine(subject, 160))} holds={[event.id]}>
      <Content event={event} />
    </Fold>
  );
}

export function Records({ events }: { events: Event[] }): VNode {
  const labels = [...new Set(events.map((event) => headingOf(event)[0]))].join(", ");
  const label = `${events.length} records of the harness`;
  return (
    <Fold icon="note" kind="light" label={label} subject={labels} holds={events.map(({ id }) => id)}>
      {events.map((event, index) => (
        <div key={event.id} id={index > 0 ? anchorOf(event.id) : undefined}>
          <Record event={event} />
        </div>
      ))}
    </Fold>
  );
}
