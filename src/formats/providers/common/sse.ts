import { createParser } from "eventsource-parser";
import { CarryonError } from "../../../log/errors.ts";
import { isObject, type JsonObject, parseInner } from "../../../log/json.ts";

/** In characters. The largest real events hold a generated image or a whole response. */
const MAX_EVENT_LENGTH = 64 * 2 ** 20;

/** The `type` of the event that stands for data that is not a JSON object. Readers keep it as `native`. */
const UNREADABLE = "unreadable";

/** Server-sent events as JSON, wherever the chunks are cut. */
export class SseDecoder {
  /** Made when bytes first come, as that is slow and the gateway gives text. */
  #text: InstanceType<typeof TextDecoder> | undefined;
  #events: JsonObject[] = [];
  readonly #parser = createParser({
    maxBufferSize: MAX_EVENT_LENGTH,
    onEvent: ({ event, data }) => this.#take(event, data),
    onError: ({ type }) => {
      if (type !== "max-buffer-size-exceeded") return;
      throw new CarryonError({
        code: "too_large",
        message: `A stream holds an event of more than ${MAX_EVENT_LENGTH / 2 ** 20} MB, which is past Carryon's limit.`,
        remedy: "Check that the server speaks this API.",
      });
    },
  });

  push(chunk: Uint8Array | string): JsonObject[] {
    this.#parser.feed(
      typeof chunk === "string" ? chunk : (this.#text ??= new TextDecoder()).decode(chunk, { stream: true }),
    );
    return this.#drain();
  }

  /** A last event that lacks only its blank line counts. One that was torn does not. */
  end(): JsonObject[] {
    this.#parser.feed(`${this.#text?.decode() ?? ""}\n\n`);
    return this.#drain().filter((event) => event.type !== UNREADABLE);
  }

  #take(name: string | undefined, data: string): void {
    const value = parseInner(data);
    if (isObject(value)) {
      this.#events.push(name === "error" && !value.error && !value.type ? { type: "error", error: value } : value);
    } else if (name === "error") this.#events.push({ type: "error", error: { message: data } });
    else if (!/^\s*(\[DONE\]\s*)?$/.test(data)) this.#events.push({ type: UNREADABLE, data });
  }

  #drain(): JsonObject[] {
    const events = this.#events;
    this.#events = [];
    return events;
  }
}

/** The events of a whole stream. */
export function eventsIn(text: string): JsonObject[] {
  const decoder = new SseDecoder();
  return [...decoder.push(text), ...decoder.end()];
}
