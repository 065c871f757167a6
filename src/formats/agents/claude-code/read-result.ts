import { asNumber, asObject, asObjects, asString, asStrings, type JsonObject } from "../../../log/json.ts";
import { bytesOf } from "../../../log/source.ts";
import { textPart } from "../../../log/text.ts";
import type { ArtifactPart, Part } from "../../../log/types.ts";
import { partsOf } from "../common/anthropic-blocks.ts";
import { fileNameOf } from "../common/file-store.ts";
import { numberIn } from "../common/reader-parts.ts";
import { OWN_FIELD } from "./layout.ts";
import type { RecordContext } from "./record-context.ts";
import { startOfTrailingReminders } from "./user-text.ts";

function exitCodeOf(text: string, isError: boolean, details: JsonObject): number | undefined {
  if (isError) return numberIn(text, /^(?:Error: )?Exit code (\d{1,10})\b/);
  // Claude Code also calls it a success when a command goes on in the background, or `grep` finds nothing.
  const unsure = details.interrupted || details.backgroundTaskId || details.returnCodeInterpretation;
  return typeof details.stdout === "string" && !unsure ? 0 : undefined;
}

function diffOf(details: JsonObject): string | undefined {
  const path = asString(details.filePath);
  if (path === undefined) return undefined;
  if (details.type === "create" && typeof details.content === "string") {
    const lines = details.content === "" ? [] : details.content.replace(/\n$/, "").split("\n");
    const added = lines.map((line) => `+${line}\n`).join("");
    return `--- /dev/null\n+++ ${path}\n@@ -0,0 +1,${lines.length} @@\n${added}`;
  }
  const hunks = asObjects(details.structuredPatch).map((hunk) => {
    const range = (start: unknown, count: unknown): string => `${asNumber(start) ?? 0},${asNumber(count) ?? 0}`;
    const heading = `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@`;
    return `${heading}\n${asStrings(hunk.lines).join("\n")}\n`;
  });
  return hunks.length > 0 ? `--- ${path}\n+++ ${path}\n${hunks.join("")}` : undefined;
}

function spilledOutput(text: string, details: JsonObject, { session }: RecordContext): ArtifactPart | undefined {
  const announced = /^<persisted-output>\n[^\n]{0,200}? saved to: ([^\n]+)/.exec(text)?.[1];
  const path = asString(details.persistedOutputPath) ?? announced;
  if (path === undefined) return undefined;
  const name = fileNameOf(path);
  const mediaType = name.endsWith(".json") ? "application/json" : "text/plain";
  const file = session.outputs.get(name);
  if (file) return session.reading.artifact(bytesOf(file), mediaType, name);
  return { type: "artifact", mediaType, name, size: asNumber(details.persistedOutputSize) };
}

/** Takes off what the harness appended to a file that was read. The file's own lines are numbered, so they stay. */
function takeReminders(parts: Part[]): string | undefined {
  const last = parts.at(-1);
  if (last?.type !== "text") return undefined;
  const { text } = last;
  const start = startOfTrailingReminders(text);
  if (start === text.length || start === 0) return undefined;
  last.text = text.slice(0, start);
  return text.slice(start).trim();
}

/** `alone` says that the record's `toolUseResult` can only be about this block. */
export function readResult(block: JsonObject, alone: boolean, context: RecordContext): void {
  const { record, session } = context;
  const callId = asString(block.tool_use_id) ?? "";
  const call = session.calls.get(callId);
  const isError = block.is_error === true;
  const parts = partsOf(block.content, context);
  if (OWN_FIELD in record) {
    const exitCode = asNumber(asObject(record[OWN_FIELD]).exitCode);
    const result = context.add({ type: "tool-result", callId, isError, parts, exitCode });
    if (call) call.result = result;
    return;
  }
  const details = alone ? asObject(record.toolUseResult) : {};
  const text = parts[0]?.type === "text" ? parts[0].text : "";
  const reminders = call?.name === "Read" ? takeReminders(parts) : undefined;
  const result = context.add({
    type: "tool-result",
    callId,
    isError,
    parts,
    spilled: spilledOutput(text, details, context),
    exitCode: call?.name === "Bash" ? exitCodeOf(text, isError, details) : undefined,
    diff: diffOf(details),
  });
  if (call) call.result = result;
  session.subagents.finished(callId, details);
  if (reminders) context.add({ type: "message", role: "user", parts: [textPart(reminders)], injected: "boilerplate" });
}
