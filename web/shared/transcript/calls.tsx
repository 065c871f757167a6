import type { VNode } from "preact";
import { useContext, useMemo } from "preact/hooks";
import { type CallOutcome, subjectOf } from "../../../src/formats/documents/html/rows.ts";
import { counted, oneLine } from "../../../src/log/text.ts";
import type { Action, EventOf, Issuer, ToolCallPart } from "../../../src/log/types.ts";
import { Badge } from "../controls.tsx";
import { relativeTo } from "../format.ts";
import { Icon, type IconName } from "../icon.tsx";
import { Code } from "./code.tsx";
import { Diff, DiffSize, diffOf } from "./diff.tsx";
import { Fold } from "./fold.tsx";
import { hasMatch } from "./hit.ts";
import { Artifact, Fields, Gap, issuerName, Parts, Sources } from "./parts.tsx";
import { HostContext, RowContext, anchorOf } from "./context.ts";

const ICONS: Record<Action["kind"], IconName> = {
  shell: "shell",
  read: "file",
  write: "edit",
  edit: "edit",
  search: "search",
  fetch: "globe",
  delegate: "agent",
  plan: "list",
  other: "tool",
};

/** A diff this short is worth seeing without a click. */
const SHORT_DIFF_LINES = 24;

type Result = EventOf<"tool-result">;

function Status({ result }: { result: Result | undefined }): VNode | null {
  if (!result) return <Badge>no result</Badge>;
  if (result.exitCode) return <Badge tone="bad">exit {result.exitCode}</Badge>;
  return result.isError ? <Badge tone="bad">failed</Badge> : null;
}

function Output({ result }: { result: Result }): VNode {
  const { linkTo } = useContext(HostContext);
  const isEmpty = result.parts.every((part) => part.type === "text" && !part.text.trim());
  return (
    <>
      <p class="caption">
        <a href={linkTo(result.id)}>Result</a>
        {isEmpty && " · empty"}
        {result.spilled && " · the model saw only this preview"}
        {result.cleared && " · later cleared from the context"}
      </p>
      <Parts parts={result.parts} isOutput />
      {result.spilled && <Artifact part={result.spilled} />}
    </>
  );
}

const Steps = ({ steps }: { steps: NonNullable<Action["steps"]> }): VNode => (
  <ul class="steps">
    {steps.map(({ text, status }, index) => (
      <li key={index}>
        <Badge tone={status === "done" ? "good" : status === "active" ? "accent" : "neutral"}>{status}</Badge> {text}
      </li>
    ))}
  </ul>
);

function Input({ call, diff }: { call: ToolCallPart; diff?: string }): VNode {
  const { input, actions } = call;
  const { command, steps } = actions[0] ?? {};
  const shown = diff ? <Diff diff={diff} /> : steps?.length ? <Steps steps={steps} /> : undefined;
  const { hit } = useContext(RowContext);
  if (shown) {
    const hasHit =
      !!hit && !hasMatch(diff ?? JSON.stringify(steps), hit) && hasMatch(Object.values(input ?? {}).join("\n"), hit);
    return (
      <>
        {shown}
        <Fold icon="tool" kind="light" label="Input" hasHit={hasHit}>
          <Fields value={input} />
        </Fold>
      </>
    );
  }
  if (typeof input === "string") return <Code text={input} language={input === command ? "bash" : undefined} />;
  const fields = Object.entries(input ?? {});
  if (command === undefined || !fields.some(([, value]) => value === command)) return <Fields value={input} />;
  return (
    <>
      <Code text={command} language="bash" />
      {fields.length > 1 && <Fields value={Object.fromEntries(fields.filter(([, value]) => value !== command))} />}
    </>
  );
}

