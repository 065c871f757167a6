import { sha256 } from "../../../log/ids.ts";
import { asString, type JsonObject } from "../../../log/json.ts";
import type { Summary } from "../../../log/reading.ts";
import { ARRIVAL_MARK, isoTime, oneLine } from "../../../log/text.ts";
import type { StoredMessage } from "./items.ts";
import { createdAt } from "./records.ts";

const PLACEHOLDER_TITLE = /^(New|Child) session - \d{4}-\d\d-\d\dT/;

function typedText({ info, parts }: StoredMessage): string | undefined {
  if (info.role !== "user") return undefined;
  return parts
    .filter((part) => part.type === "text" && !part.synthetic && !part.ignored)
    .map((part) => asString(part.text) ?? "")
    .find((text) => text.trim() !== "" && !text.startsWith(`${ARRIVAL_MARK} `));
}

/** Takes the first prompt and the family key from a session's first messages. Its own record has neither. */
export class Summarizer {
  #prompt: string | undefined;
  #familyKey: string | undefined;

  get complete(): boolean {
    return this.#prompt !== undefined;
  }

  add(message: StoredMessage): void {
    const text = this.complete ? undefined : typedText(message);
    if (text === undefined) return;
    this.#prompt = oneLine(text);
    // A fork has new ids and does not name its parent, but its messages keep their times.
    const time = createdAt(message.info);
    if (time !== undefined) this.#familyKey = sha256(`${time}\n${text}`).slice(0, 24);
  }

  summary(nativeId: string, session: JsonObject): Summary {
    const title = asString(session.title) ?? "";
    return {
      nativeId,
      familyKey: this.#familyKey,
      title: (PLACEHOLDER_TITLE.test(title) ? "" : oneLine(title)) || this.#prompt,
      cwd: asString(session.directory) || undefined,
      createdAt: isoTime(createdAt(session)),
      version: asString(session.version),
    };
  }
}
