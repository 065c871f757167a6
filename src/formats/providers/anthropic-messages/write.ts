import type {
  BetaMessageParam,
  BetaRequestMCPServerURLDefinition,
  BetaToolChoice,
  BetaToolUnion,
  MessageCreateParams,
} from "@anthropic-ai/sdk/resources/beta/messages/messages";
import type { TargetRules } from "../../../context/conversation.ts";
import { asObject, type JsonObject } from "../../../log/json.ts";
import { withInstructions, choiceInWords, forcesCall, formatInWords } from "../common/answer-format.ts";
import type { RequestFrame, HostedTool, Target, ApiTurns } from "../common/api.ts";
import { factsOf, levelNamed, outputTokens } from "../common/model-limits.ts";
import { platformOf } from "../common/platforms.ts";
import { samplingOf } from "../common/settings.ts";
import { toolsetOf } from "../common/tools.ts";
import { baseRules, apiTurnsOf } from "../common/api-turns.ts";
import { defined, nonEmpty } from "../common/wires.ts";
import { withCacheMarkers } from "./cache-markers.ts";
import { refusesForcedCalls, takesSystemTurns, versionOf } from "./models.ts";
import { outputSchema } from "./output-schema.ts";
import { budgetFor, effortFor, hasBlock, refusesSampling, thinkingFor } from "./thinking.ts";
import { addTurn } from "./write-turns.ts";

export function hostedKinds(target: Target): HostedTool["kind"][] {
  const platform = platformOf(target);
  return platform === "bedrock" ? [] : platform === "vertex" ? ["search"] : ["search", "fetch", "code"];
}

/** The API has no default. This is within the limit of every current model. */
const DEFAULT_MAX_TOKENS = 8192;

export function rules(target: Target): TargetRules {
  const imageAt = (url: string): object => ({ type: "image", source: { type: "url", url } });
  // Bedrock and Vertex fetch no image by its URL.
  const base = baseRules(target, platformOf(target) ? undefined : imageAt);
  return {
    ...base,
    systemTurns: takesSystemTurns(target.model) ? "before-reply" : "nowhere",
    // The limit is 5 MB of base64.
    maxImageBytes: 3_750_000,
    maxImages: 100,
    sealedCompaction: true,
    takesBack: (parts) =>
      parts.every((part, index) => part.type !== "reasoning" || parts[index + 1]?.type === "sealed") &&
      parts.at(-2)?.type !== "reasoning",
    keepsCitations: ({ parts }) =>
      parts.some((part) => part.type === "sealed" && part.kind === "search" && base.opens(part.issuer)),
  };
}

// The later versions of search and fetch filter what they find inside a program, whose output is sealed.
function hostedTool(tool: HostedTool): BetaToolUnion {
  if (tool.kind === "search") {
    return defined({ type: "web_search_20250305", name: "web_search", allowed_domains: tool.allowedDomains });
  }
  if (tool.kind === "fetch") return { type: "web_fetch_20250910", name: "web_fetch", citations: { enabled: true } };
  return { type: "code_execution_20250825", name: "code_execution" };
}

function choiceOf({ target, settings }: RequestFrame): BetaToolChoice | undefined {
  const { parallelCalls } = settings;
  const toolChoice = forcesCall(settings) && refusesForcedCalls(target.model) ? "auto" : settings.toolChoice;
  if (toolChoice === "none") return { type: "none" };
  const serial = parallelCalls === false ? { disable_parallel_tool_use: true } : undefined;
  if (typeof toolChoice === "object") return { type: "tool", name: toolChoice.name, ...serial };
  return (toolChoice ?? serial) && { type: toolChoice === "required" ? "any" : "auto", ...serial };
}

function toolsOf(frame: RequestFrame): Pick<MessageCreateParams, "tools" | "tool_choice" | "mcp_servers"> {
  const { functions, builtIn, hosted } = toolsetOf(frame, hostedKinds(frame.target));
  const servers = builtIn.filter(({ type }) => type === "url");
  const names = new Set(functions.map(({ name }) => name));
  const ownTools = builtIn.filter(
    ({ type, mcp_server_name }) =>
      type !== "url" && (!mcp_server_name || servers.some(({ name }) => name === mcp_server_name)),
  );
  const tools: BetaToolUnion[] = [
    ...functions.map(({ name, description, schema, own }) =>
      defined({ name, description, input_schema: schema, ...asObject(own.fields) }),
    ),
    ...(ownTools as object[] as BetaToolUnion[]),
    ...hosted.map(hostedTool).filter((tool) => !("name" in tool && names.has(tool.name))),
  ];
  if (tools.length === 0) return {};
  const mcp_servers = nonEmpty(servers as object[] as BetaRequestMCPServerURLDefinition[]);
  return { tools, tool_choice: choiceOf(frame), mcp_servers };
}

