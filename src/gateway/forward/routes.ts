import { recipientOf } from "../../client/recipients.ts";
import type { ApiName, Target } from "../../formats/providers/common/api.ts";
import { accountOf } from "../../formats/providers/common/target.ts";
import type { RouteDestination, RouteConfig } from "../config.ts";
import type { ClientRequest, GatewayState } from "../types.ts";
import { upstreamOf } from "./upstreams.ts";

/** One destination of a request: the client's own upstream, or a provider on its route. */
export interface RouteHop {
  target: Target;
  /** Absent for the client's own upstream, which alone gets the client's key and headers. */
  provider?: { name: string; key?: string; variable?: string };
  budget?: number;
  /** It is not the provider that the client wrote to, and must not get the request's secrets. */
  replacesSecrets?: boolean;
  /** Tells hops apart in the log. Absent where the client would have gone by itself. */
  label?: string;
}

/** `*` stands for any run of characters. */
function matchesPattern(pattern: string, model: string): boolean {
  const [first = "", ...others] = pattern.split("*");
  const last = others.pop();
  if (last === undefined) return model === first;
  let at = model.startsWith(first) ? first.length : -1;
  for (const piece of others) {
    const found = at === -1 ? -1 : model.indexOf(piece, at);
    at = found === -1 ? -1 : found + piece.length;
  }
  return at !== -1 && model.slice(at).endsWith(last);
}

export const routeFor = ({ config }: GatewayState, api: ApiName, model: string): RouteConfig | undefined =>
  config.routes.find((route) => (route.api ?? api) === api && matchesPattern(route.model, model));

export function hopTo(
  shared: GatewayState,
  call: ClientRequest,
  api: ApiName,
  asked: string,
  destination: RouteDestination = {},
): RouteHop {
  const { config, machine } = shared;
  const { provider: name, model = asked, budget, secrets = config.secrets } = destination;
  const provider = name === undefined ? undefined : config.providers[name];
  const own = { api, model, baseUrl: upstreamOf(config, api, call), account: call.caller.account };
  if (name === undefined || !provider) return { target: own, budget, label: model === asked ? undefined : model };
  const { keyEnv, ...place } = provider;
  const key = keyEnv === undefined ? undefined : machine.env[keyEnv]?.trim();
  const target = { ...place, model, account: key && accountOf(key) };
  const replacesSecrets = secrets === "replace" && recipientOf(target) !== recipientOf(own);
  return { target, budget, replacesSecrets, provider: { name, key, variable: keyEnv }, label: `${name}/${model}` };
}
