// A transcript has calls but no results, ids or times. It is read only where no database has the session.
import { jsonRecords } from "../../../io/json-lines.ts";
import { wholeText } from "../../../io/lines.ts";
import { asObject, asString, type JsonObject } from "../../../log/json.ts";
import type { ReadingBuilder, Summary } from "../../../log/reading.ts";
import type { Source, SourceFile } from "../../../log/source.ts";
import { isoTime, textPart } from "../../../log/text.ts";
import { fileNameOf, sideDocument } from "../common/file-store.ts";
import { firstPrompt } from "../common/first-prompt.ts";
import { MessageThread } from "./read-messages.ts";

export const DETAILS_FILE = "details.json";

const idOf = ({ path }: SourceFile): string => fileNameOf(path).replace(/\.(jsonl|txt)$/, "");

/** Older transcripts are plain text, in which a line with only a role starts each message. */
function recordsOfText(text: string): JsonObject[] {
  const pieces = text.replaceAll("\r\n", "\n").split(/(?:^|\n\n)(user|assistant):\n/);
  return pieces.flatMap((role, index) =>
    index % 2 === 1 ? { role, message: { content: pieces[index + 1]?.trim() } } : [],
  );
}

function readFile(file: SourceFile, thread: MessageThread): void {
  const records = file.path.endsWith(".txt")
    ? recordsOfText(wholeText(file))
    : Array.from(jsonRecords(file, thread.reading.damaged), ({ value }) => value);
  const last = records.findLastIndex(({ role }) => role !== undefined);
  for (const [index, record] of records.entries()) {
    const key = `${thread.id ?? ""}/${index}`;
    if (record.type === "turn_ended") thread.reading.bookkeeping(record.type);
    else if (record.role === undefined)
      thread.appendUnknown(key, undefined, asString(record.type) ?? "untyped", record);
    else {
      const time = index === last && thread.id === undefined ? file.mtimeMs : undefined;
      for (const part of thread.read(key, time, { ...asObject(record.message), role: record.role })) {
        // A command gets no result, since it would then count as one that passed. Nor does a call that nothing follows.
        if (part.type !== "tool-call" || part.actions[0]?.kind === "shell" || index === last) continue;
        const parts = [textPart("Cursor's transcript does not record what this call returned.")];
        thread.append(`${key}/result`, time, { type: "tool-result", callId: part.id, isError: false, parts });
      }
    }
  }
}

export function readTranscript({ files: [main, ...sides] }: Source, reading: ReadingBuilder): Summary {
  const details = sideDocument(
    sides.find(({ path }) => path === DETAILS_FILE),
    reading,
  );
  const thread = new MessageThread(reading);
  readFile(main, thread);
  for (const file of sides.filter(({ path }) => path !== DETAILS_FILE)) {
    const child = idOf(file);
    thread.append(`${child}/delegation`, undefined, { type: "delegation", child, task: [] });
    readFile(file, new MessageThread(reading, child));
  }
  return {
    nativeId: idOf(main),
    title: firstPrompt(reading),
    cwd: asString(details.cwd) ?? thread.cwd,
    createdAt: isoTime(details.createdAt),
  };
}
