// One table for each agent says what its tools do. A call's actions, and its translation both ways, derive from it.
import { asNumber, asObject, asObjects, asString, type JsonObject } from "../../../log/json.ts";
import type { Action, ToolCallPart } from "../../../log/types.ts";
import { shellActions } from "./shell-actions.ts";

/** A call in terms that any agent with the same tool can express exactly. */
export type PortableCall =
  | { kind: "shell"; command: string; cwd?: string; description?: string }
  /** `offset` is the first line, counted from 1, and `limit` a number of lines. */
  | { kind: "read"; path: string; offset?: number; limit?: number }
  | { kind: "write"; path: string; content: string }
  | { kind: "edit"; path: string; before: string; after: string; everywhere: boolean };

export interface Tools {
  actionsOf(this: void, name: string, input: unknown): Action[];
  /** One of this agent's calls in neutral terms, if nothing that matters to a reader of the history is lost. */
  toPortable(this: void, call: Pick<ToolCallPart, "name" | "input">): PortableCall | undefined;
  fromPortable(this: void, call: PortableCall): { name: string; input: JsonObject } | undefined;
  /** The call that sets this todo list, if the agent has a tool for that. */
  fromPlan(this: void, steps: PlanStep[]): { name: string; input: JsonObject } | undefined;
}

const FIELDS = [
  "command",
  "cwd",
  "description",
  "path",
  "offset",
  "limit",
  "content",
  "before",
  "after",
  "everywhere",
  "subject",
] as const;
type Field = (typeof FIELDS)[number];

/** Each field names the argument that holds it. Of several names, the first is written and all are read. */
export interface ToolSpec extends Partial<Record<Field, string | string[]>> {
  kind: Action["kind"];
  /** For a tool that does several jobs, given as a list: a call takes the first entry whose test it passes. */
  when?: (input: JsonObject) => boolean;
  /** For a plan: the argument that lists its steps, and the key of a step's text. */
  steps?: [list: string, text: string];
  /** For the tool that an arriving todo list is written as: what a step needs besides its text and status. */
  stepFields?: (index: number) => JsonObject;
  /** Takes the place of the actions that the fields give. */
  actions?: (input: JsonObject) => Action[];
  /** Its calls are translated, or those of them that pass this test. The first such tool of a kind is written. */
  portable?: true | ((input: JsonObject) => boolean);
  /** For arguments that are not plain fields: the neutral values to use in place of the fields'. */
  readInput?: (input: JsonObject) => Partial<Record<Field, unknown>>;
  /** The reverse, for a call of this tool's kind. `input` is what the fields give. Undefined: it cannot be expressed. */
  writeInput?: (call: CallFields, input: JsonObject) => JsonObject | undefined;
}

/** The fields of a portable call of any kind. */
type CallFields = Partial<
  Record<"command" | "cwd" | "description" | "path" | "content" | "before" | "after", string>
> & {
  offset?: number;
  limit?: number;
  everywhere?: boolean;
};

export type PlanStep = NonNullable<Action["steps"]>[number];

export const STATUS_NAMES = { pending: "pending", active: "in_progress", done: "completed" } as const;

export const planStep = (text: unknown, status: unknown): PlanStep => ({
  text: asString(text) ?? "",
  status: status === "completed" ? "done" : /^in[_-]progress$/.test(asString(status) ?? "") ? "active" : "pending",
});

/** The files that a patch in OpenAI's `apply_patch` language changes. */
export const patchActions = (patch: string): Action[] =>
  Array.from(patch.matchAll(/^\*\*\* (Add File|Update File|Delete File|Move to): (.+)$/gm), ([, verb, path = ""]) => ({
    kind: verb === "Add File" ? "write" : "edit",
    paths: [path.trim()],
  }));

/** Looks up a field of one call. */
function fieldsOf(tool: ToolSpec, input: JsonObject): (field: Field) => unknown {
  const special = tool.readInput?.(input);
  return (field) => {
    if (special && field in special) return special[field];
    const names = tool[field];
    return typeof names === "string" ? input[names] : names?.map((name) => input[name]).find((value) => value != null);
  };
}

