import { asObject, asString, type JsonObject, tryParse } from "../../../log/json.ts";
import type { FoundSession } from "../common/agent.ts";
import { querying, tablesOf } from "../common/database.ts";
import { latestTime } from "../common/file-ends.ts";
import { jsonAt } from "../common/settings.ts";
import { messageFiles, rootAround } from "./storage.ts";
import { endedWith } from "../common/limit-in-error.ts";
import { type TurnState, WORKING } from "../common/turn-state.ts";

const NEWEST_MESSAGE: Record<string, string> = {
  session: "SELECT data FROM message WHERE session_id = ? ORDER BY time_created DESC LIMIT 1",
  session_v2: `SELECT data FROM session_message WHERE session_id = ? AND type IN ('user', 'assistant', 'shell')
    ORDER BY seq DESC LIMIT 1`,
};

function newestMessages({ nativeId, path }: FoundSession): JsonObject[] {
  const folder = rootAround(path);
  if (folder) return messageFiles(folder, nativeId).slice(-1).map(jsonAt);
  const rows = querying(path, (database) => {
    const tables = tablesOf(database);
    return Object.entries(NEWEST_MESSAGE).flatMap(([table, query]) =>
      tables.has(table) ? database.prepare(query).all(nativeId) : [],
    );
  });
  return rows.map(({ data }) => asObject(tryParse(asString(data) ?? "")));
}

export const endOf = ({ time }: JsonObject): string | undefined =>
  latestTime([asObject(time).created, asObject(time).completed]);

/** The session's own time will not do: renaming, sharing and archiving it set that too. */
export const lastActivity = (found: FoundSession): string | undefined => latestTime(newestMessages(found).map(endOf));

/** An error is stored only once the retries are over. */
export function turnState(found: FoundSession): TurnState | undefined {
  const messages = newestMessages(found);
  const newest = latestTime(messages.map(endOf));
  const last = messages.find((message) => endOf(message) === newest);
  if (!last) return undefined;
  const isOver = last.error !== undefined || (last.finish !== undefined && last.finish !== "tool-calls");
  return isOver ? endedWith(last.error, newest) : WORKING;
}
