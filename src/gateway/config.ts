import { z } from "zod";
import { TRIGGERS } from "../client/failover.ts";
import { SECRET_POLICIES } from "../client/recipients.ts";
import type { ApiName, ProfileName } from "../formats/providers/common/api.ts";
import { PROFILE_NAMES } from "../formats/providers/common/profiles.ts";
import { baseUrlOf } from "../formats/providers/common/target.ts";
import { API_NAMES } from "../formats/providers/registry.ts";
import { readJsoncFile } from "../io/jsonc.ts";
import type { Machine } from "../io/machine.ts";
import { CarryonError, messageOf } from "../log/errors.ts";

const apiName = z.enum(API_NAMES as ApiName[]);
const word = z.string().min(1);

export function isPlainUrl(text: string): boolean {
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) return false;
  const { username, password, searchParams } = new URL(text);
  return !username && !password && [...searchParams.keys()].every((name) => name === "api-version");
}

const url = z.string().refine(isPlainUrl, "give an http or https address with no password or key in it");

const provider = z.strictObject({
  api: apiName,
  baseUrl: url.optional(),
  profile: z.enum(PROFILE_NAMES as ProfileName[]).optional(),
  keyEnv: z
    .string()
    .regex(/^[A-Z_][A-Z0-9_]*$/, "give the name of an environment variable, in capitals, and not the key")
    .optional(),
});

const destination = z.strictObject({
  provider: word.optional(),
  model: word.optional(),
  budget: z.int().min(1000).optional(),
  secrets: z.enum(SECRET_POLICIES).optional(),
});

const route = z.strictObject({
  model: word,
  api: apiName.optional(),
  to: destination.optional(),
  fallbacks: z.array(destination).default([]),
  on: z.array(z.enum(TRIGGERS)).default([...TRIGGERS]),
  coolDownSeconds: z.number().min(0).default(0),
});

const schema = z.strictObject({
  upstreams: z.partialRecord(apiName, url).default({}),
  providers: z.record(z.string(), provider).default({}),
  routes: z.array(route).default([]),
  strict: z.boolean().default(false),
  secrets: z.enum(SECRET_POLICIES).default("replace"),
  origins: z.array(word).default([]),
  timeoutSeconds: z.number().positive().max(86_400).default(600),
  uploadTimeoutSeconds: z.number().positive().max(86_400).default(30),
  maxRequestMegabytes: z.number().positive().max(500).default(64),
});

export type GatewayConfig = z.output<typeof schema>;
export type RouteConfig = z.output<typeof route>;
export type RouteDestination = z.output<typeof destination>;

const configError = (source: string, fault: string): CarryonError =>
  new CarryonError({
    code: "bad_config",
    message: `${source} cannot be used: ${fault}.`,
    remedy: "Correct it. The fields are listed in docs/gateway.md.",
  });

function* faultsOf({ providers, routes }: GatewayConfig, env: Machine["env"]): Generator<string> {
  for (const [name, { keyEnv, ...place }] of Object.entries(providers)) {
    const key = keyEnv === undefined ? undefined : (env[keyEnv]?.trim() ?? "");
    if (key === "") yield `providers.${name}.keyEnv: the variable that it names is not set`;
    if (key && /[^ -~]/.test(key)) yield `providers.${name}.keyEnv: the key holds a character that HTTP cannot carry`;
    try {
      baseUrlOf(place);
    } catch (error) {
      yield `providers.${name}: ${messageOf(error).replace(/\.$/, "")}`;
    }
  }
  for (const [index, { to, fallbacks }] of routes.entries()) {
    if (!to && fallbacks.length === 0) yield `routes.${index}: give "to", "fallbacks" or both`;
    for (const { provider: name, model } of to ? [to, ...fallbacks] : fallbacks) {
      if (name === undefined && model === undefined) yield `routes.${index}: a destination needs a provider or a model`;
      if (name !== undefined && !Object.hasOwn(providers, name))
        yield `routes.${index}: there is no provider "${name}"`;
    }
  }
}

export function parseConfig(given: unknown, env: Machine["env"], source = "The gateway's settings"): GatewayConfig {
  const { data, error } = schema.safeParse(given);
  const faults = data
    ? [...faultsOf(data, env)]
    : error.issues.map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message));
  if (!data || faults.length > 0) throw configError(source, faults.slice(0, 10).join("; "));
  return data;
}

/** JSON, in which comments and trailing commas are allowed. */
export function readConfigFile(path: string, env: Machine["env"]): GatewayConfig {
  const given = readJsoncFile(path, (fault) => configError(path, fault), { allowEmptyContent: true });
  return parseConfig(given ?? {}, env, path);
}
