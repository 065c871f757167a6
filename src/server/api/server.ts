import { once, setMaxListeners } from "node:events";
import { createServer } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { listen } from "../../io/listen.ts";
import { type AppOptions, createApp } from "./app.ts";

/** Shorter than the 30 seconds after which Kubernetes and others kill a process. */
const GRACE_MS = 25_000;
/** Longer than a load balancer's usual 60 seconds, so that it never reuses a connection that we are closing. */
const KEEP_ALIVE_MS = 65_000;

export interface ServerOptions extends Omit<AppOptions, "closing"> {
  host: string;
  port: number;
  /** Milliseconds between sweeps, or `false` for none. */
  sweepEvery: number | false;
}

export interface RunningServer {
  url: string;
  /** Takes no new connection, ends streams, and waits for requests and deliveries that are under way. */
  stop(): Promise<void>;
}

export async function startServer(options: ServerOptions): Promise<RunningServer> {
  const { engine, log, host, port, metricsToken, sweepEvery } = options;
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const app = createApp({ engine, log, metricsToken, closing: closing.signal });
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, (request, response) => {
    if (closing.signal.aborted) response.setHeader("connection", "close");
    void listener(request, response);
  });
  const address = await listen(server, { host, port });
  const stopSweeping = sweepEvery === false ? undefined : engine.sweepEvery(sweepEvery);
  return {
    url: `http://${host.includes(":") ? `[${host}]` : host}:${address.port}`,
    async stop() {
      closing.abort();
      const closed = once(server.close(), "close");
      const idle = setInterval(() => server.closeIdleConnections(), 20);
      const deadline = setTimeout(() => server.closeAllConnections(), GRACE_MS);
      await Promise.all([closed, stopSweeping?.()]);
      clearInterval(idle);
      clearTimeout(deadline);
    },
  };
}
