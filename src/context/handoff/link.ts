// A handoff's first line names what it was made from, so that a later handoff can go back to the log behind it.
import { textOf } from "../../log/text.ts";
import type { Event, Pointer } from "../../log/types.ts";

export interface HandoffLink extends Pointer {
  /** A handoff is given to continue its task. A briefing is given to whatever comes next. */
  isSameTask: boolean;
  /** The user started the session unbriefed. It still passes on what the sessions before it knew. */
  isWithheld: boolean;
}

const HEADING =
  /^(?:<hook_context>)?# (Handoff|Briefing|No briefing) from Carryon(?:: session ([\w-]{1,64}), up to event ([\w-]{1,64}))?/m;
/** Agents may put a label or an exit code before the heading. */
const HEADING_SEARCH_LENGTH = 600;

export const headingOf = (kind: "Handoff" | "Briefing" | "No briefing", { session, event }: Partial<Pointer>): string =>
  `# ${kind} from Carryon${session && event ? `: session ${session}, up to event ${event}` : ""}`;

export const isHandoffText = (text: string): boolean => HEADING.exec(text.slice(0, HEADING_SEARCH_LENGTH))?.index === 0;

/** Also behind the label that an agent gives a hook's text. */
export const containsHandoff = (text: string): boolean => HEADING.test(text.slice(0, HEADING_SEARCH_LENGTH));

/** Where the handoff that this event holds came from. */
export function handoffLinkIn(event: Event): HandoffLink | undefined {
  const isSpoken = event.type === "tool-result" || (event.type === "message" && event.role === "user");
  const text = isSpoken ? textOf(event.parts) : event.type === "instructions" ? event.text : undefined;
  const [, kind, session, id] = HEADING.exec(text?.slice(0, HEADING_SEARCH_LENGTH) ?? "") ?? [];
  return session && id
    ? { session, event: id, isSameTask: kind === "Handoff", isWithheld: kind === "No briefing" }
    : undefined;
}

/** A guess from a session file's raw text, at the session that it was briefed on. */
export const briefedSessionIn = (raw: string): string | undefined =>
  /# (?:Handoff|Briefing) from Carryon: session ([\w-]{1,64}), up to/.exec(raw)?.[1];
