import { type RequestUsage, totalUsage } from "../client/usage.ts";
import type { TotalUsage } from "../client/types.ts";
import { asObject, asString } from "../log/json.ts";
import { usageSchema } from "../log/event-schemas.ts";
import { groupBy } from "../log/lists.ts";
import type { Event } from "../log/types.ts";

export interface Cost {
  /** US dollars at list prices. Null if any model's price is unknown, or nothing was counted. */
  estimate: number | null;
  models: (Omit<TotalUsage, "cost"> & { model: string | null; requests: number; estimate: number | null })[];
}

function requestIn(event: Event): RequestUsage | undefined {
  if (event.type === "message") return event;
  if (event.type !== "compaction") return undefined;
  // The library keeps here what it spent on a summary.
  const { model, usage } = asObject(event.wire?.value);
  return { model: asString(model), usage: usageSchema.safeParse(usage).data };
}

/** Every request that the session itself made, in sub-agents and on branches that were left too. */
export function costOfSession(events: Event[]): Cost {
  const requests = new Map<string, RequestUsage>();
  const originals = new Map<string, string>();
  for (const event of events) {
    // A revision repeats the usage of what it revises, and a copy was paid for elsewhere.
    const id = event.supersedes === undefined ? event.id : (originals.get(event.supersedes) ?? event.supersedes);
    originals.set(event.id, id);
    const request = event.origin ? undefined : requestIn(event);
    if (request?.usage?.input || request?.usage?.output) requests.set(id, request);
  }
  const all = [...requests.values()];
  const models = [...groupBy(all, ({ model }) => model)].map(([model, own]) => {
    const { cost, ...tokens } = totalUsage(own);
    return { model: model ?? null, requests: own.length, ...tokens, estimate: cost ?? null };
  });
  return { estimate: totalUsage(all).cost ?? null, models };
}
