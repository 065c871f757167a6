import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { counted } from "../../src/log/text.ts";
import type { SessionListing } from "../../src/server/ui/protocol.ts";
import { AgentName, Command, Dialog, Empty } from "../shared/controls.tsx";
import { targetTitles } from "../shared/format.ts";
import { Logo } from "../shared/icon.tsx";

const KEYS: [keys: string[], purpose: string][] = [
  [["/"], "Search"],
  [["[", "]"], "Previous or next session"],
  [["k", "j"], "Previous or next step"],
  [["g", "G"], "Start or end"],
  [["o"], "Open or close the step"],
  [["c"], "Continue in another agent"],
  [["e"], "Export"],
  [["r"], "Rename"],
  [["t"], "Light or dark"],
  [["?"], "These keys"],
];

const Keys = (): VNode => (
  <dl class="keys">
    {KEYS.map(([keys, purpose]) => (
      <div key={purpose}>
        <dt>{purpose}</dt>
        <dd>
          {keys.map((key) => (
            <kbd key={key}>{key}</kbd>
          ))}
        </dd>
      </div>
    ))}
  </dl>
);

export const KeysDialog = ({ onClose }: { onClose: () => void }): VNode => (
  <Dialog title="Keyboard" onClose={onClose}>
    <Keys />
  </Dialog>
);

export const NoSessions = (): VNode => (
  <Empty icon="shell" title="No sessions yet">
    <p>Work with {targetTitles()}, and the session appears here as you go.</p>
    <p>To see where Carryon looks:</p>
    <Command text="carryon doctor" />
    <p>To bring a bundle, or an export from ChatGPT or Claude.ai:</p>
    <Command text="carryon import FILE" />
  </Empty>
);

export function Welcome({ listing }: { listing: SessionListing | undefined }): VNode {
  useEffect(() => {
    document.title = "Carryon";
  }, []);
  const counts = new Map<string, number>();
  for (const { agent } of listing?.sessions ?? []) counts.set(agent, (counts.get(agent) ?? 0) + 1);
  return (
    <>
      <h1 class="unseen">Carryon</h1>
      {listing?.sessions.length === 0 && <NoSessions />}
      {!!listing?.sessions.length && (
        <div class="welcome">
          <Logo />
          <h2>{counted(listing.sessions.length, "session")}, on your own disk</h2>
          <p class="muted">Choose one to read it, to see what its model saw, or to carry on in another agent.</p>
          <ul>
            {[...counts].map(([agent, count]) => (
              <li key={agent}>
                <AgentName agent={agent} /> <span class="muted">{count}</span>
              </li>
            ))}
          </ul>
          <Keys />
        </div>
      )}
    </>
  );
}
