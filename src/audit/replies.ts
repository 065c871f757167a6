import { partsOf } from "../log/parts.ts";
import type { Event, EventOf, Part, SealedPart } from "../log/types.ts";

export const isReadable = (part: Part): boolean =>
  (part.type === "text" || part.type === "reasoning") && /\S/.test(part.text);

export const hasSeal = (event: Event): boolean => partsOf(event).some(({ type }) => type === "sealed");

const isReadableReasoning = (part: Part): boolean => part.type === "reasoning" && isReadable(part);

/**
 * The events of one reply whose reasoning exists only in sealed form. A seal covers the reasoning since the previous
 * seal. A signature on text or on a call covers the whole reply.
 */
export function sealedReasoningIn(reply: Event[]): Map<Event, SealedPart> {
  const placed = reply.flatMap((event) =>
    event.type === "message" ? event.parts.map((part) => ({ event, part })) : [],
  );
  const hasAny = placed.some(({ part }) => isReadableReasoning(part));
  // Gemini signs every reply. Its count of tokens shows whether there was any thought to seal.
  const usages = reply.flatMap((event) => (event.type === "message" && event.usage) || []);
  const isThoughtless = usages.length > 0 && usages.every(({ reasoning }) => !reasoning);
  const bare = new Map<Event, SealedPart>();
  let hasOwn = false;
  for (const [index, { event, part }] of placed.entries()) {
    hasOwn ||= isReadableReasoning(part);
    if (part.type !== "sealed" || (part.kind !== "reasoning" && part.kind !== "signature")) continue;
    const isForAll = part.kind === "signature" && placed[index - 1]?.part.type !== "reasoning";
    const isOnOutput = isForAll && placed[index - 1]?.event === event;
    if (!(isForAll ? hasAny : hasOwn) && !(isOnOutput && isThoughtless)) bare.set(event, part);
    hasOwn = false;
  }
  return bare;
}

/** Who can open a seal, for the middle of a sentence. */
export const issuerName = ({ issuer }: SealedPart): string =>
  issuer.model ? `the provider of ${issuer.model}` : "its provider";

type Hosted = EventOf<"hosted-tool">;

/** A page that was fetched afterwards may have changed, so it is no evidence of what the model saw. */
const hasPassage = ({ passage, fetchedLater }: Hosted["evidence"][number]): boolean => !!passage && !fetchedLater;

/** What the model saw and the log lacks, in words. */
export function withheldBy({ kind, withheld, evidence, output }: Hosted): string[] {
  if (withheld.length > 0) return withheld;
  if (output.some(isReadable)) return [];
  if (output.some(({ type }) => type === "sealed")) return ["its output"];
  const sources = evidence.filter(({ fetchedLater }) => !fetchedLater);
  return kind !== "code" && !sources.every(hasPassage) ? ["the passages that the model read"] : [];
}
