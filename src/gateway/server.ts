import { createServer, type IncomingMessage, type ServerResponse, STATUS_CODES } from "node:http";
import type { Duplex } from "node:stream";
import { WebSocketServer } from "ws";
import { dispatcherFor } from "../client/http.ts";
import type { Mount } from "../formats/agents/common/gateway.ts";
import type { ApiName } from "../formats/providers/common/api.ts";
import { SERVICES } from "../formats/providers/services.ts";
import { listen } from "../io/listen.ts";
import { messageOf } from "../log/errors.ts";
import type { Workspace } from "../sessions/workspace.ts";
import type { GatewayConfig } from "./config.ts";
import { faultOf, httpError, sendFault, sendJson } from "./errors.ts";
import { UpstreamCooldowns } from "./forward/cooldowns.ts";
import { apiOfCall } from "./forward/upstreams.ts";
import { addressOf, authenticate, checkOrigin, type AccessRules } from "./http/access.ts";
import { dispatch } from "./http/dispatch.ts";
import { UploadPacer } from "./http/upload-pacer.ts";
import { HttpSink } from "./http/sink.ts";
import { serveSocket } from "./http/socket.ts";
import { timeOutUpload } from "./http/stall.ts";
import { giveFolder } from "./join/folder.ts";
import { joinCaptures } from "./join/join.ts";
import { GatewayMetrics } from "./metrics.ts";
import { GatewayStore } from "./record/records.ts";
import { checkToken, newToken } from "./token.ts";
import type { GatewayReport, GatewayState, Sink } from "./types.ts";

const DEFAULT_GRACE_MS = 30_000;
/** Longer than clients keep an idle connection, so that none is closed just as it is used again. */
const KEEP_ALIVE_MS = 120_000;

export interface GatewayOptions {
  workspace: Workspace;
  config: GatewayConfig;
  host?: string;
  port?: number;
  /** One that the user set, which every request then needs. */
  token?: string;
  /** Gives the token to use if the user set none. The default is a new one. */
  makeToken?: () => string;
  /** For `carryon run`: the agent that is about to be started. */
  agent?: string;
  /** For `carryon run`: the folder that the program starts in. */
  folder?: string;
  report(report: GatewayReport): void;
}

export interface Gateway {
  /** With the token in it, unless the user set that and so has it already. */
  url: string;
  /** Without the token. */
  origin: string;
  token: string;
  /** Whether a route has a key of the gateway's, which only a request with the token may use. */
  hasKeys: boolean;
  /** Gives the path, to follow `url` or `origin`, of a base URL that stands for another. */
  mount(mount: Mount): string;
  /**
   * Lets the replies that are under way end, and after `graceMs` cuts them and keeps what came. Gives the agents'
   * sessions that its records have joined.
   */
  stop(graceMs?: number): Promise<string[]>;
}

function allowPage({ method, headers }: IncomingMessage, response: ServerResponse): boolean {
  if (headers.origin === undefined) return false;
  response.setHeader("access-control-allow-origin", headers.origin).setHeader("access-control-expose-headers", "*");
  if (method !== "OPTIONS") return false;
  response.setHeader("access-control-allow-headers", headers["access-control-request-headers"] ?? "*");
  response.setHeader("access-control-allow-methods", "*").writeHead(204).end();
  return true;
}

function refuseUpgrade(socket: Duplex, error: unknown): void {
  const fault = faultOf(error);
  const body = JSON.stringify(SERVICES["openai-responses"].error(fault));
  const head = ["connection: close", "content-type: application/json", `content-length: ${Buffer.byteLength(body)}`];
  socket.end([`HTTP/1.1 ${fault.status} ${STATUS_CODES[fault.status]}`, ...head, "", body].join("\r\n"), () =>
    socket.destroy(),
  );
}

