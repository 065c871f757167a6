import { type Context, Hono } from "hono";
import { z } from "zod";
import type { ErasureReport } from "../../archive/forget/remaining.ts";
import { forgetSessions, planForgetSessions } from "../../archive/forget/sessions.ts";
import { search } from "../../archive/search/search.ts";
import { isPicture } from "../../formats/documents/html/rows.ts";
import { CarryonError } from "../../log/errors.ts";
import { findEvent } from "../../sessions/events.ts";
import { loadSession } from "../../sessions/load.ts";
import { checkedName, renameSession } from "../../sessions/rename.ts";
import type { Workspace } from "../../sessions/workspace.ts";
import { exportOf, move, planFor, previewOf, targetsOn } from "./actions.ts";
import { auditCardOf } from "./audit-card.ts";
import { idsInFolder } from "./folders.ts";
import { forgetResultOf, surveyOf } from "./forgetting.ts";
import { OpenSessions } from "./session-cache.ts";
import type { Indexer } from "./indexer.ts";
import type { PollState } from "./protocol.ts";
import { detailsOf, rowsOf } from "./session-rows.ts";
import { SessionList, type ListedSession, versionOf } from "./session-list.ts";

export interface UiServices {
  workspace: Workspace;
  indexer: Pick<Indexer, "state">;
  /** How an agent's model can run Carryon, where plain `carryon` will not do. */
  invocation?: string;
  /** Takes an erasure to this machine's vaults. */
  eraseInVaults?: (report: ErasureReport) => Promise<ErasureReport>;
}

const text = z.string().max(4000).optional();
const flag = z.boolean().optional();
const whole = (min: number, max: number): z.ZodOptional<z.ZodCoercedNumber> =>
  z.coerce.number().int().min(min).max(max).optional();

const searchSchema = z.object({
  q: z.string().max(1000),
  agent: text,
  folder: text,
  sinceMs: whole(0, 8.64e15),
  limit: whole(1, 500),
});
const folderSchema = z.object({ folder: z.string().min(1).max(4000) });
const rowsSchema = z.object({
  thread: text,
  leaf: text,
  at: text,
  near: text,
  whole: text,
  from: whole(0, 1e9),
  count: whole(1, 500),
  quick: z.stringbool().optional(),
});
const moveSchema = z.object({
  agent: z.string(),
  cwd: text,
  at: text,
  keepSecrets: flag,
  history: z.enum(["live", "full"]).optional(),
});
const exportSchema = z.object({ format: z.string(), redact: flag, keepSecrets: flag });
const nameSchema = z.object({ name: z.string() });
const forgetSchema = z.object({ lineage: flag, source: flag });

function parsed<Value>(schema: z.ZodType<Value>, input: unknown): Value {
  const { data, error } = schema.safeParse(input);
  if (!error) return data;
  const faults = error.issues.map(({ path, message }) => `${path.join(".") || "body"}: ${message}`);
  throw new CarryonError({
    code: "usage",
    message: `The request is not valid (${faults.join("; ")}).`,
    remedy: "Correct it and try again.",
  });
}

const bodyOf = async <Value>(context: Context, schema: z.ZodType<Value>): Promise<Value> =>
  parsed(schema, await context.req.json<unknown>().catch(() => undefined));

