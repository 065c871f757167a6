import type { IncomingHttpHeaders } from "node:http";
import { headerOf } from "../client/http.ts";
import { AGENTS } from "../formats/agents/registry.ts";
import { MIN_KEY_LENGTH } from "../formats/providers/common/keys.ts";
import { accountOf } from "../formats/providers/common/target.ts";
import { CarryonError } from "../log/errors.ts";
import { sha256 } from "../log/ids.ts";
import { asObject, type JsonObject } from "../log/json.ts";
import { needsToken } from "./errors.ts";
import type { Caller } from "./types.ts";

const KEY_HEADERS = ["authorization", "x-api-key", "x-goog-api-key", "api-key"];
const SESSION_NAME = /^[\w.:@+=-]{1,200}$/;

function agentSessionOf(headers: IncomingHttpHeaders): Caller["agentSession"] {
  // Backwards, since a fork is listed after its parent and sends its headers too.
  for (const { name, gateway } of AGENTS.toReversed()) {
    const nativeId = gateway?.sessionIn?.(headers);
    if (nativeId && SESSION_NAME.test(nativeId)) return { agent: name, nativeId };
  }
  return undefined;
}

export function callerOf(headers: IncomingHttpHeaders, query: string, token: string | undefined): Caller {
  const hasToken = token !== undefined;
  const inQuery = query ? new URLSearchParams(query).get("key") : undefined;
  const given = [...KEY_HEADERS.map((name) => headerOf(headers, name)), inQuery];
  const keys = [...new Set(given.map((key) => key?.replace(/^(Bearer|Basic) +/i, "") ?? "").filter(Boolean))];
  const sessionName = headerOf(headers, "x-carryon-session");
  if (sessionName !== undefined && !SESSION_NAME.test(sessionName)) {
    const remedy = "Give 1 to 200 letters, digits or any of _.:@+=-";
    const message = "The header x-carryon-session is not a session's name.";
    throw new CarryonError({ code: "invalid_request", message, remedy });
  }
  // SDKs insist on a key, so a local server's clients send a word such as `ollama`, which anyone can guess.
  const isAnonymous = !hasToken && keys.every((key) => key.length < MIN_KEY_LENGTH);
  if (isAnonymous && sessionName !== undefined)
    throw needsToken("A client with no key needs the token to name a session.");
  const joined = keys.join("\n");
  const account = joined ? accountOf(joined) : undefined;
  return {
    keys: hasToken ? [...keys, token] : keys,
    account,
    hasToken,
    isAnonymous,
    secret: sha256(`carryon ${isAnonymous ? "anonymous" : "caller"}\n${joined}`),
    sessionName,
    user: undefined,
    agentSession: agentSessionOf(headers),
  };
}

/** From OpenAI's `safety_identifier` and `user`, and Anthropic's `metadata.user_id`. Gemini has no such field. */
export function endUserIn(body: JsonObject, { secret }: Caller): string | undefined {
  const ids = [body.safety_identifier, body.user, asObject(body.metadata).user_id].filter(
    (id) => id != null && id !== "",
  );
  return ids.length > 0 ? sha256(JSON.stringify([secret, ids])).slice(0, 32) : undefined;
}

/** The key of one of a caller's records. */
export const keyFor = ({ secret }: Pick<Caller, "secret">, kind: string, name: string): string =>
  `${kind}/${sha256(`${secret}\n${name}`).slice(0, 32)}`;
