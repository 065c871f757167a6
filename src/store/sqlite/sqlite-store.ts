import { statOf } from "../../io/read-files.ts";
import type { ArchiveStore } from "../archive.ts";
import { withChecks } from "../checks.ts";
import { JOURNAL } from "../event-blocks.ts";
import { LOCAL_TENANT } from "../store.ts";
import { archiveOn } from "./archive-database.ts";
import { selectArtifact } from "./artifact-rows.ts";
import { Connection, IN_MEMORY } from "./connection.ts";
import { applyCommit, deleteSession, selectLines } from "./event-rows.ts";
import { Generation } from "./generation.ts";
import { type SqliteScope, selectSession, selectSessions, selectStoredBytes, selectTenants } from "./session-rows.ts";
import { SharedCommits } from "./shared-commits.ts";
import { claimOutbox, selectState, selectStates, settleOutbox } from "./state-rows.ts";

export interface SqliteStore extends ArchiveStore {
  /** For `copyStore`, which reads rows exactly as they are. */
  readonly scope: SqliteScope;
}

export function storeOn(
  scope: SqliteScope,
  generation = new Generation(scope.db),
  commits = new SharedCommits(scope.db, generation),
): SqliteStore {
  const { db, tenant } = scope;
  return withChecks<SqliteStore>({
    archive: archiveOn(scope, () => openSqliteStore(IN_MEMORY)),
    scope,
    tenant,
    forTenant: (other) => storeOn({ db, tenant: other }, generation, commits),
    tenants: async () => selectTenants(scope),
    generation: async () => generation.current(),
    storedBytes: async () => selectStoredBytes(scope),
    session: async (id) => selectSession(scope, id),
    sessions: async (filter = {}) => selectSessions(scope, filter),
    async deleteSession(id) {
      const deleted = await commits.add(() => deleteSession(scope, id));
      if (deleted) db.dropOldPages();
      return deleted;
    },
    async append(commit) {
      const committed = await commits.add(() => applyCommit(scope, commit));
      if (commit.erase?.length) db.dropOldPages();
      return committed;
    },
    journal: async (session, range = {}) => selectLines(scope, session, JOURNAL, range),
    artifact: async (hash, session) => selectArtifact(scope, hash, session),
    state: async (kind, key) => selectState(scope, kind, key),
    states: async (kind, range = {}) => selectStates(scope, kind, range),
    claimOutbox: async (now, until, limit) => db.transaction(() => claimOutbox(scope, now, until, limit)),
    settleOutbox: async (id, retryAt) => settleOutbox(scope, id, retryAt),
    async close() {
      commits.flush();
      generation.close();
      db.close();
    },
  });
}

export const openSqliteStore = (path: string): SqliteStore =>
  storeOn({ db: Connection.open(path), tenant: LOCAL_TENANT });

/** Creates no archive and works where nothing can be written. With no archive at `path`, it is empty. */
export function readSqliteStore(path: string): SqliteStore {
  if (!statOf(path)?.size) return openSqliteStore(IN_MEMORY);
  return storeOn({ db: Connection.openReadOnly(path) ?? Connection.open(path), tenant: LOCAL_TENANT });
}
