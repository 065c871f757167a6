import {
  asNumber,
  asObject,
  asString,
  asStrings,
  isObject,
  type JsonObject,
  parseInner,
  tryParse,
} from "../../../log/json.ts";
import { textPart } from "../../../log/text.ts";
import type { Part, SealedPart, ToolCallPart } from "../../../log/types.ts";
import { numberIn } from "../common/reader-parts.ts";
import { addReply } from "./read-messages.ts";
import { partsOf, statedIssuer, wireOf } from "./read-parts.ts";
import { FORMAT, type RolloutLine } from "./rollout.ts";
import { type CodexThread, itemFingerprint } from "./thread.ts";
import { AGENT_TOOLS, isScript, predictActions, SEALED_ARGUMENT } from "./tools.ts";

const FERNET_TOKEN = /^gAAAAA[\w=-]{60,}$/;

function inputOf(item: JsonObject): unknown {
  const given = item.arguments ?? item.input ?? item.action ?? {};
  if (item.type === "custom_tool_call" || typeof given !== "string") return given;
  const parsed = given === "" ? {} : parseInner(given);
  return isObject(parsed) ? parsed : given;
}

/** Takes the arguments that the provider sealed out of a call's input. Only some files list them. */
function takeSealed(thread: CodexThread, line: RolloutLine, call: ToolCallPart): SealedPart[] {
  const { input } = call;
  if (!isObject(input)) return [];
  const unlisted = AGENT_TOOLS.has(call.name) && FERNET_TOKEN.test(asString(input.message) ?? "");
  return (unlisted ? ["message"] : asStrings(line.payload.encrypted_function_args)).flatMap((field) => {
    const data = asString(input[field]);
    if (data === undefined) return [];
    input[field] = SEALED_ARGUMENT;
    const wire = { format: FORMAT, value: { callId: call.id, field } };
    return { ...thread.seal("delegation", data, statedIssuer(line)), wire };
  });
}

const callIdOf = ({ payload, index }: RolloutLine): string =>
  asString(payload.call_id) ?? asString(payload.id) ?? `call_${index}`;

export function readCall(thread: CodexThread, line: RolloutLine): void {
  const { payload } = line;
  const part: ToolCallPart = {
    type: "tool-call",
    id: callIdOf(line),
    name: asString(payload.name) ?? asString(payload.type)?.replace(/_call$/, "") ?? "",
    input: inputOf(payload),
    actions: [],
    wire: wireOf(payload, payload.name === undefined ? [] : ["id", "namespace"]),
  };
  if (payload.type === "custom_tool_call") part.freeform = true;
  const sealed = takeSealed(thread, line, part);
  const { actions, isComplete } = predictActions(part.name, part.input);
  part.actions = actions;
  const subject = actions.find(({ kind }) => kind === "delegate")?.subject;
  const task = subject === undefined ? sealed : [textPart(subject)];
  thread.calls.open({ part, task, isComplete, unconfirmed: new Set(actions) });
  addReply(thread, line, [part, ...sealed]);
}

/** Several records may announce one sub-agent; the first makes the event. */
export function addDelegation(
  thread: CodexThread,
  line: RolloutLine,
  child: unknown,
  callId: unknown,
  facts: JsonObject,
): void {
  if (typeof child !== "string" || thread.delegations.has(child)) return;
  const call = thread.calls.get(asString(callId) ?? "") ?? thread.calls.newest();
  const prompt = asString(facts.prompt);
  const stated = prompt ? [FERNET_TOKEN.test(prompt) ? thread.seal("delegation", prompt) : textPart(prompt)] : [];
  const delegation = thread.add(line, {
    type: "delegation",
    child,
    callId: call?.part.id,
    name: asString(facts.agent_path ?? facts.new_agent_nickname ?? facts.nickname),
    task: (call?.task.length ? call.task : stated).map((part) => ({ ...part })),
    model: asString(facts.model) || undefined,
  });
  thread.delegations.set(child, delegation);
}

