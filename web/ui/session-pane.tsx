import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Snippet } from "../../src/archive/search/snippet.ts";
import { eventsIn } from "../../src/formats/documents/html/rows.ts";
import type { ListEntry, SessionDetails } from "../../src/server/ui/protocol.ts";
import { useResource } from "../shared/api.ts";
import { Empty, Loading, InlineCode } from "../shared/controls.tsx";
import { ContextChart } from "../shared/transcript/context-chart.tsx";
import { HostContext, type TranscriptHost } from "../shared/transcript/context.ts";
import { ContinueDialog, type Start } from "./continue-dialog.tsx";
import { ExportDialog } from "./export-dialog.tsx";
import { ForgetDialog } from "./forget-dialog.tsx";
import { Heading, type SessionAction } from "./heading.tsx";
import { Inspector } from "./inspector.tsx";
import { Reader } from "./reader.tsx";
import { RenameDialog } from "./rename-dialog.tsx";
import { linkTo, type Route } from "./route.ts";
import { isAtEnd } from "./scrolling.ts";
import { type PolledState, get, sessionPath, urlOf } from "./server.ts";
import { useRows } from "./use-rows.ts";

interface Props {
  id: string;
  route: Route;
  beat: PolledState | undefined;
  /** All sessions, by id. */
  entries: Map<string, ListEntry>;
  hit: Snippet | undefined;
}

/** It holds its session, which a dialog still needs after forgetting it. */
interface OpenDialog {
  kind: SessionAction;
  session: ListEntry;
  start?: Start;
}

export function SessionPane({ id, route, beat, entries, hit }: Props): VNode {
  const scroller = useRef<HTMLDivElement>(null);
  const rows = useRows(id, route, beat, () => !!scroller.current && isAtEnd(scroller.current));
  const { page, error } = rows;
  const version = page?.isProvisional ? undefined : page?.version;
  const loaded = useResource(
    async (signal) => (version ? get<SessionDetails>(sessionPath(id, "details"), {}, signal) : undefined),
    [version],
  );
  const details = loaded.value;
  const session = page && (entries.get(id) ?? page.session);
  const [asking, setAsking] = useState<OpenDialog>();
  const [position, setPosition] = useState(0);
  const [showsOverview, setShowsOverview] = useState(false);
  useLayoutEffect(() => setShowsOverview(false), [route]);

  const around = useMemo(
    (): TranscriptHost => ({
      linkTo: (event) => linkTo(id, event),
      linkToSession: linkTo,
      artifactUrl: ({ sha256, mediaType }) =>
        sha256 && urlOf(sessionPath(id, `artifacts/${sha256}`), { type: mediaType }),
      rawUrl: (row) => urlOf(sessionPath(id, "events"), { ids: eventsIn(row).map((event) => event.id) }),
      target: route.event,
      hit,
      opened: route.place?.opened,
      agent: page?.session.agent,
      folder: page?.session.cwd,
      showWhole: rows.showWhole,
      continueFrom: (at) => page && setAsking({ kind: "continue", session: page.session, start: { from: "step", at } }),
    }),
    [page, route, hit],
  );
  const close = (): void => setAsking(undefined);
  const { thread, leaf } = page?.view ?? {};
  const start: Start | undefined =
    thread !== undefined ? { from: "parent" } : leaf === undefined ? undefined : { from: "branch", at: leaf };
  const agent = details?.subAgents.find((one) => one.thread === thread);

  return (
    <HostContext.Provider value={around}>
      {error && !page && (
        <Empty icon="alert" title={error.message}>
          <p>
            <InlineCode text={error.remedy} />
          </p>
          {error.code !== "session_not_found" && (
            <button type="button" class="button" onClick={rows.retry}>
              Try again
            </button>
          )}
          <a class="button" href={linkTo()}>
            All sessions
          </a>
        </Empty>
      )}
      {!page && !error && <Loading>Reading the session…</Loading>}
      {page && session && (
        <div class={showsOverview ? "session shows-overview" : "session"}>
          <Heading session={session} ask={(kind) => setAsking({ kind, session, start })} />
          <div class="tabs">
            {["Transcript", "Overview"].map((name, index) => (
              <button
                key={name}
                type="button"
                aria-pressed={showsOverview === index > 0}
                onClick={() => setShowsOverview(index > 0)}
              >
                {name}
              </button>
            ))}
          </div>
          <div class="strip">
            {details && <ContextChart use={details.context} position={start ? undefined : position} />}
          </div>
          <Reader rows={rows} page={page} scroller={scroller} agent={agent} onPosition={setPosition} />
          <Inspector page={page} details={loaded} entries={entries} />
        </div>
      )}
      {asking?.kind === "continue" && <ContinueDialog session={asking.session} start={asking.start} onClose={close} />}
      {asking?.kind === "export" && <ExportDialog session={asking.session} onClose={close} />}
      {asking?.kind === "rename" && <RenameDialog session={asking.session} onClose={close} />}
      {asking?.kind === "forget" && <ForgetDialog session={asking.session} onClose={close} />}
    </HostContext.Provider>
  );
}
