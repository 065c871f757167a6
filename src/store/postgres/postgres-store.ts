import { withChecks } from "../checks.ts";
import { LOCAL_TENANT, type Store } from "../store.ts";
import { selectArtifact } from "./artifact-rows.ts";
import { Bucket, type S3Options } from "../bucket.ts";
import { applyCommit } from "./commits.ts";
import { TenantPool } from "./database.ts";
import { selectJournal } from "./event-rows.ts";
import { selectGeneration } from "./generation.ts";
import type { PgScope } from "./scope.ts";
import { deleteSession, selectSession, selectSessions, selectStoredBytes, selectTenants } from "./session-rows.ts";
import { claimOutbox, selectState, selectStates, settleOutbox } from "./state-rows.ts";

export type { S3Options };

export interface PostgresOptions {
  /** Where new artifacts go. Without it they are kept in the database. */
  s3?: S3Options;
  /** The most connections that this process opens. By default 10. */
  connections?: number;
}

export interface PostgresStore extends Store {
  /** For `copyStore`, which writes rows exactly as they were. */
  readonly scope: PgScope;
}

function storeOn(scope: PgScope): PostgresStore {
  return withChecks<PostgresStore>({
    scope,
    tenant: scope.tenant,
    forTenant: (tenant) => storeOn({ ...scope, tenant }),
    tenants: () => selectTenants(scope),
    generation: () => selectGeneration(scope),
    storedBytes: () => selectStoredBytes(scope),
    session: (id) => selectSession(scope, id),
    sessions: (filter = {}) => selectSessions(scope, filter),
    deleteSession: (id) => deleteSession(scope, id),
    append: (commit) => applyCommit(scope, commit),
    journal: (session, range) => selectJournal(scope, session, range),
    artifact: (hash, session) => selectArtifact(scope, hash, session),
    state: (kind, key) => selectState(scope, kind, key),
    states: (kind, range = {}) => selectStates(scope, kind, range),
    claimOutbox: (now, until, limit) => claimOutbox(scope, now, until, limit),
    settleOutbox: (id, retryAt) => settleOutbox(scope, id, retryAt),
    close: () => scope.db.close(),
  });
}

/** Creates or upgrades the schema `carryon` as needed. Any number of processes may do so at once. */
export async function openPostgresStore(url: string, options: PostgresOptions = {}): Promise<PostgresStore> {
  const bucket = options.s3 && (await Bucket.open(options.s3));
  return storeOn({ db: await TenantPool.open(url, options.connections ?? 10), tenant: LOCAL_TENANT, bucket });
}
