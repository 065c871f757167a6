import { randomUUID } from "node:crypto";
import type { HttpBindings } from "@hono/node-server";
import { type Context, Hono } from "hono";
import type { Logger } from "pino";
import { Registry } from "prom-client";
import { OPERATIONS, type OperationName } from "../../governance/contract/operations.ts";
import { AUTHENTICATION_HEADER, OPERATION_NAMES, ROUTES, STREAM_PATH } from "../../governance/contract/routes.ts";
import { type Engine, systemIn } from "../../governance/engine.ts";
import { refusal, unauthenticated } from "../../governance/errors.ts";
import type { Caller } from "../../governance/model/identity.ts";
import type { Metrics } from "../../governance/model/reports.ts";
import { rulesFor } from "../../governance/policy.ts";
import { isSameSecret } from "../../log/ids.ts";
import { consolePage } from "../console/page.ts";
import { bodyOf, queryOf } from "./input.ts";
import { TenantLimits } from "./limits.ts";
import { loggable, problemOf, problemResponse } from "./problems.ts";
import { governanceMetrics, requestMetrics } from "./prometheus.ts";
import { UnauthenticatedLimit } from "./unauthenticated-limit.ts";
import { eventStream } from "./stream.ts";

export interface AppOptions {
  engine: Engine;
  log: Logger;
  /** Aborts when the server begins to shut down. */
  closing: AbortSignal;
  /** Lets a scraper read every tenant's metrics, and this replica's own. */
  metricsToken?: string;
}

interface Environment {
  /** Absent when the app is called without a server. */
  Bindings: Partial<HttpBindings>;
  Variables: { operation?: string; caller?: Caller; code?: string };
}
type RequestContext = Context<Environment>;

const honoPath = (path: string): string => path.replace(/\{(\w+)\}/g, ":$1");

const addressOf = ({ env }: RequestContext): string => env?.incoming?.socket.remoteAddress ?? "";
const bearerOf = ({ req }: RequestContext): string | undefined =>
  /^Bearer +(\S+)$/i.exec(req.header("authorization") ?? "")?.[1];

function credentialOf(context: RequestContext): string {
  const credential = bearerOf(context);
  if (!credential) throw unauthenticated("The request has no credential.");
  return credential;
}

/** The governed API as a function from request to response. Pages can be added to it with more routes. */
export function createApp({ engine, log, closing, metricsToken }: AppOptions): Hono<Environment> {
  const app = new Hono<Environment>();
  const limits = new TenantLimits();
  const unauthenticatedLimit = new UnauthenticatedLimit(engine.policy.defaults.limits.unauthenticatedPerSecond, () =>
    Date.parse(engine.now()),
  );
  const requests = requestMetrics();

  const identify = async (context: RequestContext): Promise<Caller> =>
    engine.forUser(await engine.callerOf(credentialOf(context)), context.req.header(AUTHENTICATION_HEADER));

  const admit = async (context: RequestContext, operation: string): Promise<Caller> => {
    context.set("operation", operation);
    const holder = await unauthenticatedLimit.identify(addressOf(context), bearerOf(context), () =>
      engine.callerOf(credentialOf(context)),
    );
    context.set("caller", holder);
    limits.admit(holder.tenant, rulesFor(engine.policy, holder.tenant).limits, Date.parse(engine.now()));
    return engine.forUser(holder, context.req.header(AUTHENTICATION_HEADER));
  };

  // The log has the operation, never the URL or a body: a query can name a person.
  app.use(async (context, next) => {
    const [request, start] = [randomUUID(), performance.now()];
    await next();
    context.header("x-request-id", request);
    const { operation, caller, code } = context.var;
    if (!operation) return;
    context.header("cache-control", "no-store");
    context.header("x-content-type-options", "nosniff");
    const { status } = context.res;
    const elapsed = performance.now() - start;
    requests.seconds.observe({ operation, status }, elapsed / 1000);
    // A flood with no credential must not fill the log either.
    if (status === 429 && !caller) return;
    const session = /\/(ses_[0-9a-f]{32})(\/|$)/.exec(context.req.path)?.[1];
    const line = { request, operation, tenant: caller?.tenant, session, status, code, ms: Math.round(elapsed) };
    if (status >= 500) log.error({ ...line, error: loggable(context.error) }, "request");
    else log.info(line, "request");
  });

  app.onError((error, context) => {
    const problem = problemOf(error);
    context.set("code", problem.code);
    return problemResponse(problem);
  });
  app.notFound((context) => {
    unauthenticatedLimit.count(addressOf(context));
    return problemResponse(problemOf(refusal("not_found", "There is no such route.", "See /openapi.json.")));
  });

  const serve = async (context: RequestContext, name: OperationName): Promise<Response> => {
    const caller = await admit(context, name);
    const { req } = context;
    const fields =
      ROUTES[name][0] === "POST"
        ? await bodyOf(req.raw, rulesFor(engine.policy, caller.tenant).limits.requestBytes)
        : queryOf(req.query(), OPERATIONS[name].input);
    return context.json((await engine.run(caller, name, { ...fields, ...req.param() })) as object);
  };
  for (const name of OPERATION_NAMES) {
    const [method, path] = ROUTES[name];
    app.on(method, honoPath(path), (context) => serve(context, name));
  }

  app.get(honoPath(STREAM_PATH), async (context) => {
    const { tenant } = await admit(context, "streamEvents");
    const { req } = context;
    // Hono answers HEAD with this route and never reads the body, which would hold a stream open for ever.
    if (req.method === "HEAD") throw refusal("method_not_allowed", "A stream needs GET.", "Use GET.");
    const resumed = req.header("last-event-id");
    const query = queryOf({ ...req.query(), ...(resumed && { after: resumed }) }, OPERATIONS.readEvents.input);
    return eventStream(context, {
      pages: (signal, hasRoom) => engine.follow(() => identify(context), { ...query, ...req.param() }, signal, hasRoom),
      memory: limits.streamMemory(tenant),
      disconnect: () => context.env?.outgoing?.destroy(),
      closing,
      release: limits.openStream(tenant, rulesFor(engine.policy, tenant).limits),
    });
  });

  app.get("/metrics", async (context) => {
    const isScraper = !!metricsToken && isSameSecret(bearerOf(context) ?? "", metricsToken);
    const callers = isScraper ? (await engine.tenants()).map(systemIn) : [await admit(context, "prometheus")];
    const byTenant: [string, Metrics][] = [];
    for (const caller of callers)
      byTenant.push([caller.tenant, (await engine.run(caller, "getMetrics", {})) as Metrics]);
    const registry = Registry.merge([governanceMetrics(byTenant), ...(isScraper ? [requests.registry] : [])]);
    return context.body(await registry.metrics(), 200, { "content-type": registry.contentType });
  });

  app.route("/", consolePage());
  app.get("/healthz", (context) => context.json({ status: "ok" }));
  // A load balancer must never be refused, so probes that arrive together share one read.
  let probe: Promise<unknown> | undefined;
  app.get("/readyz", async (context) => {
    if (closing.aborted) throw refusal("unavailable", "The server is shutting down.", "Use another replica.");
    probe ??= engine.store.session("ready").finally(() => {
      probe = undefined;
    });
    await probe;
    return context.json({ status: "ready" });
  });

  let document: Promise<object> | undefined;
  app.get("/openapi.json", async (context) => {
    unauthenticatedLimit.count(addressOf(context));
    document ??= import("./openapi.ts").then(({ openApiDocument }) => openApiDocument());
    return context.json(await document);
  });
  return app;
}