export async function startGateway(options: GatewayOptions): Promise<Gateway> {
  const { workspace, config, host = "127.0.0.1", port = 0, makeToken = newToken, agent, folder } = options;
  const { machine } = workspace;
  checkToken(host, options.token);
  const isTokenRequired = options.token !== undefined;
  const token = options.token ?? makeToken();
  const metrics = new GatewayMetrics();
  const records = new GatewayStore(workspace.store);
  const program =
    folder === undefined ? undefined : { folder, startedMs: machine.now().getTime(), sessions: new Set<string>() };
  const shared: GatewayState = {
    machine,
    config,
    records,
    metrics,
    dispatcher: dispatcherFor(machine.env),
    cooldowns: new UpstreamCooldowns(),
    pacer: new UploadPacer(),
    warned: new Set(),
    run: { id: crypto.randomUUID(), agent, program },
    report: (report) => options.report(report),
  };
  const mounts = new Map<string, Mount>();
  const access: AccessRules = { token, isTokenRequired, origins: config.origins, mounts };
  const active = new Set<Promise<void>>();
  let isStopping = false;

  function run(api: ApiName, sink: Sink, work: () => Promise<void>): Promise<void> {
    const stopped = async (): Promise<void> => {
      throw httpError(503, "shutting_down", "It is shutting down.", "Send the request again once it is back.");
    };
    const running = (isStopping ? stopped() : work())
      .catch((error: unknown) => {
        if (sink.signal.aborted) return;
        const fault = faultOf(error);
        if (fault.code !== "recording_failed") shared.report({ level: "warning", message: fault.message });
        sendFault(sink, api, fault);
      })
      .catch(() => sink.cut())
      .finally(() => {
        active.delete(running);
        metrics.active.dec();
      });
    active.add(running);
    metrics.active.inc();
    return running;
  }

  const headersTimeout = Math.ceil(config.uploadTimeoutSeconds * 1000);
  const server = createServer(
    { keepAliveTimeout: KEEP_ALIVE_MS, requestTimeout: 0, headersTimeout },
    (request, response) => {
      const address = addressOf(request);
      const api = apiOfCall(config, { headers: request.headers, ...address });
      const isOurs = /^\/(healthz?|metrics)$/.test(address.path);
      const startedAt = performance.now();
      const sink = new HttpSink(response, (status) => {
        if (isOurs) return;
        metrics.requests.inc({ api, status });
        metrics.firstByte.observe({ api }, (performance.now() - startedAt) / 1000);
      });
      timeOutUpload(request, response, config.uploadTimeoutSeconds, (error) => sendFault(sink, api, faultOf(error)));
      if (isStopping) response.setHeader("connection", "close");
      void run(api, sink, async () => {
        checkOrigin(access, request);
        if (allowPage(request, response)) return;
        if (!isOurs || address.path === "/metrics")
          return dispatch(shared, authenticate(access, request), api, request, sink);
        const isFailing = records.failure !== undefined;
        sendJson(sink, { status: isFailing ? "recording-failed" : "ok" }, isFailing ? 503 : 200);
      });
    },
  );

  const sockets = new WebSocketServer({ noServer: true, maxPayload: config.maxRequestMegabytes * 2 ** 20 });
  server.on("upgrade", (request: IncomingMessage, socket: Duplex, head: Buffer) => {
    const api = "openai-responses";
    socket.on("error", () => socket.destroy());
    // Some HTTP clients offer HTTP/2 in this way, and go on without it.
    if (request.headers.upgrade?.toLowerCase() !== "websocket") return withoutUpgrade(request, socket, head);
    try {
      checkOrigin(access, request);
      const call = authenticate(access, request);
      if (!call.path.endsWith("/responses"))
        throw httpError(404, "not_found", "Only Responses is served over WebSocket.", "Use /v1/responses.");
      const count = (status: number): void => metrics.requests.inc({ api, status });
      sockets.handleUpgrade(request, socket, head, (opened) =>
        serveSocket(shared, call, opened, (sink, work) => run(api, sink, work), count),
      );
    } catch (error) {
      refuseUpgrade(socket, error);
    }
  });

  function withoutUpgrade({ method, url, headers }: IncomingMessage, socket: Duplex, head: Buffer): void {
    const kept = Object.entries(headers).filter(([name]) => !/^(upgrade|connection|http2-settings)$/.test(name));
    const lines = [`${method} ${url} HTTP/1.1`, ...kept.map(([name, value]) => `${name}: ${String(value)}`), "", ""];
    socket.unshift(Buffer.concat([Buffer.from(lines.join("\r\n"), "latin1"), head]));
    server.emit("connection", socket);
  }

  const { port: bound } = await listen(server, { host, port, backlog: 4096 });

  async function stop(graceMs = DEFAULT_GRACE_MS): Promise<string[]> {
    isStopping = true;
    const closed = new Promise((resolve) => server.close(resolve));
    const hangUp = (): void => {
      server.closeAllConnections();
      for (const socket of sockets.clients) socket.terminate();
    };
    const deadline = setTimeout(hangUp, graceMs);
    while (active.size > 0) await Promise.all(active);
    for (const socket of sockets.clients) socket.close(1001, "The gateway is shutting down.");
    // A connection becomes idle only once its last bytes have left.
    const sweeping = setInterval(() => server.closeIdleConnections(), 10);
    await closed;
    clearInterval(sweeping);
    clearTimeout(deadline);
    records.waitForLocks();
    const joined = await joinCaptures(shared);
    await giveFolder(shared, joined.length > 0).catch((error: unknown) =>
      shared.report({ level: "warning", message: `What was recorded belongs to no project: ${messageOf(error)}` }),
    );
    return joined;
  }

  const origin = `http://${host.includes(":") ? `[${host}]` : host}:${bound}`;
  function mount(added: Mount): string {
    const name = String(mounts.size + 1);
    mounts.set(name, added);
    return `/via/${name}`;
  }
  const hasKeys = Object.values(config.providers).some(({ keyEnv }) => keyEnv !== undefined);
  return { url: isTokenRequired ? origin : `${origin}/token/${token}`, origin, token, hasKeys, mount, stop };
}
