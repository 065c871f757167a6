import type {
  ChatCompletionCreateParams,
  ChatCompletionMessageParam,
  ChatCompletionTool,
} from "openai/resources/chat/completions";
import type { TargetRules } from "../../../context/conversation.ts";
import { asObject, type JsonObject } from "../../../log/json.ts";
import { append } from "../../../log/lists.ts";
import type { RequestFrame, HostedTool, Target, ApiTurns } from "../common/api.ts";
import { geminiVersion } from "../common/gemini.ts";
import { outputTokens } from "../common/model-limits.ts";
import { type OpenAiEffort, refusesSampling } from "../common/openai.ts";
import { formatFor, type OpenAiFormat } from "../common/openai-format.ts";
import { hostOf, profileOf } from "../common/profiles.ts";
import { samplingOf } from "../common/settings.ts";
import { toolsetOf } from "../common/tools.ts";
import { baseRules, IMAGES, instructionText, isOwnReasoning, PDF, apiTurnsOf } from "../common/api-turns.ts";
import { defined } from "../common/wires.ts";
import { chatEffort, tokenLimitField } from "./fit.ts";
import { API } from "./read-content.ts";
import { addTurn, type ChatServer } from "./write-turns.ts";

type Params = ChatCompletionCreateParams;

const isGoogle = (target: Target): boolean => hostOf(target).endsWith(".googleapis.com");

const serverOf = (target: Target): ChatServer => ({
  ...profileOf(target),
  signsCalls: isGoogle(target) && geminiVersion(target.model) >= 3,
});

/** OpenAI searches here only with models made for it. OpenRouter does with any. */
export const hostedKinds = (target: Target): HostedTool["kind"][] =>
  profileOf(target).name === "openrouter" || target.model.includes("-search") ? ["search"] : [];

export function rules(target: Target): TargetRules {
  const { name, isOpenAi, strictTurns, systemTurns, textOnly } = profileOf(target);
  const takesFiles = isOpenAi || name === "openrouter" || name === "compatible";
  const base = baseRules(target, takesFiles ? (url) => ({ type: "image_url", image_url: { url } }) : undefined);
  const audio = target.model.includes("audio") ? ["audio/wav", "audio/mp3", "audio/mpeg"] : [];
  return {
    ...base,
    maxCallIdLength: strictTurns ? 9 : 40,
    exactCallIds: strictTurns,
    systemTurns: systemTurns ? "anywhere" : "nowhere",
    mediaTypes: textOnly ? [] : [...IMAGES, ...(takesFiles ? [PDF] : []), ...audio],
    maxImages: strictTurns ? 8 : base.maxImages,
    keepsReasoning: (reply) => !isOpenAi && isOwnReasoning(API, reply, base),
  };
}

function toolsOf(frame: RequestFrame, server: ChatServer): Partial<Params> & JsonObject {
  const { toolChoice, parallelCalls } = frame.settings;
  const { functions, builtIn, kinds } = toolsetOf(frame, hostedKinds(frame.target));
  const search = server.name === "openrouter" ? { plugins: [{ id: "web" }] } : { web_search_options: {} };
  const tools = functions.map(
    ({ name, description, schema, own }): ChatCompletionTool => ({
      type: "function",
      function: defined({ name, description, parameters: schema, ...asObject(own.fields) }),
    }),
  );
  append(tools, builtIn as object[] as ChatCompletionTool[]);
  const tool_choice =
    typeof toolChoice === "object" ? ({ type: "function", function: toolChoice } as const) : toolChoice;
  return {
    ...(tools.length > 0 && { tools, tool_choice, parallel_tool_calls: parallelCalls }),
    ...(kinds.has("search") && search),
  };
}

function formatOf(format: OpenAiFormat | undefined): Params["response_format"] {
  if (format?.type !== "json_schema") return format;
  const { type, ...json_schema } = format;
  return { type, json_schema: defined(json_schema) };
}

function reasoningOf(
  frame: RequestFrame,
  server: ChatServer,
  effort?: OpenAiEffort,
): Pick<Params, "reasoning_effort"> & JsonObject {
  if (!effort) return {};
  if (server.name === "openrouter") return { reasoning: { effort } };
  if (server.name === "deepseek") return { thinking: { type: effort === "none" ? "disabled" : "enabled" } };
  if (!server.refusesUnknownFields) return { reasoning_effort: effort };
  frame.warn(`The server ${server.name} takes no reasoning effort, so it was left out.`);
  return {};
}

function openingOf(frame: RequestFrame, server: ChatServer): ChatCompletionMessageParam[] {
  if (server.isOpenAi) return frame.instructions.map(({ kind, text }) => ({ role: kind, content: text }));
  // Most chat templates take one system message, at the start.
  const content = instructionText(frame);
  return content ? [{ role: "system", content }] : [];
}

function body(messages: ChatCompletionMessageParam[], frame: RequestFrame): Params {
  const { target, settings } = frame;
  const server = serverOf(target);
  const tools = toolsOf(frame, server);
  const [format, asking] = formatFor(frame, tools.tools !== undefined);
  const effort = chatEffort(frame, settings.reasoning, tools.tools !== undefined);
  const opening = openingOf(asking, server);
  const isStrict = server.refusesUnknownFields;
  return {
    model: target.model,
    messages: opening.length > 0 ? [...opening, ...messages] : messages,
    ...tools,
    ...reasoningOf(frame, server, effort),
    [tokenLimitField(target)]: outputTokens(frame, settings.maxTokens),
    ...samplingOf(frame, refusesSampling(target, effort)),
    stop: settings.stop,
    response_format: formatOf(format),
    store: isStrict || isGoogle(target) ? undefined : (settings.store ?? false),
    ...(settings.stream ? { stream: true, stream_options: isStrict ? undefined : { include_usage: true } } : {}),
  };
}

export function emptyTurns(target: Target): ApiTurns {
  const server = serverOf(target);
  // Only OpenAI's own server takes a last reply as history. The others refuse it or write on from it.
  const takesLastReply = server.isOpenAi || (server.name === "compatible" && !isGoogle(target));
  return apiTurnsOf<ChatCompletionMessageParam>({
    addTurn: (messages, turn, conversation) => addTurn(messages, turn, conversation, server),
    refusesLast: ({ role }) => role === "assistant" && !takesLastReply,
    body,
  });
}
