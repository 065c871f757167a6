// A record holds a message as Gemini's API has it: a list of blocks.
import { asArray, asNumber, asObject, asObjects, asString, isObject, type JsonObject } from "../../../log/json.ts";
import type { ReadingBuilder } from "../../../log/reading.ts";
import { textPart } from "../../../log/text.ts";
import type { ArtifactPart, EventOf, Part, Usage } from "../../../log/types.ts";
import { splitParts } from "../common/written-parts.ts";
import { callIdOf, callOf, isMedia, mediaOf } from "../gemini-cli/blocks.ts";
import { NAME, OURS } from "./format.ts";
import { tools } from "./tools.ts";

export const blocksOf = (message: unknown): JsonObject[] => asObjects(asObject(message).parts);

const namedMedia = (block: JsonObject, reading: ReadingBuilder): ArtifactPart => ({
  ...mediaOf(block, reading),
  name: asString(asObject(block.inlineData ?? block.fileData).displayName),
});

/** Undefined for a block that is not known. */
export function partsOf(block: JsonObject, reading: ReadingBuilder, model?: string): Part[] | undefined {
  const data = asString(block.thoughtSignature);
  const seal: Part[] = data ? [{ type: "sealed", kind: "signature", data, issuer: { agent: NAME, model } }] : [];
  if (isObject(block.functionCall)) return [callOf(block.functionCall, tools), ...seal];
  if (isMedia(block)) return [namedMedia(block, reading), ...seal];
  const text = asString(block.text);
  if (block.thought && (text || data)) return [{ type: "reasoning", form: "raw", text: text ?? "" }, ...seal];
  if (text) return [textPart(text), ...seal];
  return text === "" || data ? seal : undefined;
}

export function outputOf(response: unknown): string {
  const { output, error } = asObject(response);
  return asString(response) ?? asString(output) ?? asString(error) ?? JSON.stringify(response ?? "");
}

type Result = Pick<EventOf<"tool-result">, "type" | "callId" | "isError" | "parts" | "exitCode" | "diff">;

/** `beside` are the files that follow the answer in its record, where earlier versions put them. */
export function resultOf(answer: JsonObject, beside: Part[], record: JsonObject, reading: ReadingBuilder): Result {
  const text = outputOf(answer.response);
  const files = blocksOf(answer)
    .filter(isMedia)
    .map((block) => namedMedia(block, reading));
  const { status, resultDisplay } = asObject(record.toolCallResult);
  const shown = asObject(resultDisplay);
  const ranHere = answer.name === "run_shell_command" && !(OURS in record);
  const stated = ranHere ? /^Exit Code: (\d{1,10})\nSignal: /m.exec(text.slice(-300))?.[1] : undefined;
  const ours = asObject(record[OURS]);
  return {
    type: "tool-result",
    callId: callIdOf(answer),
    isError: status === "error" || asObject(answer.response).error !== undefined,
    parts: [...splitParts(text, files, asArray(ours.parts)), ...beside],
    exitCode: asNumber(shown.exitCode ?? ours.exitCode) ?? (stated === undefined ? undefined : Number(stated)),
    diff: asString(shown.fileDiff),
  };
}

export function usageOf(counts: unknown): Usage | undefined {
  if (!isObject(counts)) return undefined;
  const [input, total] = [asNumber(counts.promptTokenCount), asNumber(counts.totalTokenCount)];
  return {
    input,
    // Whether the count of the candidates includes thoughts depends on the provider. The total always does.
    output: input !== undefined && total && total >= input ? total - input : asNumber(counts.candidatesTokenCount),
    cached: asNumber(counts.cachedContentTokenCount),
    reasoning: asNumber(counts.thoughtsTokenCount),
  };
}
