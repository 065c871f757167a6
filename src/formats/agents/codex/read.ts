import { sha256 } from "../../../log/ids.ts";
import { asObject, asString } from "../../../log/json.ts";
import { addTo } from "../../../log/lists.ts";
import type { ReadingBuilder, Summary } from "../../../log/reading.ts";
import type { Source, SourceFile } from "../../../log/source.ts";
import { oneLine } from "../../../log/text.ts";
import { type ChainLink, chainTo, type NamedRollout, namedRollouts, rolloutLookup } from "./chain.ts";
import { modeAfter } from "./permissions.ts";
import { noteSettings, noteUsage, readEvent } from "./read-events.ts";
import { readCompaction, readItem } from "./read-items.ts";
import { readAgentMessage, readSpoken } from "./read-messages.ts";
import {
  needsEarlierEvents,
  needsEarlierLines,
  noteRestart,
  type RestartState,
  restore,
  startsTurn,
} from "./restart.ts";
import {
  byAge,
  headerFrom,
  headerOf,
  nameOf,
  type RolloutFile,
  type RolloutHeader,
  type RolloutLine,
  rolloutLines,
} from "./rollout.ts";
import { noteSummaryChanges, type SummaryChanges, summaryOf } from "./summary.ts";
import { CodexThread, type HistoryPosition, START } from "./thread.ts";
import { entryOf, titleIn } from "./titles.ts";

const QUIET_LINES = new Set([
  "state",
  "world_state",
  "inter_agent_communication_metadata",
  "retained_context",
  "security_risk_score",
]);

function readLine(thread: CodexThread, line: RolloutLine): void {
  const { type, payload } = line;
  if (type === "response_item") return readItem(thread, line);
  if (type === "event_msg") return readEvent(thread, line);
  if (type === "realtime_item") return readSpoken(thread, line);
  if (type === "compacted") return readCompaction(thread, line);
  if (type === "inter_agent_communication") return readAgentMessage(thread, line);
  if (type === "session_meta") {
    const text = asString(asObject(payload.base_instructions).text);
    if (text) return thread.addInstructions(line, "system", { kind: "system", text });
    // The first format has the project's instructions in its header only.
    const project = payload === line.record ? asString(payload.instructions)?.trim() : undefined;
    if (project)
      return thread.addInstructions(line, "project AGENTS.md", { kind: "project", text: project, path: "AGENTS.md" });
  } else if (type === "turn_context") noteSettings(thread, payload);
  else if (type === "token_usage_record") noteUsage(thread, payload.usage, payload.thread_token_usage);
  else if (!QUIET_LINES.has(type)) return thread.unknown(line, asString(line.record.type) ?? "untyped");
  thread.reading.bookkeeping(type);
}

/** Returns a test for the lines, in order, that a sub-agent's file copies from its parent's history. */
function inheritedLines(header: RolloutHeader | undefined): (line: RolloutLine) => boolean {
  const ownFrom = header?.ownFrom;
  let copying = false;
  return (line) => {
    const { payload, metadata, ordinal, index } = line;
    if (index === 0 || !header) return false;
    if (ownFrom !== undefined && ordinal !== undefined) return ordinal < ownFrom;
    if (index === 1 && headerFrom(line)) copying = true;
    // Legacy files mark no end. Ids begin with their time, so the first turn younger than the thread is its own.
    if (payload.type === "task_started") copying &&= (asString(payload.turn_id) ?? header.id) < header.id;
    return copying || metadata.inherited_user_message === true;
  };
}

/** Reads a thread's files, each after the one that it continues. What a rewind left behind becomes a dead branch. */
function readThread(thread: CodexThread, links: ChainLink[], named: NamedRollout[], latest: SummaryChanges): void {
  const { reading } = thread;
  const reached = new Map<string, HistoryPosition>();
  for (const { file, header, end } of links) {
    const rolloutId = named.find((other) => other.file === file)?.rolloutId;
    const cuts = links.flatMap(({ header: next }) =>
      next?.base && next.base.rolloutId === rolloutId ? next.base.end : [],
    );
    cuts.sort((a, b) => a - b);
    const passCuts = (ordinal: number): void => {
      while (cuts[0] !== undefined && ordinal >= cuts[0]) reached.set(`${rolloutId} ${cuts.shift()}`, thread.position);
    };
    const start = header?.base && reached.get(`${header.base.rolloutId} ${header.base.end}`);
    if (header?.base && !start && thread.id === undefined) {
      reading.damaged({
        file: file.path,
        detail: "it continues another file, which is missing: its earlier turns are too",
      });
    }
    const isInherited = inheritedLines(thread.id === undefined ? undefined : header);
    thread.segment = `${header?.id}@${header?.time}`;
    thread.provider = header?.provider ?? thread.provider;
    for (const line of rolloutLines(file, reading.damaged)) {
      const ordinal = line.ordinal ?? line.index;
      if (ordinal >= end) break;
      if (line.index === 0 && (start ?? START) !== thread.position) thread.goBack(line, start ?? START);
      passCuts(ordinal);
      // Until the first prompt, the summary may still change.
      const mayRestart = thread.id === undefined && file === links.at(-1)?.file && thread.position.beforeTurn;
      if (mayRestart && startsTurn(line)) noteRestart(thread, line);
      if (isInherited(line)) reading.bookkeeping("inherited from the parent");
      else readLine(thread, line);
      if (thread.id === undefined) reading.mode = modeAfter(line, reading.mode);
      if (file === links.at(-1)?.file) noteSummaryChanges(latest, line);
    }
    passCuts(Infinity);
  }
}

