import { asObject, asString, type JsonObject } from "../../../log/json.ts";
import { ARRIVAL_MARK, textPart } from "../../../log/text.ts";
import type { Part } from "../../../log/types.ts";
import type { Injected } from "../common/reader-parts.ts";
import type { StoredMessage } from "./items.ts";
import type { OpenCodeThread } from "./thread.ts";

// How the texts start with which OpenCode steers its model. Other synthetic text belongs to the task.
const STEERING =
  /^\s*(<system-reminder>|Summarize the task tool output|Use the above message|Continue if you have next)/;

function injectedOf(part: JsonObject, text: string): Injected {
  if (text.startsWith(`${ARRIVAL_MARK} `)) return "arrival";
  if (part.ignored) return "notice";
  if (!part.synthetic) return undefined;
  const metadata = asObject(part.metadata);
  if (metadata.carryon || metadata.kind === "editor_context") return "context";
  return part.steering || metadata.compaction_continue || STEERING.test(text) ? "boilerplate" : "context";
}

// OpenCode gives the model these as synthetic text beside the part, which only names them.
const INLINED = new Set<unknown>(["text/plain", "application/x-directory"]);

/** Undefined for a part that adds nothing to the conversation. */
function contentOf(thread: OpenCodeThread, part: JsonObject, index: number): Part | undefined {
  const { reading } = thread.shared;
  const text = asString(part.type === "subtask" ? part.prompt : part.text);
  if ((part.type === "text" || part.type === "subtask") && text) return textPart(text);
  if (part.type === "file" && typeof part.url === "string" && !INLINED.has(part.mime)) return thread.attachment(part);
  if (part.type === "compaction") thread.tailStart = part.tail_start_id;
  const known = part.type === "compaction" || part.type === "agent" || INLINED.has(part.mime) || text === "";
  if (known) reading.bookkeeping(`part/${asString(part.type)}`);
  else thread.unknown(index, `part/${asString(part.type) ?? "untyped"}`, part);
  return undefined;
}

export function readUser(thread: OpenCodeThread, { info, parts }: StoredMessage): void {
  const system = asString(info.system);
  if (system && system !== thread.system) thread.add("system", { type: "instructions", kind: "system", text: system });
  thread.system = system ?? thread.system;

  let run: { key: number; injected: Injected; parts: Part[] } | undefined;
  const flush = (): void => {
    if (run) thread.add(run.key, { type: "message", role: "user", parts: run.parts, injected: run.injected });
    run = undefined;
  };
  for (const [index, part] of parts.entries()) {
    if (part.id !== undefined && part.id === thread.shared.revertedPart) {
      flush();
      thread.mark(part.id);
    }
    const content = contentOf(thread, part, index);
    if (!content) continue;
    const injected = injectedOf(part, content.type === "text" ? content.text : "");
    if (run?.injected !== injected) flush();
    run ??= { key: index, injected, parts: [] };
    run.parts.push(content);
  }
  flush();
}
