// The events and parts that many readers make alike.
import { CarryonError } from "../../../log/errors.ts";
import { asNumber, asText } from "../../../log/json.ts";
import type { EventBody, EventOf, Part, ToolCallPart, Usage } from "../../../log/types.ts";
import type { Tools } from "./tools.ts";

export type Injected = EventOf<"message">["injected"];

export const userMessage = (parts: Part[], injected?: Injected): EventBody => ({
  type: "message",
  role: "user",
  parts,
  injected,
});

export function toolCall(tools: Tools, id: string, name: string, input: unknown): ToolCallPart {
  return { type: "tool-call", id, name, input, actions: tools.actionsOf(name, input) };
}

/** For an agent that counts cached tokens apart from the rest of the input. Undefined if it counted nothing. */
export function totalUsage(counts: Partial<Record<keyof Usage, unknown>>): Usage | undefined {
  const cached = asNumber(counts.cached) ?? 0;
  const cacheWrite = asNumber(counts.cacheWrite) || undefined;
  const cacheWrite1h = asNumber(counts.cacheWrite1h) || undefined;
  const input = (asNumber(counts.input) ?? 0) + cached + (cacheWrite ?? 0);
  const output = asNumber(counts.output) ?? 0;
  const reasoning = asNumber(counts.reasoning);
  return input + output > 0 ? { input, output, cached, cacheWrite, cacheWrite1h, reasoning } : undefined;
}

/** The number in the first group of `pattern`, such as an exit code in a command's output. */
export function numberIn(text: string, pattern: RegExp): number | undefined {
  const digits = pattern.exec(text)?.[1];
  return digits === undefined ? undefined : Number(digits);
}

/** A command that the user ran inside the agent. Each note is put in brackets after its output. */
export function shellReport(command: unknown, output: unknown, notes: string[] = []): string {
  const lines = ["The user ran a shell command:", `$ ${asText(command)}`, asText(output) || "(no output)"];
  return [...lines, ...notes.map((note) => `(${note})`)].join("\n");
}

export const notASession = (path: string, kind: string, lacks: string, remedy: string): CarryonError =>
  new CarryonError({ code: "unknown_format", message: `${path} is not ${kind}: it has no ${lacks}.`, remedy });
