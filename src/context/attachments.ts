import { sha256 } from "../log/ids.ts";
import type { ArtifactPart, Artifacts, Pointer } from "../log/types.ts";
import type { TargetRules } from "./conversation.ts";
import { type DraftContent, type DraftTurn, draftText } from "./draft.ts";
import { showCommand } from "./history.ts";
import { imageInfo } from "./image-info.ts";
import { withFate, leaveBehind, NO_TRACE, type Traced } from "./ledger.ts";

/** As base64 this stays under the smallest limit on a whole request, Gemini's 20 MB. */
const MAX_TOTAL_BYTES = 12_000_000;
/** Anthropic lowers its limit on each side once a request holds more than 20 images. */
const MANY_IMAGES = 15;
const SIDE_AMONG_MANY = 2000;

type Attached = Traced<ArtifactPart>;
type PartContainer = { parts: DraftContent[]; origin?: Pointer };

/** The user turns and results that hold a file. */
function containersOf(turns: DraftTurn[]): PartContainer[] {
  const containers: PartContainer[] = [];
  for (const turn of turns) {
    for (const container of turn.role === "user" ? [turn] : turn.results) {
      if (container.parts.some(({ type }) => type === "artifact")) containers.push(container);
    }
  }
  return containers;
}

function replaceWithPointer(part: Attached, { origin }: PartContainer, reason: string): DraftContent {
  leaveBehind(part.trace.items, reason);
  const where = part.url ? ` It was at ${part.url}` : origin && part.sha256 ? ` See: ${showCommand(origin)}` : "";
  const text = `[${part.name ?? "An attachment"} (${part.mediaType}) is not included: ${reason}.${where} ]`;
  // Marked as shortened although it has no ledger item, because it invalidates the signatures after it.
  return draftText(text, { ...NO_TRACE, fate: "shortened" });
}

export const isText = (mediaType: string): boolean => /^text\/|[/+](json|xml|yaml|javascript)$/.test(mediaType);

function repairAttachment(
  part: Attached,
  container: PartContainer,
  artifacts: Artifacts,
  rules: TargetRules,
): DraftContent {
  const bytes = part.sha256 === undefined ? undefined : artifacts.get(part.sha256);
  const wire = !part.sha256 && "role" in container ? rules.linkTo?.(part) : undefined;
  if (wire) return { ...draftText(`[The file at ${part.url ?? part.name}]`, part.trace), wire };
  if (!bytes)
    return replaceWithPointer(part, container, part.sha256 ? "it is too far back" : "the source only names it");
  const info = imageInfo(bytes);
  if (!info && isText(part.mediaType)) {
    const text = `[File${part.name ? ` ${part.name}` : ""}]\n${new TextDecoder().decode(bytes)}`;
    return draftText(text, withFate(part.trace, "converted", "sent as text"));
  }
  const mediaType = info?.mediaType ?? part.mediaType;
  if (!rules.mediaTypes.includes(mediaType))
    return replaceWithPointer(part, container, "the target does not take its type");
  const isDamaged = bytes.length === 0 || (!info && /^image\/(png|jpeg|gif|webp)$/.test(mediaType));
  if (isDamaged) return replaceWithPointer(part, container, "it is damaged");
  const trace = mediaType === part.mediaType ? part.trace : withFate(part.trace, "converted", "its label was wrong");
  return { ...part, mediaType, size: bytes.length, trace };
}

/** Labels each attachment by its bytes, and replaces what the target cannot take with text or a pointer. */
export function repairAttachments(turns: DraftTurn[], artifacts: Artifacts, rules: TargetRules): void {
  for (const container of containersOf(turns)) {
    container.parts = container.parts.map((part) =>
      part.type === "text" ? part : repairAttachment(part, container, artifacts, rules),
    );
  }
}

async function scaleToFit(
  part: Attached,
  artifacts: Artifacts,
  maxSide: number,
  maxBytes: number,
): Promise<Attached | undefined> {
  const bytes = artifacts.get(part.sha256 ?? "");
  const info = bytes && imageInfo(bytes);
  if (!info || (bytes.length <= maxBytes && Math.max(info.width, info.height) <= maxSide)) return part;
  const { scaleDown } = await import("./image-scale.ts");
  const smaller = scaleDown(bytes, info, maxSide, maxBytes);
  if (!smaller) return undefined;
  const hash = sha256(smaller);
  artifacts.set(hash, smaller);
  const trace = withFate(part.trace, "shortened", "scaled down to the target's limits");
  return { type: "artifact", name: part.name, sha256: hash, size: smaller.length, mediaType: "image/jpeg", trace };
}

/** Brings attachments within the target's limits of size and number, the newest first. Adds to `artifacts`. */
export async function limitAttachments(turns: DraftTurn[], artifacts: Artifacts, rules: TargetRules): Promise<void> {
  const places = containersOf(turns).flatMap((container) =>
    container.parts.flatMap((part, index) => (part.type === "artifact" ? [{ container, part, index }] : [])),
  );
  const maxSide = places.length > MANY_IMAGES ? Math.min(rules.maxImageSide, SIDE_AMONG_MANY) : rules.maxImageSide;
  const maxTotal = rules.maxAttachmentBytes ?? MAX_TOTAL_BYTES;
  let count = 0;
  let total = 0;
  for (const { container, part, index } of places.reverse()) {
    const hasRoom = count < rules.maxImages && total < maxTotal;
    const fitting = hasRoom ? await scaleToFit(part, artifacts, maxSide, rules.maxImageBytes) : undefined;
    if (fitting && total + (fitting.size ?? 0) <= maxTotal) {
      container.parts[index] = fitting;
      count++;
      total += fitting.size ?? 0;
    } else
      container.parts[index] = replaceWithPointer(part, container, "it is past the target's limits for attachments");
  }
}
