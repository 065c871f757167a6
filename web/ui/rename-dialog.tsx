import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { SessionInfo } from "../../src/sessions/catalogue.ts";
import { useAction } from "../shared/api.ts";
import { Dialog, Problem, Working } from "../shared/controls.tsx";
import { post, sessionPath } from "./server.ts";

export function RenameDialog({ session, onClose }: { session: SessionInfo; onClose: () => void }): VNode {
  const [name, setName] = useState(session.name ?? "");
  const { error, isLoading, start } = useAction(() => post(sessionPath(session.id, "name"), { name }).then(onClose));
  const actions = (
    <>
      {isLoading ? <Working>Saving…</Working> : <p class="caption">An empty name brings the title back.</p>}
      <button type="button" class="button primary" onClick={start}>
        Save
      </button>
    </>
  );
  return (
    <Dialog title="Name this session" onClose={onClose} actions={actions}>
      <label class="field">
        Name
        <input
          class="input"
          autofocus
          autocomplete="off"
          placeholder={session.title}
          value={name}
          onInput={(event) => setName(event.currentTarget.value)}
          onKeyDown={(event) => event.key === "Enter" && !event.isComposing && start()}
        />
      </label>
      <p class="caption">It follows the work into other agents, and commands take it in place of the id.</p>
      {error && <Problem error={error} />}
    </Dialog>
  );
}
