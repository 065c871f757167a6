import { isUtf8 } from "node:buffer";
import type { SerializerProtocol } from "@langchain/langgraph-checkpoint";
import { refusal } from "../../governance/errors.ts";
import { LruMap } from "../../io/lru-map.ts";
import { randomHex } from "../../log/ids.ts";
import type { ClientCommit, SessionClient } from "../common/session-client.ts";
import { padded } from "../common/values.ts";
import { pack, unpack } from "./packing.ts";

const INLINE_CHARACTERS = 512;
/** What a link costs beyond its text. */
const LINK_CHARACTERS = 64;
const BLOCK = 4096;

/** What the serializer gave, as text. */
export interface Serialized {
  type: string;
  text: string;
  base64?: true;
}

/** A long value is the end of a chain of links, each of which keeps the start of the one before and adds to it. */
interface Chained extends Omit<Serialized, "text"> {
  link: string;
  depth: number;
  /** The characters that reading the whole chain takes. */
  cost: number;
}

export type StoredValue = Serialized | Chained;

interface ValueDelta {
  base?: string;
  keep: number;
  add: string;
}

export async function serialize(serde: SerializerProtocol, value: unknown): Promise<Serialized> {
  const [type, data] = await serde.dumpsTyped(value);
  const bytes = Buffer.from(data.buffer, data.byteOffset, data.byteLength);
  return isUtf8(bytes) ? { type, text: bytes.toString() } : { type, text: bytes.toString("base64"), base64: true };
}

export const deserialize = (serde: SerializerProtocol, { type, text, base64 }: Serialized): Promise<unknown> =>
  serde.loadsTyped(type, new Uint8Array(Buffer.from(text, base64 ? "base64" : "utf8")));

function sharedLength(a: string, b: string): number {
  const most = Math.min(a.length, b.length);
  let length = 0;
  while (length + BLOCK <= most && a.slice(length, length + BLOCK) === b.slice(length, length + BLOCK)) length += BLOCK;
  while (length < most && a[length] === b[length]) length++;
  return length;
}

const chainOf = (link: string): string => link.slice(0, link.lastIndexOf("/") + 1);

/** Channel values, stored as differences: a list of messages would otherwise be stored whole at every step. */
export class Values {
  readonly #client: SessionClient;
  readonly #prefix: string;
  readonly #texts = new LruMap<string>(16);

  constructor(client: SessionClient, prefix: string) {
    this.#client = client;
    this.#prefix = prefix;
  }

  async read(value: StoredValue): Promise<Serialized> {
    if ("text" in value) return value;
    const text = this.#texts.get(value.link) ?? (await this.#rebuild(value));
    this.#texts.set(value.link, text);
    return { type: value.type, base64: value.base64, text };
  }

  /** Adds to `records` whatever must be committed with the result. */
  async store(
    value: Serialized,
    before: StoredValue | undefined,
    records: NonNullable<ClientCommit["records"]>,
  ): Promise<StoredValue> {
    const { text, ...form } = value;
    if (text.length <= INLINE_CHARACTERS) return value;
    const place = (chain: string, depth: number, cost: number, link: ValueDelta): Chained => {
      const name = `${chain}${padded(depth)}-${randomHex(4)}`;
      records.push({ key: this.#prefix + name, value: pack(link) });
      this.#texts.set(name, text);
      return { ...form, link: name, depth, cost };
    };
    if (before && "link" in before) {
      const keep = sharedLength((await this.read(before)).text, text);
      const cost = before.cost + LINK_CHARACTERS + text.length - keep;
      this.#texts.delete(before.link);
      // A value that is rewritten, not extended, starts afresh before its chain outgrows it.
      if (cost <= 3 * text.length) {
        return place(chainOf(before.link), before.depth + 1, cost, { base: before.link, keep, add: text.slice(keep) });
      }
    }
    return place(`${randomHex(8)}/`, 0, text.length, { keep: 0, add: text });
  }

  async #rebuild({ link: last, depth }: Chained): Promise<string> {
    const chain = this.#prefix + chainOf(last);
    const { rows } = await this.#client.records<string>(chain, { before: chain + padded(depth + 1) });
    const links = new Map(rows.map(({ key, value }) => [key.slice(this.#prefix.length), unpack(value) as ValueDelta]));
    const pieces: string[] = [];
    let needed = Infinity;
    for (let name: string | undefined = last; name !== undefined; ) {
      const link = links.get(name);
      if (!link) throw refusal("not_found", "The thread was deleted while it was being read.", "Read it again.");
      if (link.keep < needed) pieces.push(link.add.slice(0, needed - link.keep));
      needed = Math.min(needed, link.keep);
      name = link.base;
    }
    return pieces.reverse().join("");
  }
}
