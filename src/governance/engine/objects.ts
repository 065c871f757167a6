// Objects that exist apart from any session: authentications, conversations, memories, evidence and receipts.
import { type Commit, newSessionRow, type StateWrite } from "../../store/store.ts";
import type { Authentication, Conversation, Memory } from "../model/identity.ts";
import type { ClosingEvidence, Receipt } from "../model/reports.ts";
import { type CallContext, shortHash, KIND } from "./call.ts";
import { type DueItem, scan } from "./indexes.ts";

export interface Challenge {
  user: string;
  customer: string;
  codeHash: string;
  attempts: number;
}

interface Kinds {
  authentication: Authentication;
  challenge: Challenge;
  /** How many codes one user has been sent lately. */
  codes: number;
  conversation: Conversation;
  /** The id of the conversation with this reference. */
  thread: string;
  memory: Memory;
  evidence: ClosingEvidence;
  receipt: Receipt;
  /** An address that a user has proved to be theirs. */
  alias: { alias: string; customer: string };
}

export interface StoredObject<Kind extends keyof Kinds = keyof Kinds> {
  kind: Kind;
  id: string;
  /** The user with whose data it is exported and erased. */
  owner?: string;
  expiresAt: string;
  value: Kinds[Kind];
  /** Given to `save`, the write fails with `state_conflict` unless the object is still at this revision. */
  revision?: number;
}

// The store attaches every state record to a session. These go to one of 16 empty sessions, so that writers do not
// queue on one row.
const ownerSessionOf = (id: string): string => `governance-shelf-${shortHash(id).charAt(0)}`;

export async function writeState(
  call: Pick<CallContext, "store" | "now">,
  id: string,
  parts: Pick<Commit, "state" | "outbox" | "idempotencyKey">,
): Promise<void> {
  const session = ownerSessionOf(id);
  await call.store.append({
    session,
    create: newSessionRow(session, "governance", call.now()),
    events: [],
    ...parts,
  });
}

const keyOf = ({ kind, id }: Pick<StoredObject, "kind" | "id">): string => `${kind}/${id}`;
const ownedPrefix = (owner: string): string => `${shortHash(owner)}/`;

function writesFor({ revision, ...kept }: StoredObject, exists: boolean): StateWrite[] {
  const key = keyOf(kept);
  const due: DueItem = { what: "object", id: key };
  const writes: StateWrite[] = [
    { kind: KIND.object, key, value: kept, expectedRevision: revision },
    { kind: KIND.due, key: `${kept.expiresAt}/${key}`, value: due },
    ...(kept.owner ? [{ kind: KIND.owned, key: ownedPrefix(kept.owner) + key, value: key }] : []),
  ];
  return exists ? writes : writes.map((write) => ({ ...write, value: undefined }));
}

export const saveWrites = (kept: StoredObject): StateWrite[] => writesFor(kept, true);
export const removeWrites = (kept: StoredObject): StateWrite[] => writesFor(kept, false);

export const save = (call: CallContext, kept: StoredObject): Promise<void> =>
  writeState(call, kept.id, { state: saveWrites(kept) });
export const remove = (call: CallContext, kept: StoredObject): Promise<void> =>
  writeState(call, kept.id, { state: removeWrites(kept) });

/** Also when it has expired and the sweeper has not come yet. */
export async function storedObject({ store }: CallContext, key: string): Promise<StoredObject | undefined> {
  const row = await store.state(KIND.object, key);
  return row && { ...(row.value as StoredObject), revision: row.revision };
}

export async function find<Kind extends keyof Kinds>(
  call: CallContext,
  kind: Kind,
  id: string,
): Promise<StoredObject<Kind> | undefined> {
  const kept = await storedObject(call, keyOf({ kind, id }));
  return kept && call.now() < kept.expiresAt ? (kept as StoredObject<Kind>) : undefined;
}

/** In the order of their ids, expired ones included. */
export async function* ownedBy<Kind extends keyof Kinds>(
  call: CallContext,
  owner: string,
  kind: Kind,
  afterId?: string,
): AsyncGenerator<StoredObject<Kind>> {
  const prefix = `${ownedPrefix(owner)}${kind}/`;
  for await (const { value } of scan(call.store, KIND.owned, { prefix, after: afterId && prefix + afterId })) {
    const kept = await storedObject(call, String(value));
    if (kept) yield kept as StoredObject<Kind>;
  }
}
