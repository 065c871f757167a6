import { asArray, asObject, asObjects, asString, asText, isObject, type JsonObject } from "../../../log/json.ts";
import { textPart } from "../../../log/text.ts";
import type { ArtifactPart, EventBody } from "../../../log/types.ts";
import { userMessage } from "../common/reader-parts.ts";
import { splitParts } from "../common/written-parts.ts";
import { OURS } from "./format.ts";

const TIME = /<current_datetime>[^<]*<\/current_datetime>|^\s*\[\[PLAN\]\]/gm;
const REMINDER = /<(system_reminder|reminder|mode_changed_notice|plan_mode)>[\s\S]*?(?:<\/\1>|$)/g;

export const isTyped = ({ source, isAutopilotContinuation }: JsonObject): boolean =>
  (source ?? "user") === "user" && isAutopilotContinuation !== true;

const injectedText = (text: string, kind: "context" | "boilerplate"): EventBody[] =>
  text.trim() ? [userMessage([textPart(text.trim())], kind)] : [];

/** An attachment that is no file of bytes: a selection, a path, or something on GitHub. */
function described({ type, text, path, filePath, url, title }: JsonObject): string {
  const heading = [type, title, path ?? filePath, url].filter((value) => typeof value === "string").join(" ");
  return `[Attached ${heading}]\n${asText(text)}`.trim();
}

/**
 * The events of a `user.message`: what was typed, then what Copilot CLI added to it for the model. `fileOf` gives an
 * attachment's bytes, and `hookText` is what the user's hooks printed for this prompt.
 */
export function userEvents(
  data: JsonObject,
  { isTask, hookText }: { isTask: boolean; hookText?: string },
  fileOf: (attachment: JsonObject) => ArtifactPart,
): EventBody[] {
  const content = asText(data.content);
  const attachments = asObjects(data.attachments);
  const isFile = ({ type, assetId }: JsonObject): boolean => type === "blob" || assetId !== undefined;
  const files = attachments.filter(isFile).map(fileOf);
  const parts = splitParts(content, files, asArray(asObject(data[OURS]).parts));
  if (isObject(data[OURS])) return [userMessage(parts, isTyped(data) ? undefined : "context")];

  const sent = asString(data.transformedContent);
  const added = sent?.replace(content, "").replace(TIME, "");
  const attached =
    added?.replace(REMINDER, "") ?? attachments.flatMap((a) => (isFile(a) ? [] : described(a))).join("\n");
  const isHarness = data.isAutopilotContinuation === true || (!isTyped(data) && !content.replace(REMINDER, "").trim());
  return [
    userMessage(parts, isTask || isTyped(data) ? undefined : isHarness ? "boilerplate" : "context"),
    ...injectedText(attached, isHarness ? "boilerplate" : "context"),
    ...(added?.match(REMINDER) ?? []).flatMap((text) =>
      injectedText(text, hookText && text.includes(hookText) ? "context" : "boilerplate"),
    ),
  ];
}
