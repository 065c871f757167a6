import { DATA_URL } from "../../../log/artifacts.ts";
import { sha256 } from "../../../log/ids.ts";
import { asString, isObject, type JsonObject } from "../../../log/json.ts";
import { isoTime, textPart } from "../../../log/text.ts";
import type { ArtifactPart, Artifacts, EventBody, Issuer, Part, SealedPart, Wire } from "../../../log/types.ts";
import type { ApiName, ReadContext, RemoteFile } from "./api.ts";
import { withoutKeyFields } from "./keys.ts";
import { defined, liftSeals, type Path } from "./wires.ts";

export type BodyOf<Type extends EventBody["type"]> = Extract<EventBody, { type: Type }>;

const OCTETS = "application/octet-stream";

/** Gathers the events of one request or response, so that the five readers make them alike. */
export class EventCollector {
  readonly events: EventBody[] = [];
  readonly artifacts: Artifacts = new Map();
  readonly files: RemoteFile[] = [];
  readonly remotes = new Map<string, BodyOf<"remote">>();
  readonly createdIds = new Set<string>();
  /** The provider-run calls so far, by id. */
  readonly hosted = new Map<string, BodyOf<"hosted-tool">>();
  readonly api: ApiName;
  readonly issuer: Issuer;
  readonly at: string | undefined;
  readonly #fileIds = new Set<string>();
  #reply: BodyOf<"message"> | undefined;

  constructor(api: ApiName, { issuer, at }: ReadContext, model: unknown) {
    this.api = api;
    this.at = at;
    this.issuer = defined({ ...issuer, provider: api, model: issuer.model || asString(model) || undefined });
  }

  add<Body extends EventBody>(event: Body): Body {
    this.#reply = undefined;
    this.events.push(event);
    return event;
  }

  /** Adds to the reply that is under way, or starts one. */
  addReply(parts: Part[]): BodyOf<"message"> {
    this.#reply ??= this.add<BodyOf<"message">>({ type: "message", role: "assistant", parts: [] });
    for (const part of parts) this.#reply.parts.push(part);
    return this.#reply;
  }

  /** Adds unsealed reasoning and records its issuer, since some servers want it back. */
  addReasoning(parts: Part[]): void {
    this.addReply(parts).wire = this.wire({ issuer: this.issuer });
  }

  addUser(parts: Part[]): void {
    if (parts.length > 0) this.add({ type: "message", role: "user", parts });
  }

  result(callId: unknown, parts: Part[], isError = false): BodyOf<"tool-result"> {
    return this.add({ type: "tool-result", callId: asString(callId) ?? "", isError, parts });
  }

  addInstructions(kind: "system" | "developer", text: string): void {
    if (text !== "") this.add({ type: "instructions", kind, text });
  }

  /** Keeps what the reader does not know. It gives no parts, so that readers of parts can return it. */
  unknown(kind: unknown, value: unknown): Part[] {
    this.add({ type: "native", format: this.api, kind: asString(kind) ?? "unknown", value: withoutKeyFields(value) });
    return [];
  }

  wire(fields: JsonObject): Wire {
    return { format: this.api, value: defined(fields) };
  }

  /** `part` with the fields that only this API understands, if there are any. */
  withWire<Holder extends { wire?: Wire }>(part: Holder, fields: JsonObject): Holder {
    return Object.values(fields).some((value) => value != null) ? { ...part, wire: this.wire(fields) } : part;
  }

  /** No part for a seal that is absent or empty. */
  seal(kind: SealedPart["kind"], data: unknown, fields: JsonObject = {}): SealedPart[] {
    if (typeof data !== "string" || data === "") return [];
    return [{ type: "sealed", kind, data, issuer: this.issuer, wire: this.wire(fields) }];
  }

  /** Takes the sealed strings out of `value`. Each part remembers its place, under `path`. */
  extractSeals(kind: SealedPart["kind"], value: unknown, path: Path = []): { open: unknown; seals: SealedPart[] } {
    const seals: SealedPart[] = [];
    const open = liftSeals(value, (data, place) => seals.push(...this.seal(kind, data, { path: place })), path);
    return { open, seals };
  }

  /** `items` are what the provider wants back in place of the history. */
  compaction(items: unknown[], summary?: string): void {
    const strings: string[] = [];
    const paths: Path[] = [];
    const open = liftSeals(items, (data, path) => {
      strings.push(data);
      paths.push(path);
    });
    const data = strings.length > 1 ? JSON.stringify(strings) : strings[0];
    const [sealed] = this.seal("compaction", data, { items: open, paths });
    this.add(defined({ type: "compaction", summary, sealed, replaced: [], kept: [] }));
  }

  bytes(base64: string, mediaType: unknown, name?: unknown): ArtifactPart {
    const bytes = Buffer.from(base64, "base64");
    const hash = sha256(bytes);
    this.artifacts.set(hash, bytes);
    return { ...this.named(mediaType, name), sha256: hash, size: bytes.length };
  }

  /** A `data:` URL gives its bytes. Any other is only named: readers never fetch. */
  fileAt(url: string, mediaType?: unknown, name?: unknown): ArtifactPart {
    const prefix = DATA_URL.exec(url);
    if (prefix) return this.bytes(url.slice(prefix[0].length), prefix[1] || mediaType, name);
    const stored = /^https:\/\/generativelanguage\.googleapis\.com\/\w+\/(files\/[\w-]+)/.exec(url)?.[1];
    if (stored) this.remoteFile({ id: stored });
    return { ...this.named(mediaType, name), url };
  }

  /** A file that only the provider holds. */
  storedFile(id: unknown, mediaType?: unknown, name?: unknown): ArtifactPart {
    if (typeof id === "string") this.remoteFile(defined({ id, name: asString(name) }));
    return this.named(mediaType, name ?? id);
  }

  /** Lets a file that `item` only names go back to this provider in the same words. */
  linked(parts: Part[], item: JsonObject): Part[] {
    const wire = this.wire({ issuer: this.issuer, items: [item] });
    return parts.map((part) => (part.type === "artifact" && !part.sha256 ? { ...part, wire } : part));
  }

  named(mediaType: unknown, name: unknown): ArtifactPart {
    return defined({ type: "artifact", mediaType: asString(mediaType) || OCTETS, name: asString(name) });
  }

  remoteFile(file: RemoteFile): void {
    if (!this.#fileIds.has(file.id)) this.files.push(file);
    this.#fileIds.add(file.id);
    if (file.container) this.remote("container", file.container);
    else this.remote("file", file.id);
  }

  remote(kind: BodyOf<"remote">["kind"], remoteId: unknown, expires?: unknown): void {
    if (typeof remoteId !== "string" || remoteId === "") return;
    const { endpoint } = this.issuer;
    const expiresAt = isoTime(expires) ?? this.remotes.get(remoteId)?.expiresAt;
    this.remotes.set(remoteId, defined({ type: "remote", kind, remoteId, api: this.api, endpoint, expiresAt }));
  }

  /** Says that the provider made this object for the reply. Only such objects are ever deleted. */
  created(remoteId: unknown): void {
    if (typeof remoteId === "string") this.createdIds.add(remoteId);
  }
}

/** No part for text that is absent or empty. */
export const textParts = (text: unknown): Part[] => (typeof text === "string" && text !== "" ? [textPart(text)] : []);

/** Content that is given as a string, as one item or as a list. */
export function itemsOf(content: unknown): JsonObject[] {
  const items = Array.isArray(content) ? (content as unknown[]) : content == null ? [] : [content];
  return items.map((item) => (isObject(item) ? item : typeof item === "string" ? textPart(item) : { value: item }));
}
