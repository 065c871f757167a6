// Codex sends its own context in user messages. This module tells that from what a person typed.
import { asArray, asObject, asObjects, asString, asStrings, type JsonObject } from "../../../log/json.ts";
import { ARRIVAL_MARK } from "../../../log/text.ts";
import type { RolloutLine } from "./rollout.ts";

export type Author = "typed" | "context" | "boilerplate" | "project" | "arrival";

export interface AuthoredBlock {
  author: Author;
  block: JsonObject;
  /** The file that an image or a project's instructions came from. */
  path?: string;
}

const TAGS = new Map<string, Author>([
  ["user_shell_command", "context"],
  ["turn_aborted", "context"],
  ["subagent_notification", "context"],
  ["agent_message_board_notification", "context"],
  ["user_action", "context"],
  ["hook_prompt", "context"],
  ["skill", "context"],
  ["goal_context", "context"],
  ["codex_internal_context", "context"],
  ["environment_context", "boilerplate"],
  ["recommended_plugins", "boilerplate"],
  ["image_resize_notice", "boilerplate"],
  ["current_time_reminder", "boilerplate"],
  ["context_window_reminder", "boilerplate"],
  ["user_instructions", "project"],
]);
const WARNING = /^Warning: (apply_patch was requested via|The maximum number of unified exec|Your account was flagged)/;
const PROJECT = /^# AGENTS\.md instructions(?: for ([^\n]+))?\r?\n\s*<INSTRUCTIONS>\r?\n/;
const IMAGE_LABEL = /^<image(?: name=\[[^\]]*\])?(?: path="(.*)")?>$/;
const EDITOR_CONTEXT = /^\s*# (Context from my IDE setup|Files mentioned by the user):/;
const EDITOR_REQUEST = "## My request for Codex:";

export const tagOf = (text: string): string | undefined => /^\s*<([a-z_]+)[ >]/.exec(text)?.[1];

/** Recent versions label each block of a message, as `user.text` or `environments.environment_context`. */
export const kindsOf = (item: JsonObject): string[] =>
  asStrings(asObject(item.internal_chat_message_metadata_passthrough).content_item_kinds);

export const blocksOf = (content: unknown): JsonObject[] =>
  typeof content === "string" ? [{ type: "input_text", text: content }] : asObjects(asArray(content));

const piece = (author: Author, text: string, path?: string): AuthoredBlock => ({
  author,
  block: { type: "input_text", text },
  path,
});

function projectPiece(text: string, opening: string, folder: string | undefined): AuthoredBlock {
  const end = text.lastIndexOf("</");
  const separator = folder?.includes("\\") ? "\\" : "/";
  const path = folder ? `${folder.trimEnd()}${separator}AGENTS.md` : "AGENTS.md";
  return piece("project", text.slice(opening.length, end < opening.length ? undefined : end).trim(), path);
}

function textPieces(text: string, kind: string | undefined): AuthoredBlock[] {
  const request = EDITOR_CONTEXT.test(text) ? text.indexOf(EDITOR_REQUEST) : -1;
  if (request !== -1) {
    const typed = text.slice(request + EDITOR_REQUEST.length).trim();
    return [piece("context", text.slice(0, request).trim()), piece("typed", typed)];
  }
  if (kind === "user.text") return [piece("typed", text)];
  const project = PROJECT.exec(text);
  if (project) return [projectPiece(text, project[0], project[1])];
  const tag = tagOf(text);
  const author = tag && text.trimEnd().endsWith(`</${tag}>`) ? TAGS.get(tag) : undefined;
  if (author === "project") return [projectPiece(text.trimStart(), `<${tag}>`, undefined)];
  if (author) return [piece(author, text)];
  if (WARNING.test(text)) return [piece("boilerplate", text)];
  return [piece(kind === undefined || kind === "unknown" || kind.startsWith("user.") ? "typed" : "context", text)];
}

/** A user message's blocks, each with its author. The tags that Codex puts around an image become its name. */
export function splitByAuthor({ payload, metadata }: Pick<RolloutLine, "payload" | "metadata">): AuthoredBlock[] {
  const { typed } = asObject(metadata.carryon);
  const stated = typeof typed === "boolean" ? (typed ? "typed" : "context") : undefined;
  const blocks = blocksOf(payload.content);
  const kinds = kindsOf(payload);
  const labelAt = (index: number): RegExpExecArray | null =>
    blocks[index + 1]?.type === "input_image" ? IMAGE_LABEL.exec(asString(blocks[index]?.text) ?? "") : null;
  return blocks.flatMap((block, index): AuthoredBlock[] => {
    const text = asString(block.text);
    if (text?.startsWith(`${ARRIVAL_MARK} `)) return [{ author: "arrival", block }];
    if (stated) return [{ author: stated, block }];
    if (text === undefined) return [{ author: "typed", block, path: labelAt(index - 1)?.[1] }];
    if (labelAt(index) || (text === "</image>" && labelAt(index - 2))) return [];
    return textPieces(text, kinds[index]);
  });
}
