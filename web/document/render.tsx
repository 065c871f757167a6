// Runs in Node: the page's own transcript, drawn once into HTML that needs no script.
import type { VNode } from "preact";
import { renderToString } from "preact-render-to-string";
import type { Printable, Renderer } from "../../src/formats/documents/html/index.ts";
import type { BranchSection } from "../../src/formats/documents/html/outline.ts";
import { counted } from "../../src/log/text.ts";
import { AgentName } from "../shared/controls.tsx";
import { dateTime } from "../shared/format.ts";
import { ContextChart } from "../shared/transcript/context-chart.tsx";
import { SubAgentTree } from "../shared/transcript/sub-agents.tsx";
import { HostContext, anchorOf, type TranscriptHost } from "../shared/transcript/context.ts";
import { TranscriptRow } from "../shared/transcript/transcript.tsx";

function Header({ session, overview }: Printable): VNode {
  const facts = [
    session.cwd,
    dateTime(session.updatedAt, "UTC"),
    counted(overview.events, "event"),
    ...overview.models,
  ];
  return (
    <header>
      <h1>{session.title}</h1>
      <p class="muted">
        <AgentName agent={session.agent} /> · {facts.filter(Boolean).join(" · ")}
      </p>
      {overview.context.points.length > 1 && <ContextChart use={overview.context} />}
      {overview.subAgents.length > 0 && (
        <nav aria-label="Sub-agents">
          <h2 class="panel-title">Sub-agents</h2>
          <SubAgentTree agents={overview.subAgents} />
        </nav>
      )}
    </header>
  );
}

function headingOf({ thread, isAbandoned }: BranchSection, names: Map<string, string>): VNode {
  const name = thread === undefined ? undefined : (names.get(thread) ?? thread);
  if (isAbandoned) return <h2>A branch that was left behind{name && `, of ${name}`}</h2>;
  return name === undefined ? <h2 class="unseen">Transcript</h2> : <h2>Sub-agent: {name}</h2>;
}

export const render: Renderer = function* (printable, { styles, policy }) {
  const { session, overview, sections, artifactUrl } = printable;
  const around: TranscriptHost = {
    linkTo: (event) => `#${encodeURIComponent(anchorOf(event))}`,
    artifactUrl,
    agent: session.agent,
    folder: session.cwd,
    isStatic: true,
  };
  const html = (node: VNode): string =>
    renderToString(<HostContext.Provider value={around}>{node}</HostContext.Provider>);
  const names = new Map(overview.subAgents.map(({ thread, name }) => [thread, name]));

  yield `<!doctype html>\n<html lang="en"><head><meta charset="utf-8">`;
  yield `<meta http-equiv="Content-Security-Policy" content="${policy}">`;
  yield `<meta name="viewport" content="width=device-width, initial-scale=1"><meta name="referrer" content="no-referrer">`;
  yield `<meta http-equiv="x-dns-prefetch-control" content="off">`;
  yield `${html(<title>{session.title}</title>)}<style>${styles}</style></head>\n<body><main>`;
  yield html(<Header {...printable} />);
  for (const section of sections) {
    yield `\n<section>${html(headingOf(section, names))}<div class="transcript">\n`;
    for (const row of section.rows) yield `${html(<TranscriptRow row={row} />)}\n`;
    yield "</div></section>";
  }
  yield html(<footer class="caption">Session {session.id}, exported with Carryon. Times are in UTC.</footer>);
  yield "</main></body></html>\n";
};
