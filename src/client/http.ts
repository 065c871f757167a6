import type { Readable } from "node:stream";
import { type Dispatcher, EnvHttpProxyAgent, request } from "undici";
import { errorCode } from "../io/file-errors.ts";
import type { Machine } from "../io/machine.ts";
import { CarryonError } from "../log/errors.ts";

/** How long a server may stay silent, before or within its answer. Models think for minutes. */
export const DEFAULT_TIMEOUT_MS = 600_000;

const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];

export const isLoopback = (url: string): boolean => LOOPBACK.includes(new URL(url).hostname);

export type ResponseHeaders = Record<string, string | string[] | undefined>;

export interface HttpRequest {
  url: string;
  method?: string;
  headers?: ResponseHeaders;
  body?: Dispatcher.RequestOptions["body"];
  signal?: AbortSignal;
  timeoutMs?: number;
}

export interface HttpResponse {
  status: number;
  headers: ResponseHeaders;
  /** As sent, so not decompressed. Read it to its end or destroy it. Give its errors to `networkError`. */
  body: Readable;
}

const dispatchers = new Map<string, Dispatcher>();

/** A pool of connections that honours `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`. Loopback is never proxied. */
export function dispatcherFor(env: Machine["env"]): Dispatcher {
  const setting = (name: string): string => env[name] ?? env[name.toUpperCase()] ?? "";
  // People often leave the scheme out, which curl allows.
  const proxy = (name: string): string => setting(name).replace(/^(?!$|\w+:\/\/)/, "http://");
  const noProxy = setting("no_proxy") === "*" ? "*" : [setting("no_proxy"), ...LOOPBACK].join(",");
  const options = { httpProxy: proxy("http_proxy"), httpsProxy: proxy("https_proxy"), noProxy };
  if ([options.httpProxy, options.httpsProxy].some((url) => url !== "" && !URL.canParse(url))) {
    const remedy = "Give one such as http://proxy.example.com:3128, or unset it.";
    throw new CarryonError({ code: "bad_config", message: "HTTPS_PROXY or HTTP_PROXY is not a URL.", remedy });
  }
  const key = JSON.stringify(options);
  const dispatcher = dispatchers.get(key) ?? new EnvHttpProxyAgent(options);
  dispatchers.set(key, dispatcher);
  return dispatcher;
}

/** Redirects are not followed, so a key goes only where it was sent. Any status is an answer, not an error. */
export async function sendHttp(dispatcher: Dispatcher, outgoing: HttpRequest): Promise<HttpResponse> {
  const { url, method = "GET", headers, body, signal, timeoutMs = DEFAULT_TIMEOUT_MS } = outgoing;
  try {
    const limits = { headersTimeout: timeoutMs, bodyTimeout: timeoutMs };
    const response = await request(url, { dispatcher, method, headers, body, signal, ...limits });
    // Destroying an unread body raises an error, which would otherwise end the process.
    response.body.on("error", () => {});
    return { status: response.statusCode, headers: response.headers, body: response.body };
  } catch (error) {
    throw networkError(error, outgoing);
  }
}

export const aborted = (signal: AbortSignal): CarryonError =>
  new CarryonError({
    code: signal.reason instanceof Error && signal.reason.name === "TimeoutError" ? "timeout" : "aborted",
    message: "The request was stopped by its abort signal.",
    remedy: "Send again to go on.",
    cause: signal.reason,
  });

/** Its code is `aborted`, `timeout` or `connection_failed`. It names the host alone, since a URL may hold a key. */
export function networkError(error: unknown, { url, signal, timeoutMs }: HttpRequest): CarryonError {
  if (signal?.aborted) return aborted(signal);
  if (error instanceof CarryonError) return error;
  const { host } = new URL(url);
  const code = errorCode(error) ?? "unknown cause";
  if (/(HEADERS|BODY)_TIMEOUT/.test(code)) {
    const message = `${host} sent nothing for ${(timeoutMs ?? DEFAULT_TIMEOUT_MS) / 1000} s.`;
    return new CarryonError({ code: "timeout", message, remedy: "Try again, or allow a longer time-out." });
  }
  return new CarryonError({
    code: "connection_failed",
    message: `The connection to ${host} failed (${code}).`,
    remedy: "Check the address, that the server is running, and HTTPS_PROXY if you need a proxy.",
  });
}

export const headerOf = (headers: ResponseHeaders, name: string): string | undefined => {
  const value = headers[name];
  return Array.isArray(value) ? value[0] : value;
};

/** The wait that `retry-after-ms` or `retry-after` asks for, the latter in seconds or as a date. */
export function retryAfterMs(headers: ResponseHeaders, now: Date): number | undefined {
  const isNumber = (text: string): boolean => /^\s*\d+(\.\d+)?\s*$/.test(text);
  const exact = headerOf(headers, "retry-after-ms") ?? "";
  const usual = headerOf(headers, "retry-after") ?? "";
  if (isNumber(exact)) return Number(exact);
  if (isNumber(usual)) return Number(usual) * 1000;
  const date = /[a-z]{3}/i.test(usual) ? Date.parse(usual) : Number.NaN;
  return Number.isNaN(date) ? undefined : Math.max(0, date - now.getTime());
}

/** What `x-should-retry` says, which the official SDKs obey. */
export function shouldRetry(headers: ResponseHeaders): boolean | undefined {
  const value = headerOf(headers, "x-should-retry");
  return value === "true" || value === "false" ? value === "true" : undefined;
}

/** The chunks of a body, with errors that name their cause. Fails with `too_large` past `limit` bytes. */
export async function* chunksOf(response: HttpResponse, outgoing: HttpRequest, limit: number): AsyncGenerator<Buffer> {
  let size = 0;
  try {
    for await (const chunk of response.body as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > limit) {
        const message = `${new URL(outgoing.url).host} sent more than ${limit / 2 ** 20} MB, which is past the limit.`;
        throw new CarryonError({ code: "too_large", message, remedy: "Check the address, or ask for less." });
      }
      yield chunk;
    }
  } catch (error) {
    throw networkError(error, outgoing);
  }
}

export async function readBody(response: HttpResponse, outgoing: HttpRequest, limit: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  for await (const chunk of chunksOf(response, outgoing, limit)) chunks.push(chunk);
  return Buffer.concat(chunks);
}
