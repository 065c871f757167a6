// What a list shows of a session, without keeping its events.
import type { JsonObject } from "../../../log/json.ts";
import { ReadingBuilder, type Summary } from "../../../log/reading.ts";
import type { Source } from "../../../log/source.ts";
import type { Agent } from "./agent.ts";
import { lastActivityIn } from "./file-ends.ts";

/** Folds a file's records into a summary, so that a whole reading and a look at the file's ends agree. */
export abstract class PromptSummarizer {
  hasConversation = false;
  /** The first thing that the user typed, on one line. */
  protected prompt = "";

  get hasPrompt(): boolean {
    return this.prompt !== "";
  }

  abstract see(record: JsonObject): void;
}

/** Reads all of a source. Undefined if it holds no message. */
export function summarizeWhole(read: Agent["read"], source: Source): Summary | undefined {
  const reading = new ReadingBuilder(source.format);
  const { summary, events } = reading.finish(read(source, reading));
  return events.some(({ type }) => type === "message") ? summary : undefined;
}

/** The `lastActivity` of a JSON Lines file, each of whose records has its time in `field`. */
export function lastActivityWhere(
  isActivity: (record: JsonObject) => boolean,
  field = "timestamp",
): Agent["lastActivity"] {
  return ({ path }) => lastActivityIn(path, (record) => (isActivity(record) ? [record[field]] : []));
}
