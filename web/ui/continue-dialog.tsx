import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { counted } from "../../src/log/text.ts";
import type { MovePreview, MoveRequest, MoveResult, MoveTarget } from "../../src/server/ui/protocol.ts";
import type { SessionInfo } from "../../src/sessions/catalogue.ts";
import { pause, useAction, useResource } from "../shared/api.ts";
import { AgentName, Checkbox, Command, Dialog, InlineCode, Notice, Problem, Working } from "../shared/controls.tsx";
import { agentTitle, compact } from "../shared/format.ts";
import { Ledger } from "../shared/ledger.tsx";
import { linkTo } from "./route.ts";
import { get, post, sessionPath } from "./server.ts";

const TYPING_PAUSE_MS = 120;

/** What the reader had chosen or was looking at, if not the live branch. The move forks from `at`. */
export type Start = { from: "step" | "branch"; at: string } | { from: "parent"; at?: undefined };

const STARTS = {
  step: ["Continue from this step in…", ""],
  branch: ["Continue this branch in…", "This moves the branch that was left behind, to its end, and not the live one."],
  parent: ["Continue in…", "This moves the main conversation, not the sub-agent's."],
};

interface Props {
  session: SessionInfo;
  start?: Start;
  onClose: () => void;
}

function PreviewSummary({ preview, agent }: { preview: MovePreview; agent: string }): VNode {
  const { ledger, tokens, budget, secrets, warnings } = preview;
  return (
    <>
      {secrets.length > 0 && (
        <Notice tone="good">
          {counted(secrets.length, "likely secret")} ({[...new Set(secrets)].join(", ")}) will be kept from{" "}
          {agentTitle(agent)}'s provider.
        </Notice>
      )}
      {warnings.map((warning) => (
        <Notice key={warning} tone="warn">
          <InlineCode text={warning} />
        </Notice>
      ))}
      <div class="card account">
        <p class="caption">
          About {compact(tokens)} of the {compact(budget)} tokens that the history may take
        </p>
        <progress value={tokens} max={budget} aria-label="Share of the budget" />
        <Ledger lines={ledger} />
      </div>
    </>
  );
}

function Moved({ result, target, onClose }: { result: MoveResult; target: MoveTarget; onClose: () => void }): VNode {
  const open = (
    <a class="button" href={linkTo(result.session)}>
      Read the new session
    </a>
  );
  return (
    <Dialog title={`Ready in ${agentTitle(target.name)}`} onClose={onClose} actions={open}>
      {!target.isInstalled && (
        <>
          <p>Install {agentTitle(target.name)} first:</p>
          <Command text={target.installCommand} />
        </>
      )}
      <p>Run this in a terminal to carry on:</p>
      <Command text={result.command} />
      <p class="caption">The new session keeps this command, under Resume.</p>
      <PreviewSummary preview={result} agent={target.name} />
    </Dialog>
  );
}

export function ContinueDialog({ session, start, onClose }: Props): VNode {
  const found = useResource((signal) => get<MoveTarget[]>("/targets", {}, signal), []);
  const targets = found.value ?? [];
  const others = targets.filter(({ name }) => name !== session.agent);
  const [choices, setChoices] = useState<Partial<MoveRequest>>({});
  const change = (fields: Partial<MoveRequest>): void => setChoices({ ...choices, ...fields });
  const target =
    targets.find(({ name }) => name === choices.agent) ?? others.find(({ isInstalled }) => isInstalled) ?? others[0];
  const request = { ...choices, agent: target?.name, at: start?.at };
  const preview = useResource(
    async (signal) => {
      if (choices.cwd !== undefined) await pause(TYPING_PAUSE_MS);
      return target && post<MovePreview>(sessionPath(session.id, "preview"), request, signal);
    },
    [choices, target],
  );
  const move = useAction(() => post<MoveResult>(sessionPath(session.id, "move"), request));
  const form = useRef<HTMLFieldSetElement>(null);
  useEffect(() => form.current?.querySelector<HTMLElement>("[type=radio]:checked")?.focus(), [found.value]);

  // Enter may come before the preview of what was typed, and must not move work that the button would not.
  const isReady = !!preview.value && !preview.isLoading && !preview.error;
  const [entered, setEntered] = useState<object>();
  useEffect(() => {
    if (entered !== choices || preview.isLoading) return;
    setEntered(undefined);
    if (isReady) move.start();
  }, [entered, preview.isLoading]);
  if (move.value && target) return <Moved result={move.value} target={target} onClose={onClose} />;

  const [title = "Continue in…", note] = start ? STARTS[start.from] : [];
  const error = found.error ?? preview.error ?? move.error;
  const remedy = error?.code === "folder_not_found" ? "Enter the folder that the project is in now." : error?.remedy;
  const work = move.isLoading
    ? "Writing the new session…"
    : (found.isLoading || preview.isLoading) && "Working out what would travel…";
  const actions = (
    <>
      {work ? <Working key={work}>{work}</Working> : <p class="caption">The original is never changed.</p>}
      <button type="button" class="button primary" disabled={!isReady || move.isLoading} onClick={move.start}>
        Continue in {target ? agentTitle(target.name) : "…"}
      </button>
    </>
  );
  return (
    <Dialog title={title} onClose={onClose} actions={actions}>
      {note && <p>{note}</p>}
      <fieldset ref={form} class="stack" disabled={move.isLoading}>
        <div class="choices" role="radiogroup" aria-label="Agent">
          {targets.map(({ name, isInstalled }) => (
            <label key={name}>
              <input
                type="radio"
                name="agent"
                checked={name === request.agent}
                onChange={() => change({ agent: name })}
              />
              <AgentName agent={name} />
              <small>{name === session.agent ? "as a copy" : isInstalled ? "installed" : "not installed"}</small>
            </label>
          ))}
        </div>
        <label class="field">
          Project folder
          <input
            class="input"
            spellcheck={false}
            placeholder={session.cwd ?? "The folder that Carryon was started in"}
            value={choices.cwd ?? preview.value?.cwd ?? session.cwd ?? ""}
            onInput={(event) => change({ cwd: event.currentTarget.value })}
            onKeyDown={(event) => event.key === "Enter" && !event.isComposing && setEntered(choices)}
          />
        </label>
        <div class="options">
          <Checkbox
            label="Send likely secrets"
            checked={!!request.keepSecrets}
            onChange={(keepSecrets) => change({ keepSecrets })}
          />
          <Checkbox
            label="Go behind compactions"
            checked={request.history === "full"}
            onChange={(isFull) => change({ history: isFull ? "full" : "live" })}
          />
        </div>
      </fieldset>
      {error && <Problem error={{ message: error.message, remedy: remedy ?? "" }} />}
      {target && preview.value && !preview.error && <PreviewSummary preview={preview.value} agent={target.name} />}
    </Dialog>
  );
}
