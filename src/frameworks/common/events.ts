import type { NewEvent } from "../../governance/contract/events.ts";
import { DATA_URL } from "../../log/artifacts.ts";
import { sha256 } from "../../log/ids.ts";
import type { ArtifactPart, Part, ToolCallPart } from "../../log/types.ts";
import { asName } from "./values.ts";

const UNKNOWN_TYPE = "application/octet-stream";

/** The files that a framework's messages hold inline. */
export class Files extends Map<string, { bytes: Uint8Array; mediaType: string }> {
  /** `data` is bytes, base64 or a URL. A URL is only named, never fetched. */
  part(data: unknown, given?: string, name?: string): ArtifactPart {
    const text = typeof data === "string" ? data : "";
    const inline = DATA_URL.exec(text);
    const mediaType = asName(inline?.[1] || given || UNKNOWN_TYPE);
    if (!inline && /^[a-z][\w+.-]{0,30}:/i.test(text)) return { type: "artifact", mediaType, name, url: text };
    const bytes = data instanceof Uint8Array ? data : Buffer.from(text.slice(inline?.[0].length), "base64");
    if (bytes.length === 0) return { type: "artifact", mediaType, name };
    const hash = sha256(bytes);
    this.set(hash, { bytes, mediaType });
    return { type: "artifact", sha256: hash, mediaType, size: bytes.length, name };
  }
}

export const toolCall = (id: string, name: string, input: unknown): ToolCallPart => ({
  type: "tool-call",
  id,
  name,
  input: input ?? {},
  actions: [],
});

export const reasoning = (text: string | undefined): Part[] =>
  text ? [{ type: "reasoning", text, form: "summary" }] : [];

export const message = (role: "user" | "assistant", parts: Part[]): NewEvent[] =>
  parts.length > 0 ? [{ type: "message", role, parts }] : [];

export const toolResult = (callId: string, parts: Part[], isError = false): NewEvent => ({
  type: "tool-result",
  callId,
  isError,
  parts,
});

export const systemPrompt = (text: string): NewEvent => ({ type: "instructions", kind: "system", text });
