import { randomBytes } from "node:crypto";
import { sha256 } from "./ids.ts";
import type { Event, Header } from "./types.ts";

const SALT_BYTES = 12;
let saltPool = Buffer.alloc(0);

function newSalt(): string {
  if (saltPool.length < SALT_BYTES) saltPool = randomBytes(SALT_BYTES * 256);
  const salt = saltPool.toString("base64url", 0, SALT_BYTES);
  saltPool = saltPool.subarray(SALT_BYTES);
  return salt;
}

/** The exact line that is stored and hashed. The salt keeps a digest from confirming a guess at erased text. */
export function lineOf(event: Event): string {
  const { type, id, seq, at, ...rest } = event;
  return JSON.stringify({ type, id, seq, at, ...rest, salt: newSalt() });
}

export function eventOf(line: string): Event {
  const event = JSON.parse(line) as Event & { salt?: string };
  delete event.salt;
  return event;
}

export const isTombstone = (line: string): boolean => line.startsWith('{"type":"erased",');

/** A tombstone stands in the chain with the digest of the line that it replaced. */
export function digestOf(line: string): string {
  if (!isTombstone(line)) return sha256(line);
  return (JSON.parse(line) as { digest: string }).digest;
}

/** The line that replaces an erased one: its digest and links, and nothing that it said. */
export function tombstoneOf(line: string): string {
  const event = eventOf(line);
  if (event.type === "erased") return line;
  const { id, seq, at, parent, thread, supersedes } = event;
  const callId = "callId" in event ? event.callId : undefined;
  const links = { id, seq, at, parent, thread, supersedes, callId };
  return JSON.stringify({ type: "erased", ...links, was: event.type, digest: digestOf(line) });
}

export const headerLine = ({ version, id, lineage, agent, nativeId, createdAt }: Header): string =>
  JSON.stringify({ version, id, lineage, agent, nativeId, createdAt });

export const firstHead = (header: Header): string => sha256(headerLine(header));

export const nextHead = (head: string, digest: string): string => sha256(head + digest);

export function extendHead(head: string, lines: Iterable<string>): string {
  let next = head;
  for (const line of lines) next = nextHead(next, digestOf(line));
  return next;
}
