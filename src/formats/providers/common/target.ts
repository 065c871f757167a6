import { LruMap } from "../../../io/lru-map.ts";
import { sha256 } from "../../../log/ids.ts";
import type { JsonObject } from "../../../log/json.ts";
import type { Issuer } from "../../../log/types.ts";
import type { Api, ApiName, Target } from "./api.ts";
import { isPlatform, PLATFORM_APIS, platformOf, invalidTarget, type ServerTarget } from "./platforms.ts";
import { PROFILE_NAMES, profileOf } from "./profiles.ts";

const BEARER_VARIABLE = "ANTHROPIC_AUTH_TOKEN";

const GOOGLE = {
  baseUrl: "https://generativelanguage.googleapis.com",
  version: "/v1beta",
  keyVariables: ["GOOGLE_API_KEY", "GEMINI_API_KEY"],
};
const MAKERS: Partial<Record<ApiName, typeof GOOGLE>> = {
  "anthropic-messages": {
    baseUrl: "https://api.anthropic.com",
    version: "/v1",
    keyVariables: ["ANTHROPIC_API_KEY", BEARER_VARIABLE],
  },
  "gemini-generate-content": GOOGLE,
  "gemini-interactions": GOOGLE,
};

function checkProfile({ api, profile, baseUrl }: ServerTarget): void {
  if (profile === undefined) return;
  if (!PROFILE_NAMES.includes(profile)) {
    throw invalidTarget(`There is no profile named ${profile}.`, `Use one of ${PROFILE_NAMES.join(", ")}.`);
  }
  if (isPlatform(profile)) {
    const apis = PLATFORM_APIS[profile];
    if (!apis.includes(api)) throw invalidTarget(`The profile ${profile} has no ${api}.`, `Use ${apis.join(" or ")}.`);
  } else if (MAKERS[api] && baseUrl === undefined && profile !== "openai") {
    // The request would go to the API's maker, and not to the server that was named.
    throw invalidTarget(
      `The profile ${profile} is for OpenAI's APIs.`,
      `Use one of them, or give the server's base URL.`,
    );
  }
}

function parsedBase(target: ServerTarget): URL {
  checkProfile(target);
  const maker = isPlatform(target.profile) ? undefined : MAKERS[target.api];
  const given = target.baseUrl ?? (maker ?? profileOf(target)).baseUrl;
  if (given === undefined) {
    throw invalidTarget(`The profile ${target.profile} has no address of its own.`, "Give the server's base URL.");
  }
  if (/^https?:\/\//i.test(given) && URL.canParse(given)) return new URL(given);
  // The URL is not repeated, since it may hold a key.
  throw invalidTarget("The base URL is not an http or https address.", "Give one such as http://localhost:11434/v1.");
}

// The gateway asks several times for each request.
const baseUrls = new LruMap<string>(100);

/** The URL before the API's resources, with its version. It holds no password and no query. */
export function baseUrlOf(target: ServerTarget): string {
  const key = JSON.stringify([target.api, target.profile, target.baseUrl]);
  return baseUrls.obtain(key, () => versionedBase(target));
}

function versionedBase(target: ServerTarget): string {
  const { origin, pathname } = parsedBase(target);
  const path = `/${pathname.split("/").filter(Boolean).join("/")}`.replace(/^\/$/, "");
  if (platformOf(target) === "bedrock") return origin + path;
  if (/\/v\d\w*(\/(openai|(projects|publishers)\/.*))?$|\/openai\/deployments\//.test(path)) return origin + path;
  const maker = MAKERS[target.api];
  const isBareAzure = !maker && path === "" && profileOf(target).name === "azure";
  return origin + path + (maker?.version ?? (isBareAzure ? "/openai/v1" : "/v1"));
}

/** The URL of a resource. Azure's `api-version` is the one part of a base URL's query that is kept. */
export function urlOf(target: ServerTarget, resource: string): string {
  const version = parsedBase(target).searchParams.get("api-version");
  const query = version ? `${resource.includes("?") ? "&" : "?"}api-version=${encodeURIComponent(version)}` : "";
  return `${baseUrlOf(target)}/${resource}${query}`;
}

/** The environment variables that may hold the target's key, in the order in which its official SDK reads them. */
export function keyVariablesOf(target: ServerTarget): string[] {
  const profile = platformOf(target);
  if (!profile) return (MAKERS[target.api] ?? profileOf(target)).keyVariables;
  // Vertex takes Google's API keys for Gemini. A key of Anthropic's must reach neither platform.
  return [...profileOf({ profile }).keyVariables, ...(MAKERS[target.api] === GOOGLE ? GOOGLE.keyVariables : [])];
}

/** A request's headers. `variable` is where the key came from: Anthropic's SDK sends its token as a bearer's. */
export function headersFor(
  api: Api,
  target: Target,
  { key, variable }: { key?: string; variable?: string },
  body?: JsonObject,
): Record<string, string> {
  if (!key || variable !== BEARER_VARIABLE) return api.headers(target, key, body);
  return { ...api.headers(target, undefined, body), authorization: `Bearer ${key}` };
}

/** Tells keys apart without revealing them. */
export const accountOf = (key: string): string => sha256(`carryon account\n${key}`).slice(0, 16);

/** The API is part of it, because two APIs at one endpoint do not take each other's seals. */
export function issuerOf(target: Target): Issuer {
  const { api, account, model } = target;
  return { provider: api, endpoint: baseUrlOf(target), ...(account && { account }), ...(model && { model }) };
}

/** A response names a dated snapshot where its request named an alias. */
const modelFamily = (model: string): string =>
  model
    .replace(/^models\//, "")
    .replace(/[-@](\d{4}-\d\d-\d\d|\d{8}|latest)$/, "")
    .replace(/^(claude-.*-\d)-0$/, "$1");

/**
 * Whether `target` is an issuer. An account or model that one side does not name is no mismatch: a saved file has
 * no key, and neither has an export. A file that names no server is taken to be from the API's maker.
 */
export function issuerMatcher(target: Target): (issuer: Issuer) => boolean {
  const endpoint = baseUrlOf(target);
  const makers = baseUrlOf({ api: target.api });
  const family = modelFamily(target.model);
  return (issuer) =>
    issuer.provider === target.api &&
    (issuer.endpoint ?? makers) === endpoint &&
    (!issuer.account || !target.account || issuer.account === target.account) &&
    (!issuer.model || issuer.model === target.model || modelFamily(issuer.model) === family);
}
