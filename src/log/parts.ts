import type { ArtifactPart, Event, EventBody, EventOf, Part } from "./types.ts";

/** Every part that an event holds, wherever its type keeps them. */
export function partsOf(event: EventBody): Part[] {
  switch (event.type) {
    case "message":
    case "agent-message":
      return event.parts;
    case "tool-result":
      return event.spilled ? [...event.parts, event.spilled] : event.parts;
    case "hosted-tool":
      return event.output;
    case "delegation":
      return event.task;
    case "compaction":
      return event.sealed ? [event.sealed] : [];
    default:
      return [];
  }
}

export const artifactsOf = (event: EventBody): ArtifactPart[] =>
  event.type === "changes"
    ? event.files.flatMap(({ patch, content }) => patch ?? content ?? [])
    : partsOf(event).filter((part) => part.type === "artifact");

export const hashesIn = (event: EventBody): string[] => artifactsOf(event).flatMap(({ sha256 }) => sha256 || []);

/** The parts of a message, a tool's result or a hosted call. Unlike `partsOf`, without spilled output or a task. */
export const contentPartsOf = (event: EventBody): Part[] =>
  event.type === "hosted-tool" ? event.output : "parts" in event ? event.parts : [];

/** In any thread, so also a sub-agent's task. */
export const isUserMessage = (event: Event): boolean =>
  event.type === "message" && event.role === "user" && !event.injected;

/** Whether a person typed it. */
export const isRequest = (event: Event): boolean => isUserMessage(event) && event.thread === undefined;

/** Whether a model wrote it. */
export const isReply = (event: Event | undefined): event is EventOf<"message"> & { role: "assistant" } =>
  event?.type === "message" && event.role === "assistant" && !event.injected;

/** Whether a model wrote it, or had its provider run it. */
export const isOutput = (event: Event | undefined): boolean => event?.type === "hosted-tool" || isReply(event);