const STATUS_LENGTH = 600;
const PRINTED_RESULT = /^\{"chunk_id":[^{}]{1,100}?"exit_code":(-?\d{1,10})/;
const FAILURE =
  /^(Script failed|apply_patch verification failed|failed to parse function arguments|unsupported (custom tool )?call|(exec_command|write_stdin) failed|execution error|(exec command|patch) rejected|(Wall time: .*\n)?aborted( by user|$))/;

/** The exit code in the lines that Codex puts before a command's output, or in the JSON of its earliest versions. */
function exitCodeIn(text: string): number | undefined {
  const [status = ""] = text.slice(0, STATUS_LENGTH).split("Output:", 1);
  const stated = numberIn(status, /^(?:Process exited with code|Exit code:) (-?\d{1,10})$/m);
  if (stated !== undefined || !text.startsWith('{"output":')) return stated;
  return numberIn(text.slice(-STATUS_LENGTH), /"metadata":\{"exit_code":(-?\d{1,10})/);
}

/** The worst exit code among the commands whose whole result a script printed. */
function printedExitCode(parts: Part[]): number | undefined {
  const codes = parts.flatMap((part) => (part.type === "text" ? (numberIn(part.text, PRINTED_RESULT) ?? []) : []));
  return codes.find(Boolean) ?? codes[0];
}

function outputParts(thread: CodexThread, line: RolloutLine): Part[] {
  const { output, tools } = line.payload;
  if (tools !== undefined) return [textPart(JSON.stringify(tools))];
  if (!isObject(output)) return partsOf(thread, line, output);
  return partsOf(thread, line, output.content ?? JSON.stringify(output));
}

export function readResult(thread: CodexThread, line: RolloutLine): void {
  const callId = callIdOf(line);
  const call = thread.calls.get(callId);
  const parts = outputParts(thread, line);
  const text = parts[0]?.type === "text" ? parts[0].text : "";
  const stated = line.metadata.carryon;
  // A move copies the call and its result. The sub-agent stays with the original.
  if (call?.part.name === "spawn_agent" && !isObject(stated)) {
    const facts = asObject(tryParse(text));
    addDelegation(thread, line, facts.agent_id, callId, facts);
  }
  const exitCode = isObject(stated)
    ? asNumber(stated.exitCode)
    : (call?.exitCode ?? exitCodeIn(text) ?? printedExitCode(parts));
  const failed = call?.failed || asObject(line.payload.output).success === false || FAILURE.test(text);
  const isError = isObject(stated) ? stated.isError === true : failed || Boolean(exitCode);
  const result = thread.add(line, { type: "tool-result", callId, isError, parts, exitCode, diff: call?.diff });
  thread.addToContext(itemFingerprint(line.payload), [result.id]);
  thread.calls.close(callId);
  if (!call || isObject(stated)) return;
  if (call.part.name === "exec_command" && exitCode === undefined) thread.running.set(callId, result);
  for (const action of isScript(call.part) && !failed ? call.unconfirmed : []) {
    if (action.command && !action.inferred) thread.running.set(action.command, result);
  }
}

export function readWebSearch(thread: CodexThread, line: RolloutLine): void {
  const { id, action, encrypted_content: sealed } = line.payload;
  const url = asString(asObject(action).url);
  const search = thread.add(line, {
    type: "hosted-tool",
    kind: url === undefined ? "search" : "fetch",
    name: "web_search",
    callId: asString(id),
    input: action ?? {},
    output: typeof sealed === "string" ? [thread.seal("search", sealed)] : [],
    evidence: url === undefined ? [] : [{ url }],
    withheld: [url === undefined ? "the results and their passages" : "the text of the page"],
  });
  thread.addToContext(itemFingerprint(line.payload), [search.id]);
}

export function readImageGeneration(thread: CodexThread, line: RolloutLine): void {
  const { id, revised_prompt: prompt, result, encrypted_content: sealed } = line.payload;
  const output: Part[] = typeof sealed === "string" ? [thread.seal("other", sealed)] : [];
  if (typeof result === "string" && result)
    output.push(thread.reading.artifact(Buffer.from(result, "base64"), "image/png"));
  const body = { kind: "other", name: "image_generation", callId: asString(id), input: { prompt }, output } as const;
  thread.addToContext(itemFingerprint(line.payload), [
    thread.add(line, { type: "hosted-tool", ...body, evidence: [], withheld: [] }).id,
  ]);
}
