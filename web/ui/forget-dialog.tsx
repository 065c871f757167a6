import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { counted } from "../../src/log/text.ts";
import type { ForgetSurvey, ForgetResult } from "../../src/server/ui/protocol.ts";
import type { SessionInfo } from "../../src/sessions/catalogue.ts";
import { useAction, useResource } from "../shared/api.ts";
import { AgentName, Checkbox, Command, Dialog, Notice, Problem, InlineCode, Working } from "../shared/controls.tsx";
import { Ending, titleOf } from "./facts.tsx";
import { linkTo } from "./route.ts";
import { post, sessionPath } from "./server.ts";

function Done({ result: { sessions, vaults, remaining } }: { result: ForgetResult }): VNode {
  const leave = (): void => location.replace(linkTo());
  const action = (
    <button type="button" class="button primary" onClick={leave}>
      Done
    </button>
  );
  return (
    <Dialog title="Forgotten" onClose={leave} actions={action}>
      <Notice tone="good">Erased {counted(sessions.length, "session")}. No sync or import will bring it back.</Notice>
      {vaults.map((url) => (
        <p key={url}>
          Erased in the vault at <code>{url}</code> too. Each other machine follows at its next push or pull.
        </p>
      ))}
      {remaining.length > 0 && <h3>Copies that remain</h3>}
      {remaining.map(({ where, reason, session, command }) => (
        <div key={where} class="finding warn">
          {session ? (
            <p>
              <AgentName agent={session.agent} /> <a href={linkTo(session.id)}>{titleOf(session)}</a>
            </p>
          ) : (
            <code>{where}</code>
          )}
          {session && <Ending session={session} />}
          <p class="muted">
            <InlineCode text={reason} />
          </p>
          {command && <Command text={command} />}
        </div>
      ))}
      <p class="caption">Earlier exports and backups are not changed.</p>
    </Dialog>
  );
}

export function ForgetDialog({ session, onClose }: { session: SessionInfo; onClose: () => void }): VNode {
  const [lineage, setLineage] = useState(false);
  const [source, setSource] = useState(false);
  const survey = useResource(
    (signal) => post<ForgetSurvey>(sessionPath(session.id, "survey"), { lineage }, signal),
    [lineage],
  );
  const forget = useAction(() => post<ForgetResult>(sessionPath(session.id, "forget"), { lineage, source }));
  if (forget.value) return <Done result={forget.value} />;

  const { targets = [session], relatives = 0, remotes = 0, hasVault } = survey.value ?? {};
  const error = forget.error ?? survey.error;
  const work = forget.isLoading ? "Erasing…" : survey.isLoading && "Looking for its moves, forks and other copies…";
  const actions = (
    <>
      {work ? <Working key={work}>{work}</Working> : <p class="caption">This cannot be undone.</p>}
      <button type="button" class="button" autofocus disabled={forget.isLoading} onClick={onClose}>
        Cancel
      </button>
      <button
        type="button"
        class="button danger"
        disabled={!!survey.error || survey.isLoading || forget.isLoading}
        onClick={forget.start}
      >
        Forget {targets.length > 1 ? `${targets.length} sessions` : "it"}
      </button>
    </>
  );
  return (
    <Dialog title="Forget this session?" onClose={onClose} actions={actions}>
      <p>
        Carryon erases this from its archive and its search{hasVault && ", the vault and your other machines"}, and will
        not take it in again:
      </p>
      <ul class="card doomed">
        {targets.map((target) => (
          <li key={target.id}>
            <AgentName agent={target.agent} /> <b>{titleOf(target)}</b>
          </li>
        ))}
      </ul>
      {(relatives > 0 || lineage) && (
        <Checkbox
          label="Also its moves and forks"
          hint="They hold copies of its turns."
          checked={lineage}
          onChange={setLineage}
        />
      )}
      <Checkbox
        label="Also delete the agent's own files"
        hint="The agent can then no longer resume it."
        checked={source}
        onChange={setSource}
      />
      {remotes > 0 && (
        <Notice tone="warn">
          It names {counted(remotes, "item")} on a provider's servers. To delete those too, run{" "}
          <code>carryon forget {session.id} --remote</code> instead.
        </Notice>
      )}
      {error && <Problem error={error} />}
    </Dialog>
  );
}