export function Delegation({ event, start }: { event: EventOf<"delegation">; start?: string }): VNode {
  const { linkTo } = useContext(HostContext);
  const facts = [event.model, event.permissions && `permissions: ${event.permissions}`, event.tools?.join(", ")];
  return (
    <div class="card delegation">
      <p class="card-head">
        <Icon name="agent" />
        <strong>Task for {event.name ?? "a sub-agent"}</strong>
        {start ? <a href={linkTo(start)}>See its work</a> : <span class="muted">Its work was not recorded</span>}
      </p>
      <Parts parts={event.task} />
      {facts.some(Boolean) && <p class="caption">{facts.filter(Boolean).join(" · ")}</p>}
    </div>
  );
}

interface CallProps {
  call: ToolCallPart;
  outcome?: CallOutcome;
  /** The event that made the call. */
  event: string;
  threads?: Record<string, string>;
}

export function Call({ call, outcome: { result, delegation, change } = {}, event, threads }: CallProps): VNode {
  const { folder } = useContext(HostContext);
  const diff = useMemo(() => {
    const patch = typeof call.input === "string" && call.input.startsWith("*** Begin Patch") ? call.input : undefined;
    return result?.diff || patch || (change && diffOf(change));
  }, [call.input, result?.diff, change?.before, change?.after]);
  const subject = oneLine(subjectOf(call), 300);
  const isShort = !!diff && !result?.isError && diff.split("\n", SHORT_DIFF_LINES + 1).length <= SHORT_DIFF_LINES;
  return (
    <div class="call" id={result && anchorOf(result.id)}>
      <Fold
        icon={ICONS[change ? "edit" : (call.actions[0]?.kind ?? "other")]}
        label={call.name}
        subject={<code>{relativeTo(folder, subject)}</code>}
        status={[diff && <DiffSize key="size" diff={diff} />, <Status key="status" result={result} />]}
        startsOpen={isShort}
        holds={[event, result?.id]}
      >
        <Input call={call} diff={diff} />
        {result &&
          (diff && !result.isError ? (
            <Fold icon="check" kind="light" label="Result" holds={[result.id]}>
              <Output result={result} />
            </Fold>
          ) : (
            <Output result={result} />
          ))}
      </Fold>
      {delegation && (
        <div id={anchorOf(delegation.id)}>
          <Delegation event={delegation} start={threads?.[delegation.child]} />
        </div>
      )}
    </div>
  );
}

/** A result whose call is on another branch, or was never recorded. */
export const LoneResult = ({ result }: { result: Result }): VNode => (
  <Fold icon="tool" label="Tool result" subject={result.callId} status={<Status result={result} />} holds={[result.id]}>
    {result.diff && <Diff diff={result.diff} />}
    <Output result={result} />
  </Fold>
);

export function HostedTool({ event, issuer }: { event: EventOf<"hosted-tool">; issuer?: Issuer }): VNode {
  const { agent } = useContext(HostContext);
  const { id, kind, name, input, output, evidence, withheld } = event;
  const subject = subjectOf({ type: "tool-call", id, name, input, actions: [] });
  const isSealed = output.some((part) => part.type === "sealed");
  const sources = evidence.map(({ url, title, passage, fetchedLater }) => ({
    url,
    title: fetchedLater ? `${title ?? url} (fetched later: not what the model saw)` : title,
    quote: passage,
  }));
  return (
    <>
      <Fold
        icon={kind === "code" ? "shell" : "globe"}
        label={name}
        subject={<code>{oneLine(subject, 300)}</code>}
        status={<Badge>{sources.length > 0 ? counted(sources.length, "source") : "run by the provider"}</Badge>}
        holds={[id]}
      >
        <Fields value={input} />
        {sources.length > 0 && <Sources sources={sources} />}
        <Parts parts={output.filter((part) => part.type !== "sealed")} isOutput />
      </Fold>
      {(withheld.length > 0 || isSealed) && (
        <Gap title="Withheld by the provider:">
          {withheld.join("; ") || "the tool's output"}. Only{" "}
          {issuerName(issuer ?? { agent: event.wire?.format ?? agent })} can read that.
        </Gap>
      )}
    </>
  );
}
