import { asNumber, asObject, asString } from "../../../log/json.ts";
import { textOf } from "../../../log/text.ts";
import type { Event, ToolCallPart } from "../../../log/types.ts";
import { type PlanStep, planStep } from "../common/tools.ts";

/** Each call gets a copy of the list, so a very long one is cut to its newest. */
const MAX_STEPS = 50;

/** Far more than a list shows, since deleting newer tasks brings older ones back into it. */
const MAX_REMEMBERED = 500;

function dropOldest(steps: Map<string, PlanStep>): void {
  if (steps.size > MAX_REMEMBERED) steps.delete(steps.keys().next().value ?? "");
}

/** TaskCreate and TaskUpdate each change one item. The result gives them the whole list, a run of events at a time. */
export function taskListFiller(): (events: Event[]) => void {
  const tasks = new Map<string, PlanStep>();
  const creations = new Map<string, PlanStep>();
  const apply = ({ id, name, input, actions: [action] }: ToolCallPart): void => {
    const { taskId, subject, status } = asObject(input);
    const number = asString(taskId) ?? String(asNumber(taskId));
    const known = tasks.get(number);
    if (name === "TaskCreate") dropOldest(creations.set(id, planStep(subject, "pending")));
    else if (!known) return;
    else if (status === "deleted") tasks.delete(number);
    else
      tasks.set(
        number,
        status ? planStep(subject ?? known.text, status) : { ...known, text: asString(subject) ?? known.text },
      );
    if (action) action.steps = [...tasks.values(), ...creations.values()].slice(-MAX_STEPS);
  };
  return (events) => {
    for (const event of events) {
      if (event.type === "message") {
        for (const part of event.parts)
          if (part.type === "tool-call" && /^Task(Create|Update)$/.test(part.name)) apply(part);
      }
      const created = event.type === "tool-result" ? creations.get(event.callId) : undefined;
      if (!created || event.type !== "tool-result") continue;
      creations.delete(event.callId);
      // Only the result tells a new task's number.
      const number = /#(\d+)/.exec(textOf(event.parts))?.[1];
      if (number && !event.isError) tasks.set(number, created);
      dropOldest(tasks);
    }
  };
}
