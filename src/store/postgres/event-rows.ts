import { eventBlockOf, JOURNAL, linesAfter } from "../event-blocks.ts";
import type { EventBlock, LineRange } from "../store.ts";
import type { Statement } from "./batch.ts";
import type { PgScope } from "./scope.ts";
import { withinBytes } from "./within-bytes.ts";

export const insertJournalBlocks = ({ tenant }: PgScope, session: string, blocks: EventBlock[]): Statement[] =>
  blocks.map(({ firstSeq, count, data }) => {
    const sql = "INSERT INTO carryon.event_blocks VALUES ($1, $2, $3, $4, $5, $6)";
    return [sql, tenant, session, JOURNAL, firstSeq + count - 1, count, data];
  });

export async function selectJournal(
  { db, tenant }: PgScope,
  session: string,
  range: LineRange = {},
): Promise<string[]> {
  const { after = 0, limit, maxBytes } = range;
  const sql = `SELECT last_seq, count, data FROM carryon.event_blocks
    WHERE tenant = $1 AND session = $2 AND chain = $3 AND last_seq > $4::bigint ORDER BY last_seq LIMIT $5`;
  const rows = await (maxBytes === undefined
    ? db.read(tenant, sql, session, JOURNAL, after, limit)
    : db.read(tenant, withinBytes(sql, "data", "last_seq", "$6"), session, JOURNAL, after, limit, maxBytes));
  return linesAfter(rows.map(eventBlockOf), { after, limit, maxBytes });
}
