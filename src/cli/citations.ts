import { resolve } from "node:path";
import { statOf } from "../io/read-files.ts";

interface SessionAndEvent {
  session: string | undefined;
  event: string | undefined;
}

/** Splits a SESSION argument of the form `SESSION/EVENT`. An existing file path is left whole. */
export function splitCitation(word: string, cwd: string): { session: string; event?: string } {
  const [, session = "", event = ""] = /^([\p{L}\p{M}\p{N} _-]+)\/([a-z\d]+)$/u.exec(word) ?? [];
  const looksCited = /^(last|[\da-f]{4,})$/.test(session) || /^j?[a-z\d]{8}$/.test(event);
  return looksCited && !statOf(resolve(cwd, session)) ? { session, event } : { session: word };
}

/** An EVENT argument of the form `SESSION/EVENT` overrides the SESSION argument. */
export function resolveCitation(session: string | undefined, event: string | undefined): SessionAndEvent {
  const [, own, id] = /^([\p{L}\p{M}\p{N} _-]+)\/([^/]+)$/u.exec(event ?? "") ?? [];
  return { session: own ?? session, event: id ?? event };
}
