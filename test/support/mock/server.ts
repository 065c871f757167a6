// Tests have no tsconfig, and `await using` of a mock needs these types.
/// <reference lib="esnext.disposable" />
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { brotliDecompressSync, gunzipSync, inflateSync } from "node:zlib";
import { decompress } from "fzstd";
import { asObject, asString, tryParse } from "../../../src/log/json.ts";
import { errorAnswer, jsonAnswer, replyAnswer } from "./answers.ts";
import { API_NAMES, apis } from "./apis.ts";
import { formatFaults } from "./format-rules.ts";
import { modelFaults } from "./model-rules.ts";
import { onBedrock, platformFaults, platformRoute } from "./platforms.ts";
import { DEFAULT_ISSUER } from "./seals.ts";
import type { HttpRequest, ModelRequest, RawAnswer, Reply } from "./types.ts";

type Answer = Reply | RawAnswer;

export interface MockOptions {
  /** Answers each valid model request. A list is used up in order. Without an answer, the reply is "OK". */
  script?: Answer[] | ((request: ModelRequest) => Answer | undefined | Promise<Answer | undefined>);
  /** Sees every request first, before any check: for keys, files, deletion and other routes. */
  route?: (request: HttpRequest) => RawAnswer | undefined | Promise<RawAnswer | undefined>;
  /** Mocks of one issuer take each other's seals, and no one else's. */
  issuer?: string;
  /** Listens on this Unix socket, in place of a loopback port. */
  socket?: string;
}

export interface Mock extends AsyncDisposable {
  /** The origin, without `/v1`. */
  url: string;
  /** The model requests, refused ones included, but not those that `route` answered. */
  requests: ModelRequest[];
  /** Every request, whatever its route. */
  received: HttpRequest[];
  /** Rejects with the first error that a script threw. */
  close(): Promise<void>;
}

const DECODERS: Record<string, (bytes: Buffer) => Uint8Array> = {
  gzip: gunzipSync,
  deflate: inflateSync,
  br: brotliDecompressSync,
  zstd: (bytes) => decompress(bytes),
};

async function readRequest(incoming: IncomingMessage): Promise<HttpRequest> {
  const { method = "GET", url = "/", headers } = incoming;
  const bytes = await buffer(incoming);
  const decoded = DECODERS[headers["content-encoding"] ?? ""]?.(bytes) ?? bytes;
  const body = asObject(tryParse(new TextDecoder().decode(decoded)));
  return { method, url, path: url.replace(/\?.*/, ""), headers, bytes, body };
}

function asModelRequest(request: HttpRequest, issuer: string): ModelRequest | undefined {
  const { method, path, body } = request;
  const platform = platformRoute(path);
  const api = platform
    ? "anthropic-messages"
    : API_NAMES.find((name) => method === "POST" && apis[name].path.test(path));
  if (!api) return undefined;
  const model = platform?.model ?? /\/models\/([^:]+):/.exec(path)?.[1] ?? asString(body.model) ?? "";
  return {
    ...request,
    api,
    model,
    stream: platform?.stream ?? (body.stream === true || path.endsWith(":streamGenerateContent")),
    history: apis[api].history(body),
    violations: [
      ...apis[api].violations(body, issuer),
      ...formatFaults(api, body, model),
      ...modelFaults(api, body, model),
      ...platformFaults(request),
    ],
  };
}

function sideAnswer({ method, path, bytes }: HttpRequest): RawAnswer {
  const tokens = Math.ceil(bytes.length / 4);
  if (path.endsWith("/messages/count_tokens")) return jsonAnswer({ input_tokens: tokens });
  if (path.endsWith(":countTokens")) return jsonAnswer({ totalTokens: tokens });
  return jsonAnswer({ error: { message: `The mock has no route for ${method} ${path}` } }, 404);
}

async function send(response: ServerResponse, { status = 200, headers, chunks, cut }: RawAnswer) {
  response.writeHead(status, headers).flushHeaders();
  for await (const chunk of chunks) {
    if (response.destroyed) return;
    await new Promise((resolve) => response.write(chunk, resolve));
  }
  if (cut) response.destroy();
  else response.end();
}

/** Serves all five APIs on loopback, and answers 400 to whatever their providers are known to refuse. */
export async function startMock({
  script = [],
  route,
  issuer = DEFAULT_ISSUER,
  socket,
}: MockOptions = {}): Promise<Mock> {
  const requests: ModelRequest[] = [];
  const received: HttpRequest[] = [];
  const failures: unknown[] = [];
  let turn = 0;

  async function answer(plain: HttpRequest): Promise<RawAnswer> {
    received.push(plain);
    const routed = await route?.(plain);
    if (routed) return routed;
    const request = asModelRequest(plain, issuer);
    if (!request) return sideAnswer(plain);
    requests.push(request);
    if (request.violations.length > 0) return errorAnswer(request.api, 400, request.violations.join("; "));
    const chosen = (Array.isArray(script) ? script[turn++] : await script(request)) ?? { text: "OK" };
    if ("chunks" in chosen) return chosen;
    const reply = replyAnswer(request, chosen, issuer);
    return request.stream && platformRoute(request.path)?.name === "bedrock" ? onBedrock(reply.chunks) : reply;
  }

  const server = createServer(async (incoming, response) => {
    try {
      await send(response, await answer(await readRequest(incoming)));
    } catch (error) {
      // A client that hangs up in mid-request is not the script's fault.
      if (incoming.complete) failures.push(error);
      response.destroy();
    }
  });
  await once(server.listen(socket ? { path: socket } : { host: "127.0.0.1", port: 0 }), "listening");

  async function close() {
    const closed = new Promise((resolve) => server.close(resolve));
    server.closeAllConnections();
    await closed;
    if (failures.length > 0) throw failures[0];
  }

  const url = socket ? `unix:${socket}` : `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, requests, received, close, [Symbol.asyncDispose]: close };
}
