import type { PgScope } from "./scope.ts";

export async function selectGeneration({ db, tenant }: PgScope): Promise<string> {
  const sql = `SELECT CASE WHEN fingerprint = present THEN id ELSE left(encode(sha256(present::bytea), 'hex'), 16) END AS id
    FROM carryon.generation, carryon.fingerprint() present WHERE $1::text IS NOT NULL`;
  const [row] = await db.read(tenant, sql);
  return String(row?.id);
}

/** An empty database that is about to receive another's sessions continues that one's generation. */
export async function adoptGeneration({ db, tenant }: PgScope, id: string): Promise<void> {
  const sql = `UPDATE carryon.generation SET id = $1, fingerprint = carryon.fingerprint()
    WHERE NOT EXISTS (SELECT FROM carryon.tenants)`;
  await db.write(tenant, [[sql, id]]);
}
