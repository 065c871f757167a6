// Kimi Code's content parts, and the files beside the wire log that they point to.
import { asObject, asString, asText, type JsonObject, parseInner } from "../../../log/json.ts";
import type { ReadingBuilder } from "../../../log/reading.ts";
import { bytesOf, type SourceFile } from "../../../log/source.ts";
import { headOf, tailOf, textPart } from "../../../log/text.ts";
import type { ArtifactPart, Issuer, Part, Usage } from "../../../log/types.ts";
import { blockKind, type BlockOwner, blocksOf } from "../common/anthropic-blocks.ts";
import { fileNameOf } from "../common/file-store.ts";
import { toolCall, totalUsage } from "../common/reader-parts.ts";
import { NAME } from "./layout.ts";
import { tools } from "./tools.ts";

const MEDIA_FIELDS = new Map<unknown, [field: string, mediaType: string]>([
  ["image_url", ["imageUrl", "image/png"]],
  ["video_url", ["videoUrl", "video/mp4"]],
  ["audio_url", ["audioUrl", "audio/mpeg"]],
]);

/** A session's side files. Only these are ever followed, whatever path a record names. */
export class SideFiles {
  readonly #reading: ReadingBuilder;
  readonly #files = new Map<string, SourceFile>();

  constructor(files: SourceFile[], reading: ReadingBuilder) {
    this.#reading = reading;
    for (const file of files) {
      const [, folder, rest = ""] = /^.*\/(blobs|media|tool-results|tasks)\/(.+)$/.exec(file.path) ?? [];
      if (folder) this.#files.set(`${folder}/${folder === "media" ? rest.replace(/\.\w+$/, "") : rest}`, file);
    }
  }

  #artifact(key: string, mediaType: string, name?: string): ArtifactPart {
    const file = this.#files.get(key);
    return file ? this.#reading.artifact(bytesOf(file), mediaType, name) : { type: "artifact", mediaType, name };
  }

  /** Media of more than 4 KB is kept as a blob, and what the user pasted under a file id. */
  media(url: string, usualType: string): ArtifactPart {
    const [, mediaType, hash] = /^blobref:([^;]+);(\w+)$/.exec(url) ?? [];
    if (mediaType) return this.#artifact(`blobs/${hash}`, mediaType);
    const fileId = /^kimi-file:\/\/([^?]+)/.exec(url)?.[1];
    return fileId ? this.#artifact(`media/${fileId}`, usualType) : this.#reading.artifactAt(url, usualType);
  }

  /** The whole output, where a result says that it holds only a part. */
  spilled(output: string): ArtifactPart | undefined {
    const note = output.startsWith("Tool output exceeded")
      ? headOf(output, 2000)
      : tailOf(output, 2000).split("[Per-line truncation")[1];
    const path = /^output_path: (.+)$/m.exec(note ?? "")?.[1]?.replaceAll("\\", "/");
    const key = /^.*\/((?:tool-results|tasks)\/.+)$/.exec(path ?? "")?.[1];
    return key === undefined ? undefined : this.#artifact(key, "text/plain", fileNameOf(key));
  }
}

export interface PartOwner extends BlockOwner {
  files: SideFiles;
  issuer: Issuer;
}

function thinkingParts({ think, encrypted }: JsonObject, issuer: Issuer): Part[] {
  const data = asString(encrypted);
  // OpenAI seals the reasoning and shows a summary. Other providers sign what they show.
  const isSummary = issuer.provider === "openai_responses";
  const parts: Part[] = think
    ? [{ type: "reasoning", text: asString(think) ?? "", form: isSummary ? "summary" : "raw" }]
    : [];
  return data
    ? [...parts, { type: "sealed", kind: think && !isSummary ? "signature" : "reasoning", data, issuer }]
    : parts;
}

export function partsOf(content: unknown, owner: PartOwner): Part[] {
  return blocksOf(content).flatMap((part) => {
    if (part.type === "text" && typeof part.text === "string") return part.text ? [textPart(part.text)] : [];
    if (part.type === "think") return thinkingParts(part, owner.issuer);
    const [field = "", mediaType] = MEDIA_FIELDS.get(part.type) ?? [];
    const url = asString(asObject(part[field]).url);
    if (mediaType && url) return [owner.files.media(url, mediaType)];
    owner.unknown(blockKind(part), part);
    return [];
  });
}

/** `extras` holds what the provider wants back with the call, such as Gemini's thought signature. */
export function callParts(id: unknown, name: unknown, input: unknown, extras: unknown, issuer: Issuer): Part[] {
  const call = toolCall(tools, asText(id), asText(name), input ?? {});
  if (Object.keys(asObject(extras)).length === 0) return [call];
  const wire = { format: NAME, value: { field: "extras" } };
  return [call, { type: "sealed", kind: "signature", data: JSON.stringify(extras), issuer, wire }];
}

/** A call inside a whole message. Protocol 1.0 has its name and arguments under `function`. */
export function storedCallParts(call: JsonObject, issuer: Issuer): Part[] {
  const { name, arguments: text } = "function" in call ? asObject(call.function) : call;
  return callParts(call.id, name, typeof text === "string" ? (parseInner(text) ?? text) : text, call.extras, issuer);
}

export function usageOf(value: unknown): Usage | undefined {
  const { inputOther, output, inputCacheRead, inputCacheCreation } = asObject(value);
  return totalUsage({ input: inputOther, output, cached: inputCacheRead, cacheWrite: inputCacheCreation });
}
