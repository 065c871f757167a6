import { asArray, asNumber, asObject, asObjects, asString, isObject, type JsonObject } from "../../../log/json.ts";
import type { ReadingBuilder } from "../../../log/reading.ts";
import { headOf, tailOf } from "../../../log/text.ts";
import type { EventBody } from "../../../log/types.ts";
import type { SpilledOutputs } from "../common/spills.ts";
import { splitParts } from "../common/written-parts.ts";
import { callIdOf, isMedia, mediaOf } from "./blocks.ts";
import { OWN_FIELD } from "./format.ts";
import { blocksOf } from "./records.ts";

/** A function response with its attachments. */
export interface FunctionResponse {
  callId: string;
  name: string | undefined;
  response: JsonObject;
  media: JsonObject[];
  /** The call's own record, if the response came from there: it alone has the status and the diff. */
  call?: JsonObject;
}

/** Splits blocks into responses and the rest. Before Gemini 3, a response's attachments follow it as siblings. */
export function splitResponses(blocks: JsonObject[]): { responses: FunctionResponse[]; others: JsonObject[] } {
  const responses: FunctionResponse[] = [];
  const others: JsonObject[] = [];
  for (const block of blocks) {
    const last = responses.at(-1);
    if (isObject(block.functionResponse)) {
      const { name, response, parts } = block.functionResponse;
      responses.push({
        callId: callIdOf(block.functionResponse),
        name: asString(name),
        response: isObject(response) ? response : { output: response },
        media: asObjects(parts).filter(isMedia),
      });
    } else if (last && others.length === 0 && isMedia(block)) last.media.push(block);
    else others.push(block);
  }
  return { responses, others };
}

/** The result that a call's own record holds. After a resume it also holds those of the calls made with it. */
export function responseIn(call: JsonObject): FunctionResponse | undefined {
  if (call.result == null) return undefined;
  const callId = callIdOf(call);
  const { responses, others } = splitResponses(blocksOf(call.result));
  const own = responses.find((response) => response.callId === callId);
  if (own || responses.length > 1) return own;
  if (responses[0]) return { ...responses[0], callId };
  if (others.length === 0) return undefined;
  const output = others.flatMap(({ text }) => asString(text) ?? []).join("\n");
  return { callId, name: asString(call.name), response: { output }, media: others.filter(isMedia) };
}

function textOfResponse({ __binary_injection__: _binary, ...response }: JsonObject): string {
  const values = Object.values(response).filter((value) => value != null);
  const isPlain = Object.keys(response).every((key) => key === "output" || key === "error");
  return isPlain && values.every((value) => typeof value === "string") ? values.join("\n") : JSON.stringify(response);
}

export const isMasked = ({ response }: FunctionResponse): boolean =>
  asString(response.output)?.startsWith("<tool_output_masked>") ?? false;

function spillNamedIn(text: string): string | undefined {
  const path =
    /Output too large\. Showing .{0,100} For full output see: (.+)/.exec(headOf(text, 1000))?.[1] ??
    /Output too large\. Full output available at: (.+)/.exec(tailOf(text, 1000))?.[1];
  return path?.trim();
}

function shellExitCode(text: string): number | undefined {
  const end = tailOf(text, 500);
  const stated = [...end.matchAll(/^Exit Code: (-?\d{1,10})$/gm)].at(-1)?.[1];
  if (stated !== undefined) return Number(stated);
  // Newer versions state the code only when it is not zero.
  return /^Process Group PGID: /m.test(end) && !/^(Signal|Error|Exit Code): /m.test(end) ? 0 : undefined;
}

export function resultOf(found: FunctionResponse, spilled: SpilledOutputs, reading: ReadingBuilder): EventBody {
  const { call = {} } = found;
  const text = textOfResponse(found.response);
  const ours = asObject(call[OWN_FIELD]);
  const ranHere = !(OWN_FIELD in call) && found.name === "run_shell_command";
  const media = found.media.map((block) => mediaOf(block, reading));
  return {
    type: "tool-result",
    callId: found.callId,
    isError: found.response.error != null || call.status === "error" || call.status === "cancelled",
    parts: splitParts(text, media, asArray(ours.layout)),
    spilled: OWN_FIELD in call ? undefined : spilled(spillNamedIn(text)),
    exitCode: ranHere ? shellExitCode(text) : asNumber(ours.exitCode),
    diff: asString(asObject(call.resultDisplay).fileDiff),
  };
}
