import type { HistoryEntry } from "../../context/history.ts";
import type { SessionDocument, SessionEvents } from "../../formats/documents/common/document.ts";
import type { Source } from "../../log/source.ts";
import type { Artifacts, Event } from "../../log/types.ts";
import type { LoadedSession } from "../../sessions/load.ts";
import type { Workspace } from "../../sessions/workspace.ts";
import type { ArchiveStore } from "../../store/archive.ts";
import type { Scrubber } from "../../store/scrub/scrubber.ts";
import type { Redaction } from "./redact.ts";

/** A session with its line of work, which src/move knows how to follow. */
export interface ExportedLineOfWork {
  branch: HistoryEntry[];
  hops: { session: LoadedSession }[];
}

/** A session that is to be exported, as it was loaded. */
export interface SessionToExport {
  /** Where its journal and its earlier sessions are. */
  store: ArchiveStore;
  session: LoadedSession;
  line: ExportedLineOfWork;
}

/** What must not leave. */
export interface CleaningOptions {
  /** Knows the strings that were forgotten, which the agent's own file may still hold. */
  scrubber?: Scrubber;
  keepSecrets?: boolean;
  /** Set for `--redact`: the workspace whose user's home folder and instructions must not show. */
  redactFor?: Workspace;
  /** The agents' own files, where those leave too. */
  sources?: Source[];
}

export interface Cleaner {
  artifacts: Artifacts;
  event(event: Event): Event;
  value<Value>(value: Value): Value;
  title(title: string): string;
  redaction?: Redaction;
}

/** One cleaner for all of these sessions, so that a secret that only one of them gives away goes from each. */
export async function cleanerFor(sessions: LoadedSession[], withheld: CleaningOptions): Promise<Cleaner> {
  const { scrubber, keepSecrets, redactFor, sources = [] } = withheld;
  const given = sessions.flatMap((session) => [...session.artifacts]);
  const { artifacts, renamed } = scrubber?.artifacts(given) ?? { artifacts: new Map(given), renamed: undefined };
  const scrub = <Value>(value: Value): Value => (scrubber ? scrubber.value(value, renamed) : value);
  const unchanged = { artifacts, event: scrub, value: scrub, title: scrub };
  if (keepSecrets) return unchanged;

  const { Redaction } = await import("./redact.ts");
  const events = sessions.flatMap((session) => session.events.map(scrub));
  const facts = scrub(sessions.map(({ info, damage }) => [info.title, info.cwd, damage]));
  const own =
    redactFor && (await (await import("./private-instructions.ts")).privateInstructionsOf(sessions, redactFor));
  const personal = own && { home: redactFor.machine.home, withoutPrivateLines: (text: string) => own.text(text) };
  const redaction = new Redaction({ events, artifacts, facts, sources }, personal);
  if (!personal && redaction.secrets.length === 0) return unchanged;
  return {
    artifacts: redaction.artifacts,
    event: (event) => redaction.event(scrub(own?.event(event) ?? event)),
    value: (value) => redaction.value(scrub(value)),
    title: (title) => redaction.title(scrub(title)),
    redaction,
  };
}

export const sessionsOf = ({ session, line }: SessionToExport): LoadedSession[] => [
  ...line.hops.map((hop) => hop.session),
  session,
];

export function documentOf({ session, line }: SessionToExport, cleaner: Cleaner): SessionDocument {
  const logOf = ({ info: { name, ...info }, events, arrival }: LoadedSession): SessionEvents => ({
    info: { ...info, title: cleaner.title(name ?? info.title), cwd: cleaner.value(info.cwd) },
    // These say nothing of the conversation, and name a private remote and files that it may never have touched.
    events: events.flatMap((event) =>
      event.type === "repository" || event.type === "changes" ? [] : cleaner.event(event),
    ),
    copies: new Set(arrival?.copies?.map(([id]) => id)),
  });
  return {
    ...logOf(session),
    branch: line.branch.map((entry) => ({ ...entry, event: cleaner.event(entry.event) })),
    earlier: line.hops.map((hop) => logOf(hop.session)),
    artifacts: cleaner.artifacts,
  };
}
