import { jsonRecords } from "../../../io/json-lines.ts";
import { asNumber, asObject, asString, asText, type JsonObject } from "../../../log/json.ts";
import { append } from "../../../log/lists.ts";
import type { ReadingBuilder, Summary } from "../../../log/reading.ts";
import type { Source, SourceFile } from "../../../log/source.ts";
import { textOf } from "../../../log/text.ts";
import type { Part } from "../../../log/types.ts";
import { type BlockOwner, blocksOf, contentParts, partsOf, replyParts } from "../common/anthropic-blocks.ts";
import { sideDocument } from "../common/file-store.ts";
import { numberIn, userMessage } from "../common/reader-parts.ts";
import { keptIds, Thread } from "../common/thread.ts";
import { modeIn } from "./settings.ts";
import { idOf, SETTINGS_SUFFIX } from "./store.ts";
import { injectedAs, Summarizer } from "./summary.ts";
import { tools } from "./tools.ts";

export const NAME = "droid";

const BOOKKEEPING = new Set<unknown>(["session_start", "session_end", "todo_state", "agent_turn_outcome"]);

/** Droid loads a file's messages in the order written. A rewind or a fork makes a new file. */
class DroidThread extends Thread {
  readonly summarizer = new Summarizer();
  /** The length of `history` after each message, by its id and by its position. */
  readonly #ends = new Map<string | number | undefined, number>();
  #messages = 0;

  read(file: SourceFile, model: string | undefined): void {
    for (const { value: record, index } of jsonRecords(file, this.reading.damaged)) {
      const key = `${this.id ?? ""}/${asString(record.id) ?? `@${index}`}`;
      this.summarizer.see(record);
      if (record.type === "message") {
        this.#readMessage(key, record, model);
        this.#ends.set(asString(record.id) ?? "", this.history.length).set(this.#messages++, this.history.length);
      } else if (record.type === "compaction_state") this.#readCompaction(key, record);
      else if (BOOKKEEPING.has(record.type)) this.reading.bookkeeping(asText(record.type));
      else this.appendUnknown(key, record.timestamp, asString(record.type) ?? "untyped", record);
    }
  }

  #readMessage(key: string, record: JsonObject, sessionModel: string | undefined): void {
    const { timestamp: time } = record;
    const message = asObject(record.message);
    const owner: BlockOwner = {
      reading: this.reading,
      unknown: (kind, block) => this.appendUnknown(`${key}/unknown`, time, kind, block),
    };
    const blocks = blocksOf(message.content);
    if (message.role === "assistant" && message.visibility !== "user_only") {
      const model = asString(message.modelId) ?? sessionModel;
      const thought = asString(message.openaiReasoningSummary);
      const parts = blocks.flatMap((block) =>
        replyParts(block, { agent: NAME, provider: asString(block.signatureProvider), model }, tools, owner),
      );
      if (thought && !parts.some(({ type }) => type === "reasoning"))
        parts.unshift({ type: "reasoning", text: thought, form: "summary" });
      this.append(key, time, { type: "message", role: "assistant", parts, model });
      return;
    }
    const groups = new Map<ReturnType<typeof injectedAs>, Part[]>();
    for (const [index, block] of blocks.entries()) {
      if (block.type === "tool_result") this.#readResult(key, time, block, owner);
      else {
        const injected = injectedAs(record, block, index);
        const parts = groups.get(injected) ?? [];
        append(parts, contentParts(block, owner));
        if (parts.length > 0) groups.set(injected, parts);
      }
    }
    for (const [injected, parts] of groups) this.append(key, time, userMessage(parts, injected));
  }

  #readResult(key: string, time: unknown, block: JsonObject, owner: BlockOwner): void {
    // Stands in for a result while its call runs.
    if (block.content === "__TOOL_RESULT_PENDING__") return this.reading.bookkeeping("pending result");
    const parts = partsOf(block.content, owner);
    const exitCode = numberIn(textOf(parts).slice(-80), /\[Process exited with code (\d+)\]\s*$/);
    const isError = block.is_error === true || Boolean(exitCode);
    this.append(key, time, { type: "tool-result", callId: asText(block.tool_use_id), isError, parts, exitCode });
  }

  #readCompaction(key: string, { timestamp, summaryText, summaryKind, anchorMessage }: JsonObject): void {
    // On a change of provider Droid writes the whole history again as text, so the history itself is the better copy.
    if (summaryKind === "provider_switch_serialization") return this.reading.bookkeeping(summaryKind);
    const { id, index } = asObject(anchorMessage);
    const end = this.#ends.get(asString(id)) ?? this.#ends.get(asNumber(index)) ?? this.history.length;
    const kept = keptIds(this.history.slice(end));
    this.append(key, timestamp, { type: "compaction", summary: asText(summaryText), replaced: [], kept });
  }
}

export function read({ files: [main, ...sides] }: Source, reading: ReadingBuilder): Summary {
  const settings = sideDocument(
    sides.find(({ path }) => path.endsWith(SETTINGS_SUFFIX)),
    reading,
  );
  reading.mode = modeIn(settings);
  const thread = new DroidThread(reading);
  thread.read(main, asString(settings.model));
  const threads = new Map([[idOf(main.path), thread]]);
  for (const file of sides.filter(({ path }) => path.endsWith(".jsonl"))) {
    const child = idOf(file.path);
    const [first] = jsonRecords(file);
    const { callingSessionId, callingToolUseId } = first?.value ?? {};
    const caller = threads.get(asText(callingSessionId)) ?? thread;
    caller.append(`${child}/delegation`, undefined, {
      type: "delegation",
      child,
      task: [],
      callId: asString(callingToolUseId),
    });
    const own = new DroidThread(reading, child);
    threads.set(child, own);
    own.read(file, undefined);
  }
  return thread.summarizer.summary(main.path);
}
