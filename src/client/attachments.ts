import { isUtf8 } from "node:buffer";
import { basename, extname } from "node:path";
import { isUint8Array } from "node:util/types";
import { imageInfo } from "../context/image-info.ts";
import { diskFile } from "../io/read-files.ts";
import { addArtifact } from "../log/artifacts.ts";
import { CarryonError } from "../log/errors.ts";
import { bytesOf } from "../log/source.ts";
import { textPart } from "../log/text.ts";
import type { Artifacts, Part } from "../log/types.ts";
import { checkOptions, invalidOption, TEXT } from "./option-checks.ts";

export const MAX_FILE_BYTES = 64 * 2 ** 20;

const MEDIA_TYPES: Record<string, string> = {
  ".csv": "text/csv",
  ".json": "application/json",
  ".html": "text/html",
  ".md": "text/markdown",
  ".heic": "image/heic",
  ".mp3": "audio/mpeg",
  ".wav": "audio/wav",
  ".ogg": "audio/ogg",
  ".flac": "audio/flac",
  ".mp4": "video/mp4",
  ".webm": "video/webm",
};

function mediaTypeOf(bytes: Uint8Array, name = ""): string {
  const isPdf = Buffer.from(bytes.subarray(0, 5)).toString("latin1") === "%PDF-";
  const known = isPdf ? "application/pdf" : (imageInfo(bytes)?.mediaType ?? MEDIA_TYPES[extname(name).toLowerCase()]);
  return known ?? (isUtf8(bytes) && !bytes.includes(0) ? "text/plain" : "application/octet-stream");
}

/** A class, so that no JSON that a tool returns can pass for one. Made by `attach`. */
export class Attachment {
  readonly bytes: Uint8Array;
  readonly mediaType: string;
  readonly name: string | undefined;

  constructor(bytes: Uint8Array, name?: string, mediaType = mediaTypeOf(bytes, name)) {
    this.bytes = bytes;
    this.name = name;
    this.mediaType = mediaType;
  }
}

/**
 * An image or a file for a message or a tool's result, from a path or from bytes. Its type is detected.
 * @example
 * await session.send(["What is wrong here?", attach("screenshot.png")]);
 */
export function attach(file: string | Uint8Array, options: { name?: string; mediaType?: string } = {}): Attachment {
  if (typeof file !== "string" && !isUint8Array(file)) {
    throw invalidOption("attach takes a path or bytes.", "Give a string, a Buffer or a Uint8Array.");
  }
  checkOptions("attach", options, { name: TEXT, mediaType: TEXT });
  const onDisk = typeof file === "string" ? diskFile(file) : undefined;
  if ((onDisk?.size ?? file.length) > MAX_FILE_BYTES) {
    const message = `${onDisk?.path ?? "An attachment"} is larger than ${MAX_FILE_BYTES / 2 ** 20} MB.`;
    throw new CarryonError({ code: "too_large", message, remedy: "Attach a part of it." });
  }
  const bytes = onDisk ? bytesOf(onDisk) : Buffer.from(file);
  return new Attachment(bytes, options.name ?? (onDisk && basename(onDisk.path)), options.mediaType);
}

export interface MessageContent {
  parts: Part[];
  artifacts: Artifacts;
}

export function contentOf(input: unknown): MessageContent {
  const artifacts: Artifacts = new Map();
  const parts = [input].flat().map((piece: unknown) => {
    if (typeof piece === "string") return textPart(piece);
    if (piece instanceof Attachment) return addArtifact(artifacts, piece);
    throw invalidOption("A message is made of text and attachments.", "Give a string, attach(file) or a list of them.");
  });
  return { parts, artifacts };
}

/** Like `contentOf`, but refuses an empty message. */
export function messageContent(input: unknown): MessageContent {
  const content = contentOf(input);
  if (content.parts.some((part) => part.type !== "text" || part.text.trim() !== "")) return content;
  throw new CarryonError({
    code: "empty_message",
    message: "The message is empty.",
    remedy: "Say or attach something.",
  });
}