type Reasoning = Pick<MessageCreateParams, "thinking" | "max_tokens"> & { effort?: ReturnType<typeof effortFor> };

function reasoningOf(messages: BetaMessageParam[], frame: RequestFrame): Reasoning {
  const { target, settings } = frame;
  const asked = levelNamed(settings.reasoning);
  // From version 5 a model thinks unasked, and shows nothing of it unless a summary is requested.
  const level = asked ?? (versionOf(target.model) >= 5 ? "high" : undefined);
  const usual = Math.min(DEFAULT_MAX_TOKENS + budgetFor(level ?? "off"), factsOf(target).maxOutput ?? Infinity, 32_000);
  const maxTokens = outputTokens(frame, settings.maxTokens) ?? usual;
  const thinking = level && thinkingFor(frame, { level, maxTokens, messages, forcesCall: forcesCall(settings) });
  const effort = asked && thinking?.type === "adaptive" ? effortFor(frame, asked) : undefined;
  return { max_tokens: maxTokens, thinking, effort };
}

/** The API has no mode for JSON of any shape, and refuses a format beside citations, which searches and pages have. */
function schemaOf(
  { target, settings: { responseFormat } }: RequestFrame,
  tools: BetaToolUnion[] = [],
): JsonObject | undefined {
  const cites = tools.some(({ type }) => type?.startsWith("web_"));
  return responseFormat?.schema && !cites ? outputSchema(target, responseFormat.schema) : undefined;
}

function body(messages: BetaMessageParam[], frame: RequestFrame): MessageCreateParams {
  const { target, settings } = frame;
  const { effort, max_tokens, thinking } = reasoningOf(messages, frame);
  const thinks = !!thinking && thinking.type !== "disabled";
  const { temperature, top_p } = samplingOf(frame, thinks || refusesSampling(target));
  const tools = toolsOf(frame);
  const schema = schemaOf(frame, tools.tools);
  const format = schema && ({ type: "json_schema", schema } as const);
  const isUnforced = tools.tool_choice?.type === "auto" && forcesCall(settings);
  if (isUnforced) frame.warn(`${target.model} refuses a forced call, so it was only asked for one.`);
  const { instructions } = withInstructions(
    frame,
    isUnforced && choiceInWords(settings),
    !schema && formatInWords(settings),
  );
  const system = instructions.map(({ text }) => ({ type: "text", text }) as const);
  // A compaction block can only open a history, after the turn that says so.
  const isCompacted = messages.slice(0, 3).some((message) => hasBlock(message, "compaction"));
  const params: MessageCreateParams = {
    model: target.model,
    max_tokens,
    thinking,
    system: nonEmpty(system),
    messages,
    ...tools,
    // Its range is half of the others', and newer models refuse the two together.
    ...(temperature === undefined ? { top_p } : { temperature: Math.min(temperature, 1) }),
    stop_sequences: nonEmpty(settings.stop?.filter((stop) => stop.trim() !== "") ?? []),
    output_config: (effort ?? format) && defined({ effort, format }),
    context_management: isCompacted ? { edits: [{ type: "compact_20260112" }] } : undefined,
    ...(settings.stream && { stream: true }),
  };
  // Bedrock refuses markers for its oldest models.
  const refusesMarkers = platformOf(target) === "bedrock" && /claude-(v2|instant|3-(?!7|5-haiku))/.test(target.model);
  return refusesMarkers ? params : withCacheMarkers(params, settings);
}

/** Newer models refuse to continue their own text. A paused turn, which ends in a hosted call, does go on. */
const refusesLast = ({ role, content }: BetaMessageParam): boolean =>
  role === "assistant" && (typeof content === "string" || /text|thinking/.test(content.at(-1)?.type ?? "text"));

export const emptyTurns = (): ApiTurns => apiTurnsOf({ addTurn, refusesLast, body });
