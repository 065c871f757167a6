import { digestOf, lineOf } from "../../log/chain.ts";
import { sha256 } from "../../log/ids.ts";
import { displayable } from "../checks.ts";
import { planErasure, spareNamed } from "../erasure.ts";
import { noSuchSession, stateConflict, versionConflict, writtenMeanwhile } from "../errors.ts";
import { eventBlockOf, JOURNAL, packLines } from "../event-blocks.ts";
import type { Columns } from "../rows.ts";
import type { Commit, Committed } from "../store.ts";
import { deleteReleased, releaseArtifacts, withArtifacts } from "./artifact-rows.ts";
import type { Statement } from "./batch.ts";
import type { Send } from "./database.ts";
import { type RefusalReason, WriteRefused } from "./errors.ts";
import { insertJournalBlocks } from "./event-rows.ts";
import type { PgScope } from "./scope.ts";
import { createSession, lockSession } from "./session-rows.ts";
import { insertKeys, insertOutbox, writeStates } from "./state-rows.ts";

/** The statements of a commit that follows `expected`. The first checks that, and returns the new version and head. */
function statementsOf(scope: PgScope, commit: Commit, expected: number | undefined): Statement[] {
  const version = expected ?? 0;
  const { session, events, idempotencyKey, listing = {} } = commit;
  const lines = events.map((draft, index) => lineOf({ ...draft, seq: version + index + 1 }));
  const keyHash = idempotencyKey === undefined ? null : sha256(idempotencyKey);
  const shown = [displayable(listing.title), displayable(listing.cwd), listing.updatedAt];
  const advance = "SELECT * FROM carryon.advance($1, $2, $3, $4, $5, $6, $7, $8)";
  return [
    [advance, scope.tenant, session, expected, lines.map(digestOf), keyHash, ...shown],
    ...insertJournalBlocks(scope, session, packLines(lines, version + 1)),
    ...writeStates(scope, commit),
    ...insertKeys(scope, commit),
    ...insertOutbox(scope, commit),
  ];
}

async function erasureOf(scope: PgScope, commit: Commit, version: number, send: Send): Promise<Statement[]> {
  const { tenant } = scope;
  const { session } = commit;
  const select = `SELECT chain, last_seq, count, data FROM carryon.event_blocks
    WHERE tenant = $1 AND session = $2 AND (chain <> ${JOURNAL} OR last_seq <= $3)`;
  const [rows = []] = await send([[select, tenant, session, version]]);
  const inJournal = (row: Columns): boolean => Number(row.chain) === JOURNAL;
  const { blocks, released } = planErasure(commit, rows.filter(inJournal).map(eventBlockOf));
  spareNamed(released, rows.filter((row) => !inJournal(row)).map(eventBlockOf));
  const update = `UPDATE carryon.event_blocks SET data = $4
    WHERE tenant = $1 AND session = $2 AND chain = ${JOURNAL} AND last_seq = $3`;
  return [
    ...blocks.map(({ firstSeq, count, data }): Statement => [update, tenant, session, firstSeq + count - 1, data]),
    releaseArtifacts(scope, session, [...released]),
  ];
}

/** Returns the rows of `carryon.advance`. */
async function apply(scope: PgScope, commit: Commit, keepArtifacts: Statement[]): Promise<Columns[] | undefined> {
  const { db, tenant } = scope;
  const { session, expectedVersion, erase } = commit;
  const create = createSession(scope, session, commit.create);
  // A line holds its `seq`. Unless that must be looked up, the whole commit is one round trip.
  if ((expectedVersion !== undefined || commit.events.length === 0) && !erase?.length) {
    const statements = [...create, ...statementsOf(scope, commit, expectedVersion), ...keepArtifacts];
    // A commit with artifacts is large, and would delay the others in a shared transaction.
    const written = keepArtifacts.length > 0 ? db.write(tenant, statements) : db.writeShared(tenant, statements);
    return (await written)[create.length];
  }
  return db.transaction(tenant, async (transaction) => {
    const [locked] = (await transaction.send([...create, lockSession(scope, session)])).at(-1) ?? [];
    if (!locked) throw noSuchSession(session);
    const version = expectedVersion ?? Number(locked.version);
    const statements = statementsOf(scope, commit, version);
    if (!erase?.length) return (await transaction.commit([...statements, ...keepArtifacts]))[0];
    const [advanced] = await transaction.send(statements);
    await transaction.commit([...(await erasureOf(scope, commit, version, transaction.send)), ...keepArtifacts]);
    return advanced;
  });
}

function answerTo(why: RefusalReason, session: string): Committed {
  switch (why.reason) {
    case "duplicate":
      return { version: why.version, head: why.head, duplicate: true };
    case "version":
      throw versionConflict(session, why.expected, why.actual);
    case "state":
      throw stateConflict(why.kind, why.expected, why.actual);
    case "missing":
      throw noSuchSession(session);
    case "meanwhile":
      throw writtenMeanwhile(session);
  }
}

export async function applyCommit(scope: PgScope, commit: Commit): Promise<Committed> {
  let committed: Committed;
  try {
    const rows = await withArtifacts(scope, commit.session, commit.artifacts, (keep) => apply(scope, commit, keep));
    committed = { version: Number(rows?.[0]?.new_version), head: String(rows?.[0]?.new_head), duplicate: false };
  } catch (error) {
    if (!(error instanceof WriteRefused)) throw error;
    committed = answerTo(error.why, commit.session);
  }
  if (commit.erase?.length) await deleteReleased(scope);
  return committed;
}
