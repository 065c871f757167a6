// Requests through a `fetch` that the application gave, such as one that signs them.
import { Readable } from "node:stream";
import { DEFAULT_TIMEOUT_MS, type HttpRequest, type HttpResponse, networkError } from "./http.ts";

export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

type FetchRequest = HttpRequest & { headers: Record<string, string>; body: string | undefined };

/** As `sendHttp`: no redirect is followed, and a server may stay silent only for so long. */
export async function sendWithFetch(fetch: Fetch, outgoing: FetchRequest): Promise<HttpResponse> {
  const { url, method, headers, body, signal, timeoutMs = DEFAULT_TIMEOUT_MS } = outgoing;
  const stop = new AbortController();

  // A wrapper may drop the signal, so the wait ends by itself too.
  function inTime<Value>(work: Promise<Value>): Promise<Value> {
    let end = (): void => {};
    const late = new Promise<never>((_resolve, reject) => {
      end = () => reject(Object.assign(new Error("Nothing came."), { code: "BODY_TIMEOUT" }));
    });
    const timer = setTimeout(end, Math.min(timeoutMs, 2 ** 31 - 1));
    if (signal?.aborted) end();
    signal?.addEventListener("abort", end);
    return Promise.race([work, late]).finally(() => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
    });
  }

  async function* chunks(stream: Response["body"]): AsyncGenerator<Uint8Array> {
    const reader = stream?.getReader();
    if (!reader) return;
    for (let read = await inTime(reader.read()); !read.done; read = await inTime(reader.read())) yield read.value;
  }

  try {
    const response = await inTime(fetch(url, { method, headers, body, signal: stop.signal, redirect: "manual" }));
    const readable = Readable.from(chunks(response.body), { objectMode: false });
    readable.on("error", () => {}).once("close", () => stop.abort());
    return { status: response.status, headers: Object.fromEntries(response.headers), body: readable };
  } catch (error) {
    stop.abort();
    // Node's fetch wraps the system's error, which has the code.
    const failure = networkError(error instanceof TypeError ? (error.cause ?? error) : error, outgoing);
    if (failure !== error) failure.cause ??= error;
    throw failure;
  }
}