/** Every file to read for a thread, in order. Its own files are read whole, and a parent thread's up to the fork. */
function linksOf(chain: ChainLink[], named: NamedRollout[], chainOf: (file: RolloutFile) => ChainLink[]): ChainLink[] {
  const threadId = chain.at(-1)?.header?.id;
  const rewound = named.filter((other) => other.threadId === threadId).sort(byAge);
  const links = new Map<RolloutFile, ChainLink>();
  for (const link of [...rewound.flatMap(({ file }) => chainOf(file)), ...chain]) {
    const end = link.header?.id === threadId ? Infinity : Math.max(link.end, links.get(link.file)?.end ?? 0);
    links.set(link.file, { ...link, end });
  }
  return [...links.values()];
}

/** Sub-agents whose own files name this thread, although the record that announced them is lost. */
function adoptOrphans(thread: CodexThread, threadId: string, children: Map<unknown, RolloutHeader[]>): void {
  for (const { id: child, time } of children.get(threadId) ?? []) {
    if (thread.delegations.has(child)) continue;
    const body = { type: "delegation" as const, child, task: [], thread: thread.id };
    thread.delegations.set(child, thread.reading.add(`delegation/${child}`, time, body));
  }
}

function readSubagents(main: CodexThread, mainId: string, named: NamedRollout[], mainPath: string): void {
  const children = new Map<unknown, RolloutHeader[]>();
  for (const header of named.flatMap(({ file }) => headerOf(file) ?? [])) addTo(children, header.parent, header);
  // The file's name still has the id if its header is damaged.
  for (const id of new Set([mainId, nameOf(mainPath)?.threadId ?? mainId])) adoptOrphans(main, id, children);
  const delegations = new Map(main.delegations);
  for (const [childId, delegation] of delegations) {
    const own = named.filter(({ threadId }) => threadId === childId).sort(byAge);
    const last = own.at(-1);
    if (!last) {
      main.reading.damaged({
        file: mainPath,
        detail: "a sub-agent's file is missing: only its task and report were read",
      });
      continue;
    }
    const child = new CodexThread(main.reading, childId);
    readThread(child, chainTo(last.file, rolloutLookup(own)), own, {});
    adoptOrphans(child, childId, children);
    delegation.model ??= child.model;
    if (headerOf(last.file)?.forkedFrom) delegation.inherits = true;
    // A sub-agent that starts from its parent's history starts with its tools too.
    delegation.tools = child.toolNames ?? (delegation.inherits && main.toolNames);
    delegation.permissions = child.permissions;
    for (const [id, nested] of child.delegations) if (!delegations.has(id)) delegations.set(id, nested);
  }
}

/** For a file that has lost both its header and its name. Its first record stays the same as it grows. */
function standInId(file: RolloutFile): string {
  const [first] = rolloutLines(file);
  return sha256(JSON.stringify(first?.record ?? {})).slice(0, 32);
}

export function read(source: Source, reading: ReadingBuilder): Summary {
  const [main, ...others] = source.files;
  const named = namedRollouts(others);
  const chainOf = (file: RolloutFile): ChainLink[] => chainTo(file, rolloutLookup(named));
  const chain = chainOf(main);
  const thread = new CodexThread(reading);
  const latest: SummaryChanges = {};
  const links = linksOf(chain, named, chainOf);
  readThread(thread, links, named, latest);
  const { length } = reading.events;
  const nativeId = chain.at(-1)?.header?.id ?? nameOf(main.path)?.threadId ?? standInId(main);
  readSubagents(thread, nativeId, named, main.path);
  const indexedTitle = titleIn(entryOf(source));
  const { summary } = summaryOf(chain, nativeId, { ...latest, title: indexedTitle ?? latest.title });
  // A sub-agent that nothing announced ends the main thread, so that later turns belong before it.
  const isOpenEnded = links.at(-1)?.file === main && reading.events.slice(length).every((event) => event.thread);
  if (!isOpenEnded || summary.title === undefined) reading.restart = undefined;
  if (reading.restart) Object.assign(reading.restart.state, { summary, isTitleFixed: indexedTitle !== undefined });
  return summary;
}

export function readFrom(file: SourceFile, state: object, reading: ReadingBuilder): Summary | undefined {
  const start = state as RestartState;
  const thread = new CodexThread(reading);
  const latest: SummaryChanges = {};
  restore(thread, start);
  for (const each of rolloutLines(file, reading.damaged)) {
    if (each.index === 0 ? !startsTurn(each) : needsEarlierLines(each, start)) return undefined;
    const line = { ...each, index: start.index + each.index };
    if (startsTurn(line)) noteRestart(thread, line, start.running);
    readLine(thread, line);
    noteSummaryChanges(latest, line);
  }
  const { summary: before, isTitleFixed } = start;
  if (!before || !reading.restart || reading.events.some(needsEarlierEvents)) return undefined;
  const title = isTitleFixed || latest.title === undefined ? before.title : oneLine(latest.title);
  const summary = { ...before, title, cwd: latest.cwd ?? before.cwd };
  Object.assign(reading.restart.state, { summary, isTitleFixed });
  return summary;
}
