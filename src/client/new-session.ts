import { randomUUID } from "node:crypto";
import { type HistoryEntry, pointerKey, pointerTo, showCommand } from "../context/history.ts";
import { Ledger } from "../context/ledger.ts";
import { withoutKeys } from "../formats/providers/common/keys.ts";
import { isApiName } from "../formats/providers/registry.ts";
import type { Machine } from "../io/machine.ts";
import { CarryonError } from "../log/errors.ts";
import { newEventId, sessionIdFor } from "../log/ids.ts";
import { artifactsOf } from "../log/parts.ts";
import { textPart } from "../log/text.ts";
import type { Artifacts, Draft, Event, EventOf, Pointer } from "../log/types.ts";
import { lineOfWork } from "../move/line-of-work.ts";
import type { LoadedSession } from "../sessions/load.ts";
import type { ArchiveStore } from "../store/archive.ts";
import { type NewSession, newSessionRow, type SessionRecord } from "../store/store.ts";
import type { BoundModel } from "./agent-loop.ts";
import { historyWithCopies } from "./copies.ts";
import { renderForRecipient, type SecretPolicy } from "./recipients.ts";
import type { ParsedTranscript } from "./transcript.ts";

/** The ledger's reason for what a move does not copy: dead branches, sub-agents and bookkeeping. */
export const LEFT_IN_SOURCE = "not on the live branch";

export interface NewSessionOptions {
  store: ArchiveStore;
  model: BoundModel;
  title?: string;
  budget?: number;
  secrets?: SecretPolicy;
}

export function newRow(api: string, machine: Machine, nativeId: string = randomUUID(), lineage?: string): NewSession {
  const row = newSessionRow(sessionIdFor(api, nativeId), api, machine.now().toISOString(), nativeId);
  if (lineage !== undefined) row.header.lineage = lineage;
  return { cwd: machine.cwd, ...row };
}

const rowFor = ({ model: { endpoint }, title }: NewSessionOptions, lineage?: string): NewSession => ({
  ...newRow(endpoint.api.name, endpoint.machine, undefined, lineage),
  title,
});

async function create(
  { store, model }: NewSessionOptions,
  row: NewSession,
  events: Draft[],
  bytes: Artifacts,
): Promise<NewSession> {
  const named = new Set(events.flatMap((event) => artifactsOf(event as Event)).map(({ sha256 }) => sha256));
  const artifacts = new Map([...bytes].filter(([hash]) => named.has(hash)));
  const clean = withoutKeys({ create: row, events }, model.endpoint.keys());
  await store.append({ session: row.header.id, ...clean, artifacts });
  return clean.create;
}

export const emptySession = (options: NewSessionOptions): Promise<NewSession> =>
  create(options, rowFor(options), [], new Map());

type ArrivalEvent = Omit<EventOf<"move">, "seq">;

/** The move that starts a copy, with the ledger of the request that would continue it. */
async function arrivalOf(
  options: NewSessionOptions,
  row: NewSession,
  { session, events, artifacts }: ParsedTranscript,
): Promise<ArrivalEvent> {
  const { target } = options.model.endpoint;
  const history = historyWithCopies({ id: row.header.id, agent: session.agent }, events);
  const { ledger } = await renderForRecipient(history, { target, artifacts, budget: options.budget }, options);
  const from = { direction: "from", session: session.id, agent: session.agent } as const;
  return { type: "move", id: newEventId(), at: row.updatedAt, ...from, ledger, leaf: history.branch.at(-1)?.event.id };
}

/** Always a new session in the same lineage, so that one transcript can be continued twice. */
export async function sessionFromTranscript(options: NewSessionOptions, opened: ParsedTranscript): Promise<NewSession> {
  const { session, artifacts } = opened;
  const row = rowFor({ ...options, title: options.title ?? session.title }, session.lineage);
  const events = opened.events.map((event) =>
    event.type === "erased" ? event : { ...event, origin: event.origin ?? { session: session.id, event: event.id } },
  );
  return create(options, row, [...events, await arrivalOf(options, row, opened)], artifacts);
}

/** True for a session that has only a journal. Any other belongs to an agent or a file, which may still grow. */
export const canResumeInPlace = (store: ArchiveStore, { header, source }: SessionRecord): boolean =>
  isApiName(header.agent) && !source && store.archive.readings(header.id).length === 0;

/** A line of work as one branch. Ids stay, unless two of its sessions share one. */
function copiesOf(branch: HistoryEntry[]): [Event, Pointer][] {
  const ids = new Map<string, string>();
  const taken = new Set<string>();
  const idsOf = (pointers: Pointer[]): string[] => pointers.flatMap((pointer) => ids.get(pointerKey(pointer)) ?? []);
  return branch.flatMap((entry): [Event, Pointer][] => {
    const { parent: _parent, supersedes: _supersedes, ...event } = entry.event;
    if (event.type === "erased") return [];
    const pointer = pointerTo(entry);
    const id = taken.has(event.id) ? newEventId() : event.id;
    taken.add(id);
    ids.set(pointerKey(pointer), id);
    const copy: Event = { ...event, id, origin: event.origin ?? pointer };
    if (copy.type === "compaction") {
      const beside = (other: string): Pointer => ({ session: entry.session, event: other });
      copy.kept = idsOf(entry.kept ?? copy.kept.map(beside));
      copy.replaced = idsOf(copy.replaced.map(beside));
    }
    const cut = textPart(`[Cut. To read it, run: ${showCommand(pointer)} ]`);
    if (entry.truncated && "parts" in copy) copy.parts = [...copy.parts, cut];
    return [[copy, pointer]];
  });
}

/** Moves a session's live branch to a new session. */
export async function sessionFromSource(options: NewSessionOptions, source: LoadedSession): Promise<NewSession> {
  const { store } = options;
  const { info, sourceVersion } = source;
  const line = await lineOfWork(store, source);
  const pairs = copiesOf(line.branch);
  const events = pairs.map(([copy]) => copy);
  if (events.every(({ type }) => type === "instructions")) {
    const message = `Session ${info.id} holds no conversation.`;
    throw new CarryonError({ code: "empty_session", message, remedy: "Run `carryon list` and choose another." });
  }
  const row = {
    ...rowFor({ ...options, title: options.title ?? info.title }, info.lineage),
    cwd: info.cwd ?? undefined,
  };
  const session = { ...info, createdAt: source.row.header.createdAt };
  const arrival = await arrivalOf(options, row, { session, events, artifacts: line.artifacts });
  const left = new Ledger();
  for (const { event } of line.rest) left.open(event, LEFT_IN_SOURCE);
  left.archive("damaged line", source.damage.length, LEFT_IN_SOURCE);
  const move = { ...arrival, ledger: [...arrival.ledger, ...left.lines()], leaf: line.leaf, sourceVersion };
  const copies = pairs.map(([{ id }, pointer]): [string, Pointer] => [id, pointer]);
  const created = await create(options, row, [...events, { ...move, copies }], line.artifacts);
  const { id, agent } = row.header;
  const departure: Draft = { ...move, id: newEventId(), direction: "to", session: id, agent };
  // A forgotten session can still be read from its agent, but is not archived again.
  if (await store.session(info.id)) await store.append({ session: info.id, events: [departure] });
  return created;
}
