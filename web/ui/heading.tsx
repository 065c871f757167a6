import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import type { ListEntry } from "../../src/server/ui/protocol.ts";
import { IconButton } from "../shared/controls.tsx";
import { Icon } from "../shared/icon.tsx";
import { useKeys } from "../shared/keys.ts";
import { Ago, Folder, LimitBadge, Origin, titleOf } from "./facts.tsx";
import { linkTo } from "./route.ts";

export type SessionAction = "continue" | "export" | "forget" | "rename";

export function Heading({ session, ask }: { session: ListEntry; ask: (action: SessionAction) => void }): VNode {
  const title = titleOf(session);
  useKeys({ c: () => ask("continue"), e: () => ask("export"), r: () => ask("rename") });
  useEffect(() => {
    document.title = `${title} · Carryon`;
  }, [title]);
  return (
    <header class="heading">
      <a class="button plain square back" href={linkTo()} aria-label="All sessions">
        <Icon name="back" />
      </a>
      <div class="naming">
        <div class="title">
          <h1 title={session.title}>{title}</h1>
          <IconButton icon="edit" label="Rename" onClick={() => ask("rename")} />
        </div>
        <p class="facts caption">
          <Folder agent={session.agent} place={session.place ?? session.cwd} />
          <Origin session={session} />
          <Ago at={session.updatedAt} /> {session.limit && <LimitBadge limit={session.limit} />}
        </p>
      </div>
      <div class="actions">
        <IconButton icon="trash" label="Forget" onClick={() => ask("forget")} />
        <button type="button" class="button" onClick={() => ask("export")}>
          <Icon name="download" /> Export
        </button>
        <button type="button" class="button primary" onClick={() => ask("continue")}>
          <Icon name="arrow" /> Continue in…
        </button>
      </div>
    </header>
  );
}
