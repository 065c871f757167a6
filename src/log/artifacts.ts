import { sha256 } from "./ids.ts";
import type { ArtifactPart, Artifacts } from "./types.ts";

/** What stands before the base64 of a `data:` URL. The group is its media type. */
export const DATA_URL = /^data:([^;,]{0,200})[^,]{0,200};base64,/;

/** Keeps a file's bytes under their hash, and returns the part that names them. */
export function addArtifact(
  artifacts: Artifacts,
  { bytes, mediaType, name }: { bytes: Uint8Array; mediaType: string; name?: string },
): ArtifactPart & { sha256: string } {
  const hash = sha256(bytes);
  artifacts.set(hash, bytes);
  return { type: "artifact", sha256: hash, mediaType, size: bytes.length, name };
}
