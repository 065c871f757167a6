import type { HistoryEntry } from "../../context/history.ts";
import type { Machine } from "../../io/machine.ts";
import { isConversation } from "../../log/branches.ts";
import { groupBy } from "../../log/lists.ts";
import { batched, counted, oneLine } from "../../log/text.ts";
import { contextInLine } from "../../move/context-at.ts";
import { type LineOfWork, lineOfWork } from "../../move/line-of-work.ts";
import { titleOfReader } from "../../sessions/readers.ts";
import type { LoadedSession } from "../../sessions/load.ts";
import { resolveCitation } from "../citations.ts";
import type { CommandInput } from "../define.ts";
import { warnOfDamage, withSession } from "../open-session.ts";
import { ago, tilde } from "../present/format.ts";
import { TranscriptPrinter, type TranscriptOptions } from "../present/transcript.ts";
import { paint, prose, terminalSafe, printStream, toJson, warn } from "../terminal.ts";
import { usageError } from "../usage.ts";
import { type EventOptions, showArtifact, showEvent } from "./show-event.ts";

interface Options extends Partial<EventOptions> {
  artifact?: string;
  context?: string;
  stats?: boolean;
  all?: boolean;
  full?: boolean;
}

function* asJson(session: unknown, events: Iterable<unknown>): Generator<string> {
  yield `{"session":${toJson(session)},"events":[`;
  let separator = "";
  for (const event of events) {
    yield separator + toJson(event);
    separator = ",";
  }
  yield "]}\n";
}

function heading({ info, events }: LoadedSession, { hops }: LineOfWork, machine: Machine): string[] {
  const branch = events.findLast((event) => event.type === "repository")?.branch;
  const facts = [
    titleOfReader(info.agent),
    info.cwd && tilde(info.cwd, machine),
    branch && `on ${branch}`,
    info.machine && `from ${info.machine}`,
    ago(info.updatedAt, machine.now()),
    info.id,
  ];
  const route = [...hops.map((hop) => hop.session.info), info].map(({ agent }) => titleOfReader(agent));
  const onward = events.flatMap((event) => (event.type === "move" && event.direction === "to" ? [event] : []));
  return [
    paint("bold", prose(oneLine(info.name || info.title || "(untitled)", 200))),
    paint("dim", terminalSafe(facts.filter(Boolean).join(" · "))),
    ...(hops.length > 0 ? [terminalSafe(`Line of work: ${route.join(" → ")}`)] : []),
    ...onward.map((move) => terminalSafe(`Continued in ${titleOfReader(move.agent)}: carryon show ${move.session}`)),
  ];
}

const sideTitle = ({ event }: HistoryEntry): string =>
  event.thread ? `sub-agent ${event.thread}` : isConversation(event) ? "branches that were left" : "other records";

function* asText(
  top: string[],
  branch: HistoryEntry[],
  sides: [string, HistoryEntry[]][],
  options: TranscriptOptions,
): Generator<string> {
  yield* top;
  yield* new TranscriptPrinter(options).lines(branch);
  if (options.everything) {
    for (const [title, entries] of sides) {
      const transcript = new TranscriptPrinter(options);
      yield* transcript.rule(title);
      yield* transcript.lines(entries);
    }
    return;
  }
  const hidden = sides.filter(([title]) => title !== "other records");
  const subAgents = hidden.filter(([title]) => title.startsWith("sub-agent")).length;
  const kinds = [
    subAgents > 0 && counted(subAgents, "sub-agent"),
    hidden.length > subAgents && "branches that were left",
  ];
  if (hidden.length > 0)
    yield* ["", paint("dim", `Not shown: ${kinds.filter(Boolean).join(" and ")}. Add --all to see them.`)];
}

function* withLineEnds(lines: Iterable<string>): Generator<string> {
  for (const line of lines) yield `${line}\n`;
}

const printLines = (lines: Iterable<string>): Promise<void> => printStream(batched(withLineEnds(lines)));

export async function run({ args: [given], options, machine, cited }: CommandInput<Options>): Promise<void> {
  const { artifact, json } = options;
  const place = resolveCitation(given, options.context ?? options.event ?? cited);
  const reference = place.session ?? "";
  const context = options.context === undefined ? undefined : place.event;
  const event = context === undefined && !options.stats ? place.event : undefined;
  if (event === undefined && (options.follow || options.page !== undefined)) {
    const flag = options.follow ? "--follow" : "--page";
    throw usageError(`${flag} goes with --event.`, `Add --event, or leave out ${flag}.`);
  }
  const wantsAll = (json && !options.stats) || options.full || artifact !== undefined || context !== undefined;
  const untruncated = event !== undefined ? [event] : wantsAll ? "all" : [];
  const view = { full: !!options.full, everything: !!options.all };
  await withSession(
    machine,
    "read",
    reference,
    async (workspace, session) => {
      if (workspace.warning) warn(workspace.warning);
      if (artifact !== undefined) return showArtifact(session, artifact);
      if (event !== undefined) return showEvent(workspace, session, { ...options, event });
      warnOfDamage(session);
      if (options.stats) return (await import("./show-stats.ts")).showStats(workspace, session, json);
      if (context !== undefined) {
        const entries = await contextInLine(workspace.store, session, context);
        if (json)
          return printStream(
            asJson(
              session.info,
              entries.map((entry) => entry.event),
            ),
          );
        const top = [paint("bold", terminalSafe(`What the model had in its context at ${context}`))];
        return printLines(asText(top, entries, [], { full: true, everything: true }));
      }
      if (json) return printStream(asJson(session.info, session.events));
      const line = await lineOfWork(workspace.store, session);
      return printLines(asText(heading(session, line, machine), line.branch, [...groupBy(line.rest, sideTitle)], view));
    },
    { untruncated, despiteDamage: true },
  );
}
