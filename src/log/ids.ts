import { hash, randomBytes, randomUUID, timingSafeEqual } from "node:crypto";

export const sha256 = (data: string | Uint8Array): string => hash("sha256", data);

export const randomHex = (bytes: number): string => randomBytes(bytes).toString("hex");

/** Takes the same time wherever the two differ. */
export const isSameSecret = (a: string | undefined, b: string | undefined): boolean =>
  a !== undefined && b !== undefined && timingSafeEqual(Buffer.from(sha256(a)), Buffer.from(sha256(b)));

/** Derived, so that a session has the same id on every machine, before and after it is archived. */
export const sessionIdFor = (agent: string, nativeId: string): string => sha256(`${agent}\n${nativeId}`).slice(0, 12);

/**
 * A short id for the event read from the record with this key. Stored pointers depend on it: never change it.
 * Two FNV-style lanes, not SHA-256, because it runs for every record and needs no secrecy.
 */
export function eventIdFor(key: string): string {
  let high = 0x811c9dc5;
  let low = 0x9e3779b9;
  for (let index = 0; index < key.length; index++) {
    const code = key.charCodeAt(index);
    high = Math.imul(high ^ code, 0x01000193);
    low = Math.imul(low ^ code, 0x85ebca6b);
    low ^= low >>> 15;
  }
  const lane = (value: number): string => ((value >>> 0) % 36 ** 4).toString(36).padStart(4, "0");
  return lane(high) + lane(low);
}

/** Gives the events of one reading their ids, from their keys in order. A key may repeat. */
export function eventIds(): (key: string) => string {
  const ids = new Set<string>();
  const repeats = new Map<string, number>();
  return (key) => {
    let id = eventIdFor(key);
    while (ids.has(id)) {
      const repeat = (repeats.get(key) ?? 0) + 1;
      repeats.set(key, repeat);
      id = eventIdFor(`${key}#${repeat}`);
    }
    ids.add(id);
    return id;
  };
}

/** For journal events. One character longer than a read event's id, so the two never collide. */
export const newEventId = (): string => `j${eventIdFor(randomUUID())}`;
