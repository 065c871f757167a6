import type { VNode } from "preact";
import { useContext, useMemo } from "preact/hooks";
import { type DisplayRow, eventsIn } from "../../../src/formats/documents/html/rows.ts";
import type { Event } from "../../../src/log/types.ts";
import { Badge } from "../controls.tsx";
import { clockTime, dateTime } from "../format.ts";
import { Call, Delegation, HostedTool, LoneResult } from "./calls.tsx";
import { Gap, Parts, PlainPart } from "./parts.tsx";
import { Compaction, Forks, Limit, Move, Note, Record, Records } from "./records.tsx";
import { HostContext, RowContext, anchorOf } from "./context.ts";

const ENDINGS = {
  interrupted: "Interrupted",
  error: "Ended by an error",
  length: "Cut off at the length limit",
  refusal: "Refused",
};

/** A sub-agent's task is as central to its thread as a request is to the main one. */
const isHandedDown = (event: Event): boolean =>
  event.type === "message" && event.injected === "context" && event.thread !== undefined;

function Body({ row: { event, outcomes, quiet, replaced, threads, issuer } }: { row: DisplayRow }): VNode {
  if (quiet?.length) return <Records events={[event, ...quiet]} />;
  switch (event.type) {
    case "message":
      if (event.limit) return <Limit event={event} />;
      if (event.injected && !isHandedDown(event)) return <Record event={event} />;
      return (
        <>
          {event.parts.map((part, index) =>
            part.type === "tool-call" ? (
              <Call key={index} call={part} outcome={outcomes?.[index]} event={event.id} threads={threads} />
            ) : (
              <PlainPart key={index} part={part} among={event.parts} />
            ),
          )}
          {event.incomplete && <Badge tone="warn">{ENDINGS[event.incomplete]}</Badge>}
        </>
      );
    case "agent-message":
      return <Parts parts={event.parts} />;
    case "tool-result":
      return <LoneResult result={event} />;
    case "hosted-tool":
      return <HostedTool event={event} issuer={issuer} />;
    case "delegation":
      return <Delegation event={event} start={threads?.[event.child]} />;
    case "compaction":
      return <Compaction event={event} replaced={replaced} />;
    case "move":
      return <Move event={event} />;
    case "note":
      return <Note event={event} />;
    case "erased":
      return <Gap title="Erased.">Only a digest of this {event.was} remains.</Gap>;
    default:
      return <Record event={event} />;
  }
}

function speakerOf({ event, continues }: DisplayRow): { voice: string; name?: string } {
  if (event.type === "agent-message") return { voice: "agent-to-agent", name: `${event.from} to ${event.to}` };
  if (event.type === "hosted-tool") return { voice: "model", name: continues ? undefined : "Assistant" };
  if (isHandedDown(event)) return { voice: "user", name: "Given to the sub-agent" };
  if (event.type !== "message" || event.injected) return { voice: "record" };
  if (event.role === "user") return { voice: "user", name: event.thread === undefined ? "User" : "Parent agent" };
  return { voice: "model", name: continues ? undefined : (event.model ?? "Assistant") };
}

function Tools({ row }: { row: DisplayRow }): VNode {
  const { linkTo, linkToSession, rawUrl, continueFrom, isStatic } = useContext(HostContext);
  const { id, at, origin, type } = row.event;
  const zone = isStatic ? "UTC" : undefined;
  const canFork = continueFrom && (type === "message" || type === "compaction");
  // A fork from a call includes its result.
  const last = eventsIn(row).reduce((latest, event) => (event.seq > latest.seq ? event : latest));
  return (
    <div class="row-tools">
      {canFork && (
        <button type="button" onClick={() => continueFrom(last.id)}>
          Continue from here
        </button>
      )}
      {origin && linkToSession && <a href={linkToSession(origin.session, origin.event)}>Original</a>}
      {rawUrl && (
        <a href={rawUrl(row)} target="_blank" rel="noreferrer">
          JSON
        </a>
      )}
      <a class="permalink" href={linkTo(id)} title={`Link to event ${id}, ${dateTime(at, zone)}`}>
        <time dateTime={at}>{clockTime(at, zone)}</time>
      </a>
    </div>
  );
}

function isCutInFolds({ event, quiet, outcomes = {} }: DisplayRow): boolean {
  if (event.type !== "message") return !!quiet;
  const isCutInSight = event.parts.some((part) => part.type === "text" && part.text.endsWith("…"));
  if (event.injected) return !isHandedDown(event);
  return !isCutInSight && !Object.values(outcomes).some(({ delegation }) => delegation);
}

export function TranscriptRow({ row }: { row: DisplayRow }): VNode {
  const { target, hit, showWhole } = useContext(HostContext);
  const { event, forks, clipped } = row;
  const { voice, name } = speakerOf(row);
  const isTarget = target !== undefined && eventsIn(row).some(({ id }) => id === target);
  const ownHit = isTarget ? hit : undefined;
  const own = useMemo(() => ({ id: event.id, hit: ownHit }), [event.id, ownHit]);
  const classes = ["row", voice, name === undefined ? "unnamed" : "named", isTarget && "target"];
  return (
    <>
      {forks && <Forks title={`${forks.length} branches`} forks={forks} />}
      <article id={anchorOf(event.id)} class={classes.filter(Boolean).join(" ")} tabIndex={-1}>
        {name !== undefined && <p class="speaker">{name}</p>}
        <div class="row-body">
          <RowContext.Provider value={own}>
            <Body row={row} />
          </RowContext.Provider>
          {clipped && (
            <p class={isCutInFolds(row) ? "caption when-open" : "caption"}>
              Long text is cut short here.{" "}
              {showWhole && (
                <button type="button" class="link" onClick={() => showWhole(event.id)}>
                  Show more
                </button>
              )}
            </p>
          )}
        </div>
        <Tools row={row} />
      </article>
    </>
  );
}

/** Draws rows from `Outline`. Wrap it in `HostContext.Provider` to say where links and images lead. */
export const Transcript = ({ rows }: { rows: DisplayRow[] }): VNode => (
  <div class="transcript">
    {rows.map((row) => (
      <TranscriptRow key={row.event.id} row={row} />
    ))}
  </div>
);