export function createApi({ workspace, indexer, invocation, eraseInVaults }: UiServices): Hono {
  const { machine, store } = workspace;
  const sessionList = new SessionList(workspace);
  const cache = new OpenSessions(workspace);
  const named = (context: Context): Promise<ListedSession> => sessionList.find(context.req.param("id") ?? "");
  const inFolder = async (folder: string): Promise<string[]> =>
    idsInFolder(workspace, folder, await sessionList.entries());
  const api = new Hono();

  api.get("/pulse", async (context) => {
    const { revision, sessions } = await sessionList.scan();
    const session = sessions.get(context.req.query("session") ?? "");
    return context.json({
      listing: revision,
      index: indexer.state(),
      version: session && versionOf(session),
    } satisfies PollState);
  });
  api.get("/targets", (context) => context.json(targetsOn(machine)));
  api.get("/sessions", async (context) => context.json(await sessionList.listing()));
  api.get("/folder", async (context) => context.json(await inFolder(parsed(folderSchema, context.req.query()).folder)));
  api.get("/search", async (context) => {
    const { q, folder, ...options } = parsed(searchSchema, context.req.query());
    const sessions = folder ? await inFolder(folder) : undefined;
    return context.json(await search(store, q, { ...options, sessions }));
  });

  api.get("/sessions/:id/rows", async (context) =>
    context.json(await rowsOf(workspace, cache, await named(context), parsed(rowsSchema, context.req.query()))),
  );
  api.get("/sessions/:id/details", async (context) =>
    context.json(await detailsOf(workspace, await cache.open(await named(context)))),
  );
  api.get("/sessions/:id/audit", async (context) => {
    const opened = await cache.open(await named(context));
    return context.json(await auditCardOf(workspace, opened, context.req.raw.signal));
  });
  api.get("/sessions/:id/events", async (context) => {
    const ids = context.req.query("ids")?.split(",") ?? [];
    const { session, outline } = await cache.openWith(await named(context), ids);
    const events = ids.map((id) => outline.get(id) ?? findEvent(session, id));
    return context.body(JSON.stringify(events, null, 2), 200, { "Content-Type": "application/json; charset=utf-8" });
  });
  api.get("/sessions/:id/artifacts/:hash{[0-9a-f]{64}}", async (context) => {
    const listed = await named(context);
    const hash = context.req.param("hash");
    const bytes =
      (await store.artifact(hash, listed.id)) ?? (await cache.openWith(listed, [hash])).session.artifacts.get(hash);
    if (!bytes) return context.notFound();
    const mediaType = context.req.query("type") ?? "";
    const headers: Record<string, string> = isPicture({ mediaType })
      ? { "Content-Type": mediaType }
      : { "Content-Type": "application/octet-stream", "Content-Disposition": "attachment" };
    return context.body(new Uint8Array(bytes), 200, headers);
  });

  api.post("/sessions/:id/preview", async (context) => {
    const request = await bodyOf(context, moveSchema);
    const { session } = await cache.open(await named(context));
    return context.json(previewOf(await planFor(workspace, session, { ...request, invocation })));
  });
  api.post("/sessions/:id/move", async (context) => {
    const request = await bodyOf(context, moveSchema);
    // Loaded again, since the cached copy may lack the newest turn.
    sessionList.expire();
    const session = await loadSession(workspace, await named(context));
    const result = await move(workspace, await planFor(workspace, session, { ...request, invocation }));
    sessionList.expire();
    return context.json(result);
  });
  api.post("/sessions/:id/name", async (context) => {
    const { name } = await bodyOf(context, nameSchema);
    const checked = name.trim() && checkedName(name);
    sessionList.expire();
    await renameSession(workspace, await loadSession(workspace, await named(context)), checked);
    sessionList.expire();
    return context.json({ name: checked });
  });
  api.post("/sessions/:id/export", async (context) => {
    const { format, ...options } = await bodyOf(context, exportSchema);
    const { name, content, ...report } = await exportOf(workspace, await named(context), format, options);
    return context.body(content.stream(), 200, {
      "Content-Type": "application/octet-stream",
      "Content-Disposition": "attachment",
      "Carryon-Report": encodeURIComponent(JSON.stringify({ name, ...report }).toWellFormed()),
    });
  });
  api.post("/sessions/:id/survey", async (context) => {
    const options = await bodyOf(context, forgetSchema);
    return context.json(surveyOf(await planForgetSessions(workspace, (await named(context)).id, options), machine));
  });
  api.post("/sessions/:id/forget", async (context) => {
    const options = await bodyOf(context, forgetSchema);
    const plan = await planForgetSessions(workspace, (await named(context)).id, options);
    const here = await forgetSessions(workspace, plan);
    cache.clear();
    sessionList.expire();
    const report = (await eraseInVaults?.(here)) ?? here;
    return context.json(forgetResultOf(report, plan, (await sessionList.listing()).sessions));
  });
  return api;
}
