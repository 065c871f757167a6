import { asNumber, asString, type JsonObject } from "../../../log/json.ts";
import { shellReport } from "../common/reader-parts.ts";

const SKILL_OPENING = /^<skill name="([^"\n]+)" location="[^"\n]+">\n/;
const SKILL_CLOSING = "\n</skill>";
const FILE_CLOSING = "</file>\n";

/** Pi puts the files named with `@`, or the body of a skill, in front of what the user typed. */
export function splitPrompt(text: string): { attached: string; typed: string } {
  const skill = SKILL_OPENING.exec(text)?.[1];
  if (skill !== undefined && text.includes(SKILL_CLOSING)) {
    const end = text.indexOf(SKILL_CLOSING) + SKILL_CLOSING.length;
    return { attached: text.slice(0, end), typed: `/skill:${skill} ${text.slice(end).trim()}`.trimEnd() };
  }
  if (text.startsWith('<file name="') && text.includes(FILE_CLOSING)) {
    const end = text.lastIndexOf(FILE_CLOSING) + FILE_CLOSING.length;
    return { attached: text.slice(0, end), typed: text.slice(end) };
  }
  return { attached: "", typed: text };
}

/** A command that the user ran with `!`, and what came of it. */
export function userShellReport(message: JsonObject): string {
  const exitCode = asNumber(message.exitCode);
  const fullOutput = asString(message.fullOutputPath);
  const notes: string[] = [];
  if (message.cancelled === true) notes.push("cancelled");
  else if (exitCode) notes.push(`exit code ${exitCode}`);
  if (message.truncated === true) notes.push(fullOutput ? `cut short; the whole is in ${fullOutput}` : "cut short");
  return shellReport(message.command, message.output, notes);
}