function actionsFor(tool: ToolSpec, input: JsonObject): Action[] {
  if (tool.actions) return tool.actions(input);
  const { kind, steps } = tool;
  const field = fieldsOf(tool, input);
  if (kind === "shell") {
    const command = asString(field("command"));
    return command === undefined ? [{ kind }] : shellActions(command, asString(field("cwd")));
  }
  if (steps) {
    const items = asObjects(input[steps[0]]).filter(({ status }) => status !== "cancelled");
    return [{ kind, steps: items.map((item) => planStep(item[steps[1]], item.status)) }];
  }
  const path = asString(field("path"));
  return [{ kind, paths: path === undefined ? undefined : [path], subject: asString(field("subject")) }];
}

function portableCall(tool: ToolSpec, input: JsonObject): PortableCall | undefined {
  if (!tool.portable || (tool.portable !== true && !tool.portable(input))) return undefined;
  const { kind } = tool;
  const field = fieldsOf(tool, input);
  const text = (name: Field): string | undefined => asString(field(name));
  const [command, path, content, before, after] = (["command", "path", "content", "before", "after"] as const).map(
    text,
  );
  if (kind === "shell" && command !== undefined) {
    return { kind, command, cwd: text("cwd") || undefined, description: text("description") };
  }
  if (path === undefined) return undefined;
  if (kind === "read")
    return { kind, path, offset: asNumber(field("offset")) || undefined, limit: asNumber(field("limit")) };
  if (kind === "write" && content !== undefined) return { kind, path, content };
  if (kind !== "edit" || before === undefined || after === undefined) return undefined;
  return { kind, path, before, after, everywhere: field("everywhere") === true };
}

function inputFor(tool: ToolSpec, call: CallFields): JsonObject | undefined {
  const input: JsonObject = {};
  let isComplete = true;
  for (const field of FIELDS) {
    const value = field === "subject" ? undefined : call[field];
    if (value === undefined || value === false) continue;
    const [name] = [tool[field] ?? []].flat();
    if (name !== undefined) input[name] = value;
    // Only a description can be left out without changing what the call does.
    else if (field !== "description") isComplete = false;
  }
  if (!tool.writeInput) return isComplete ? input : undefined;
  const written = tool.writeInput(call, input);
  return written && Object.fromEntries(Object.entries(written).filter(([, value]) => value !== undefined));
}

/** A key of the table is a tool's name, or several names with spaces between them. Any other tool's action is `other`. */
export function defineTools(table: Record<string, ToolSpec | ToolSpec[]>): Tools {
  const tools = new Map(
    Object.entries(table).flatMap(([names, tool]) => names.split(" ").map((name) => [name, [tool].flat()] as const)),
  );
  const toolFor = (name: string, input: unknown): ToolSpec | undefined =>
    tools.get(name)?.find(({ when }) => when?.(asObject(input)) ?? true);
  const written = [...tools].flatMap(([name, jobs]) => jobs.map((tool) => [name, tool] as const));
  return {
    actionsOf(name, input) {
      const tool = toolFor(name, input);
      return tool ? actionsFor(tool, asObject(input)) : [{ kind: "other" }];
    },
    toPortable({ name, input }) {
      const tool = toolFor(name, input);
      return tool && portableCall(tool, asObject(input));
    },
    fromPlan(plan) {
      const [name, { steps, stepFields } = {}] = written.find(([, tool]) => tool.stepFields) ?? [];
      if (name === undefined || !steps) return undefined;
      const [list, key] = steps;
      const items = plan.map(({ text, status }, at) => ({
        [key]: text,
        status: STATUS_NAMES[status],
        ...stepFields?.(at),
      }));
      return { name, input: { [list]: items } };
    },
    fromPortable(call) {
      const [name, tool] = written.find(([, { kind, portable }]) => portable && kind === call.kind) ?? [];
      const input = tool && inputFor(tool, call);
      return name !== undefined && input ? { name, input } : undefined;
    },
  };
}
