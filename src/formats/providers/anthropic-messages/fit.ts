import { asNumber, asObject, asObjects, asText, isObject, type JsonObject } from "../../../log/json.ts";
import { itemsOf } from "../common/collector.ts";
import { levelNamed, outputTokens, type FitContext, withoutFields } from "../common/model-limits.ts";
import { effortOfBudget } from "../common/settings.ts";
import { defined, nonEmpty } from "../common/wires.ts";
import { refusesForcedCalls, takesSystemTurns } from "./models.ts";
import { effortFor, refusesSampling, thinkingFor } from "./thinking.ts";

/** The API refuses an edit that clears thinking where there is none. */
export function withoutThinkingEdits(request: JsonObject): JsonObject {
  const management = asObject(request.context_management);
  const edits = nonEmpty(asObjects(management.edits).filter(({ type }) => !asText(type).startsWith("clear_thinking")));
  return { context_management: edits && { ...management, edits } };
}

const forcesCall = ({ tool_choice }: JsonObject): boolean => /^(any|tool)$/.test(asText(asObject(tool_choice).type));

function fitThinking(request: JsonObject, recipient: FitContext, maxTokens: number): JsonObject {
  const given = asObject(request.thinking);
  const { effort: named, ...output } = asObject(request.output_config);
  const stated = levelNamed(named) ?? levelNamed(effortOfBudget(given.budget_tokens));
  const level = given.type === "disabled" ? "off" : (stated ?? "high");
  const asked = { level, maxTokens, budget: asNumber(given.budget_tokens), forcesCall: forcesCall(request) };
  const fitted = given.type ? thinkingFor(recipient, { ...asked, messages: asObjects(request.messages) }) : undefined;
  const isOn = !!fitted && fitted.type !== "disabled";
  const wanted = level === "off" && isOn ? level : stated;
  const config = defined({ ...output, effort: wanted && effortFor(recipient, wanted) });
  const refusesSome = isOn || refusesSampling(recipient.target);
  return {
    thinking: fitted?.type === "adaptive" && given.type === "adaptive" ? given : fitted,
    output_config: Object.keys(config).length > 0 ? config : undefined,
    ...(given.type !== undefined && !isOn && withoutThinkingEdits(request)),
    ...(refusesSome && withoutFields(request, recipient, ["temperature", "top_p", "top_k"])),
  };
}

function fitChoice(request: JsonObject, { target, warn }: FitContext): JsonObject {
  if (!forcesCall(request) || !refusesForcedCalls(target.model)) return {};
  warn(`${target.model} refuses a forced call, so the choice was left to it.`);
  return { tool_choice: defined({ ...asObject(request.tool_choice), type: "auto", name: undefined }) };
}

/** Older models take instructions in mid-conversation only as the user's words. */
function fitSystemTurns(request: JsonObject, { target }: FitContext): JsonObject {
  const messages = asObjects(request.messages);
  if (takesSystemTurns(target.model) || !messages.some(({ role }) => role === "system")) return {};
  return {
    messages: messages.flatMap((message) => {
      if (message.role !== "system") return [message];
      const content = itemsOf(message.content).filter((block) => isObject(block) && block.type === "text");
      return content.length > 0 ? [{ role: "user", content }] : [];
    }),
  };
}

export function fit(request: JsonObject, recipient: FitContext): JsonObject {
  const max_tokens = outputTokens(recipient, request.max_tokens);
  return {
    max_tokens,
    ...fitThinking(request, recipient, max_tokens ?? Infinity),
    ...fitChoice(request, recipient),
    ...fitSystemTurns(request, recipient),
  };
}
