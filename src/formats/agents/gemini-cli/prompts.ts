import { asObject, asString, type JsonObject } from "../../../log/json.ts";
import { ARRIVAL_MARK } from "../../../log/text.ts";
import type { EventOf } from "../../../log/types.ts";
import { GUARD, OWN_FIELD, SPACER } from "./format.ts";
import { blocksOf, type GeminiMessage, isFirstHand, textIn } from "./records.ts";

/** A run of a user message's blocks that have one author. */
export interface AuthoredBlocks {
  injected: EventOf<"message">["injected"];
  blocks: JsonObject[];
}

export const SESSION_CONTEXT = "<session_context>";

const BOILERPLATE = [
  SESSION_CONTEXT,
  "This is the Gemini CLI. We are setting up the context",
  "Here is the user's editor context",
  "Here is a summary of changes in the user's editor context",
  "System: Please continue.",
  "System: Potential loop detected.",
  "[System: You previously ",
];
const CONTEXT = ["<hook_context>", "I ran the following shell command:\n"];
const FILES_START = "--- Content from referenced files ---";
const FILES_END = "--- End of content ---";

const SUMMARY_ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!";
const MADE_UP_REPLIES = [
  SUMMARY_ACKNOWLEDGEMENT,
  SPACER,
  "Got it. Thanks for the context!",
  "[The previous response was interrupted before it completed.]",
  "",
];

/** Replies that Gemini CLI invents, to keep user and model turns alternating. */
export const isMadeUpReply = (message: GeminiMessage): boolean =>
  message.type === "gemini" &&
  !isFirstHand(message) &&
  blocksOf(message.content).every((block) => "text" in block) &&
  MADE_UP_REPLIES.includes(textIn(message.content));

/** A compression's summary is a user message, known by its tag or by the reply that is made up for it. */
export function isSummary(message: GeminiMessage, next?: GeminiMessage): boolean {
  if (message.type !== "user" || OWN_FIELD in message) return false;
  if (next && isMadeUpReply(next)) return textIn(next.content) === SUMMARY_ACKNOWLEDGEMENT;
  return (
    /^\s*<(scratchpad|state_snapshot)>/.test(textIn(message.content)) &&
    textIn(message.content).trimEnd().endsWith("</state_snapshot>")
  );
}

function authorOf(text: string): AuthoredBlocks["injected"] {
  if (text.startsWith(`${ARRIVAL_MARK} `)) return "arrival";
  if (BOILERPLATE.some((opening) => text.startsWith(opening))) return "boilerplate";
  return CONTEXT.some((opening) => text.startsWith(opening)) ? "context" : undefined;
}

export const isMadeUpText = (text: string): boolean =>
  MADE_UP_REPLIES.includes(text) || authorOf(text.trimStart()) === "boilerplate";

/** Splits what a person typed from what Gemini CLI put around it. */
export function splitByAuthor(message: GeminiMessage, blocks: JsonObject[]): AuthoredBlocks[] {
  const shown = blocks[0]?.text === GUARD ? blocks.slice(1) : blocks;
  if (shown.length === 0) return [];
  if (OWN_FIELD in message)
    return [{ injected: asObject(message[OWN_FIELD]).typed ? undefined : "context", blocks: shown }];
  const typed = textIn(message.displayContent);
  if (typed.startsWith("/") && !textIn(shown).startsWith("/")) {
    // A custom command, and the prompt that it expanded to.
    return [
      { injected: undefined, blocks: [{ text: typed }] },
      { injected: "context", blocks: shown },
    ];
  }
  const passages: AuthoredBlocks[] = [];
  let inFiles = false;
  for (const block of shown) {
    const text = asString(block.text)?.trimStart() ?? "";
    inFiles ||= text.startsWith(FILES_START);
    const injected = inFiles ? "context" : authorOf(text);
    if (text.startsWith(FILES_END)) inFiles = false;
    const last = passages.at(-1);
    if (last && last.injected === injected) last.blocks.push(block);
    else passages.push({ injected, blocks: [block] });
  }
  return passages;
}

/** The GEMINI.md files inside a session's opening message. */
export function instructionFilesIn(context: string): { path: string; text: string }[] {
  return context
    .split("--- Context from: ")
    .slice(1)
    .flatMap((piece) => {
      const start = piece.indexOf(" ---\n");
      const path = piece.slice(0, Math.max(0, start));
      const end = piece.lastIndexOf(`\n--- End of Context from: ${path} ---`);
      return path && end > start ? [{ path, text: piece.slice(start + " ---\n".length, end) }] : [];
    });
}
