import { pipeline, type Readable } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import { MAX_RESPONSE_BYTES } from "../../client/endpoint.ts";
import {
  type HttpRequest,
  type HttpResponse,
  headerOf,
  networkError,
  type ResponseHeaders,
} from "../../client/http.ts";
import type { Api, Delta, Failure, ReadContext, Reply, StreamReader } from "../../formats/providers/common/api.ts";
import { readFailure } from "../../formats/providers/common/failure.ts";
import { eventsIn, SseDecoder } from "../../formats/providers/common/sse.ts";
import { CarryonError } from "../../log/errors.ts";
import { asObject, type JsonObject, tryParse } from "../../log/json.ts";
import { append } from "../../log/lists.ts";
import { FrameSplitter } from "./frames.ts";

/** How long to wait for usage after a reply's end, before closing a stream that the server left open. */
const LINGER_MS = 5000;
const DONE = Buffer.from("[DONE]");

/** One event of a stream, with its exact bytes. Of any other body, a chunk. */
export interface ResponsePiece {
  bytes: Buffer;
  events: JsonObject[];
  deltas: Delta[];
  /** The reply ended with this piece or before it. */
  isLast: boolean;
}

export interface UpstreamRequest {
  api: Api;
  context: ReadContext;
  wantsStream: boolean;
  request: Pick<HttpRequest, "url" | "signal" | "timeoutMs">;
}

/** An upstream's answer as it arrives. Nothing is read until it is asked for, which passes back-pressure on. */
export class UpstreamResponse {
  readonly status: number;
  readonly headers: ResponseHeaders;
  readonly isStream: boolean;
  /** Why the body stopped short. */
  error: CarryonError | undefined;
  readonly #request: UpstreamRequest;
  readonly #body: Readable;
  readonly #chunks: AsyncIterator<Buffer>;
  readonly #reader: StreamReader;
  readonly #splitter = new FrameSplitter();
  #decoder: SseDecoder | undefined;
  readonly #whole: Buffer[] = [];
  #ahead: ResponsePiece[] = [];
  #size = 0;
  #isOver = false;
  #parsed: unknown;

  constructor({ status, headers, body }: HttpResponse, request: UpstreamRequest) {
    const encoding = headers["content-encoding"];
    // Some servers compress though they were asked not to.
    const unpacker =
      encoding === "br" ? createBrotliDecompress() : /^(gzip|deflate)$/.test(String(encoding)) && createUnzip();
    // Some servers ignore the wish for a stream, and some label a stream as plain text.
    const type = headerOf(headers, "content-type") ?? "";
    this.isStream = status < 300 && (type.includes("event-stream") || (request.wantsStream && !/json|html/.test(type)));
    this.status = status;
    this.headers = unpacker ? { ...headers, "content-encoding": undefined, "content-length": undefined } : headers;
    this.#request = request;
    this.#body = unpacker ? pipeline(body, unpacker, () => {}) : body;
    this.#chunks = this.#body[Symbol.asyncIterator]();
    this.#reader = request.api.readStream(request.context);
  }

  /** Undefined once the body has ended, for whatever reason. */
  async next(): Promise<ResponsePiece[] | undefined> {
    return this.#ahead.length > 0 ? this.#ahead.splice(0) : this.#read();
  }

  /** Reads ahead to a stream's first output, or to the end of any other body. Returns the failure, if any. */
  async peek(): Promise<Failure | undefined> {
    for (let pieces = await this.#read(); pieces; pieces = await this.#read()) {
      this.#ahead = this.#ahead.concat(pieces);
      if (pieces.some(({ deltas }) => deltas.length > 0)) return undefined;
    }
    return this.failure();
  }

  /** For a body that has ended. */
  failure(reply = this.status < 300 ? this.reply() : undefined): Failure | undefined {
    if (!reply) return readFailure(this.status, this.text());
    if (this.error) return { kind: "overload", message: this.error.message };
    const isCut = reply.stop === "cut" && this.isStream;
    return reply.failure ?? (isCut ? { kind: "overload", message: "The reply was cut before its end." } : undefined);
  }

  reply(): Reply {
    const { api, context } = this.#request;
    return this.isStream ? this.#reader.finish() : api.readResponse(this.#json(), context);
  }

  /** The reply as its API's JSON. */
  wire(): JsonObject {
    return this.isStream ? (this.#reader.whole?.() ?? {}) : asObject(this.#json());
  }

  text(): string {
    return new TextDecoder().decode(Buffer.concat(this.#whole));
  }

  close(): void {
    this.#isOver = true;
    this.#body.destroy();
  }

  #json(): unknown {
    return (this.#parsed ??= tryParse(this.text()));
  }

  async #read(): Promise<ResponsePiece[] | undefined> {
    if (this.#isOver) return undefined;
    const linger = this.#reader.ended ? setTimeout(() => this.close(), LINGER_MS) : undefined;
    try {
      const chunk = await this.#chunks.next();
      if (!chunk.done) return this.#take(chunk.value);
      this.#isOver = true;
    } catch (error) {
      if (!this.#reader.ended) this.error = networkError(error, this.#request.request);
      this.close();
    } finally {
      clearTimeout(linger);
    }
    const rest = this.#splitter.rest();
    if (rest.length === 0) return undefined;
    // Google ends a stream with an error as bare JSON.
    const bare = rest.length < 2 ** 16 ? asObject(tryParse(rest.toString())) : {};
    return [this.#piece(rest, bare.error ? [bare] : eventsIn(rest.toString()))];
  }

  #take(chunk: Buffer): ResponsePiece[] {
    this.#size += chunk.length;
    if (this.#size > MAX_RESPONSE_BYTES) {
      const message = `The answer is larger than ${MAX_RESPONSE_BYTES / 2 ** 20} MB, which is past the limit.`;
      throw new CarryonError({ code: "too_large", message, remedy: "Ask for less." });
    }
    if (this.isStream) {
      const decoder = (this.#decoder ??= new SseDecoder());
      return this.#splitter
        .push(chunk)
        .map((frame) => this.#piece(frame, decoder.push(frame.toString().replace(/^\uFEFF/, ""))));
    }
    this.#whole.push(chunk);
    return [{ bytes: chunk, events: [], deltas: [], isLast: false }];
  }

  #piece(bytes: Buffer, events: JsonObject[]): ResponsePiece {
    const deltas: Delta[] = [];
    for (const event of events) append(deltas, this.#reader.push(event));
    return { bytes, events, deltas, isLast: this.#reader.ended || (events.length === 0 && bytes.includes(DONE)) };
  }
}
