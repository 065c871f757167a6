import type {
  CustomTool,
  FunctionTool,
  NamespaceTool,
  ResponseCreateParams,
  ResponseIncludable,
  ResponseInputItem,
  Tool,
} from "openai/resources/responses/responses";
import type { TargetRules } from "../../../context/conversation.ts";
import { asObject, asString } from "../../../log/json.ts";
import type { RequestFrame, HostedTool, Settings, Target, ApiTurns } from "../common/api.ts";
import { outputTokens } from "../common/model-limits.ts";
import { neverReasons, openAiEffort, refusesSampling } from "../common/openai.ts";
import { formatFor } from "../common/openai-format.ts";
import { isOpenAiLike, type Profile, profileOf } from "../common/profiles.ts";
import { samplingOf } from "../common/settings.ts";
import { type Toolset, toolsetOf } from "../common/tools.ts";
import { baseRules, IMAGES, instructionText, isOwnReasoning, apiTurnsOf } from "../common/api-turns.ts";
import { defined, nonEmpty, replayOf } from "../common/wires.ts";
import { API } from "./client-calls.ts";
import { addTurn } from "./write-turns.ts";

/** The API refuses a smaller limit. */
const MIN_OUTPUT_TOKENS = 16;

/** Web search also opens pages, so it stands for fetch. */
export const hostedKinds = (target: Target): HostedTool["kind"][] =>
  isOpenAiLike(profileOf(target)) ? ["search", "file-search", "fetch", "code"] : [];

export function rules(target: Target): TargetRules {
  const profile = profileOf(target);
  const imageAt = (image_url: string): object => ({ type: "input_image", image_url, detail: "auto" });
  const base = baseRules(target, isOpenAiLike(profile) ? imageAt : undefined);
  return {
    ...base,
    freeformCalls: isOpenAiLike(profile),
    systemTurns: profile.systemTurns ? "anywhere" : "nowhere",
    mediaTypes: isOpenAiLike(profile) ? base.mediaTypes : profile.textOnly ? [] : IMAGES,
    sealedCompaction: true,
    keepsReasoning: (reply) => !profile.isOpenAi && isOwnReasoning(API, reply, base),
    takesBack(parts) {
      const last = parts.at(-1);
      return last?.type !== "reasoning" && !(last?.type === "sealed" && last.kind === "reasoning");
    },
    replayAgentMessage: (event) => replayOf(API, event, event.parts, (issuer) => base.opens(issuer)),
    keepsCitations: ({ parts }) => parts.some((part) => part.type === "sealed" && base.opens(part.issuer)),
  };
}

function hostedTools({ hosted, kinds }: Toolset): Tool[] {
  return hosted.flatMap((tool): Tool[] => {
    if (tool.kind === "file-search") return [{ type: "file_search", vector_store_ids: tool.stores }];
    if (tool.kind === "code") return [{ type: "code_interpreter", container: { type: "auto" } }];
    if (tool.kind === "fetch") return kinds.has("search") ? [] : [{ type: "web_search" }];
    return [{ type: "web_search", ...(tool.allowedDomains && { filters: { allowed_domains: tool.allowedDomains } }) }];
  });
}

function toolsOf(toolset: Toolset, profile: Profile): Tool[] {
  const tools: Tool[] = [];
  const namespaces = new Map<string, NamespaceTool>();
  for (const { name, description, schema, own } of toolset.functions) {
    // Unless it is switched off, strict mode refuses or rewrites most schemas.
    const tool: FunctionTool | CustomTool =
      own.freeform && isOpenAiLike(profile)
        ? defined({ type: "custom", name, description, ...asObject(own.fields) })
        : defined({ type: "function", name, description, parameters: schema, strict: false, ...asObject(own.fields) });
    const group = asString(asObject(own.namespace).name);
    if (group && !namespaces.has(group)) {
      const namespace: NamespaceTool = {
        type: "namespace",
        name: group,
        description: "",
        ...asObject(own.namespace),
        tools: [],
      };
      namespaces.set(group, namespace);
      tools.push(namespace);
    }
    (namespaces.get(group ?? "")?.tools ?? tools).push(tool);
  }
  return [...tools, ...(toolset.builtIn as object[] as Tool[]), ...hostedTools(toolset)];
}

function includeOf({ kinds }: Toolset, reasons: boolean): ResponseIncludable[] {
  const wanted: [ResponseIncludable, boolean][] = [
    ["reasoning.encrypted_content", reasons],
    ["web_search_call.action.sources", kinds.has("search") || kinds.has("fetch")],
    ["web_search_call.results", kinds.has("search") || kinds.has("fetch")],
    ["file_search_call.results", kinds.has("file-search")],
    ["code_interpreter_call.outputs", kinds.has("code")],
  ];
  return wanted.flatMap(([name, isWanted]) => (isWanted ? name : []));
}

function choiceOf({ toolChoice }: Settings, tools: Tool[]): ResponseCreateParams["tool_choice"] {
  if (typeof toolChoice !== "object") return toolChoice;
  const { name } = toolChoice;
  return tools.some((tool) => tool.type === "custom" && tool.name === name)
    ? { type: "custom", name }
    : { type: "function", name };
}

function body(items: ResponseInputItem[], frame: RequestFrame): ResponseCreateParams {
  const { target, settings } = frame;
  const { model } = target;
  const profile = profileOf(target);
  const toolset = toolsetOf(frame, hostedKinds(target));
  const tools = toolsOf(toolset, profile);
  const [format, { instructions }] = formatFor(frame, tools.length > 0);
  const reasons = !neverReasons(target);
  const effort = openAiEffort(frame, settings.reasoning);
  const maxTokens = outputTokens(frame, settings.maxTokens);
  const isDevelopers = ({ kind }: RequestFrame["instructions"][number]): boolean =>
    kind === "developer" && isOpenAiLike(profile);
  const opening = instructions
    .filter(isDevelopers)
    .map(({ text }) => ({ type: "message", role: "developer", content: text }) as const);
  if (settings.stop) frame.warn("The Responses API has no stop sequences, so they were left out.");
  return {
    model,
    instructions: instructionText({ instructions: instructions.filter((instruction) => !isDevelopers(instruction)) }),
    input: opening.length > 0 ? [...opening, ...items] : items,
    ...(tools.length > 0 && {
      tools,
      tool_choice: choiceOf(settings, tools),
      parallel_tool_calls: settings.parallelCalls,
    }),
    reasoning: reasons ? defined({ effort, summary: "auto" as const }) : undefined,
    include: nonEmpty(includeOf(toolset, reasons)),
    max_output_tokens: maxTokens && Math.max(maxTokens, MIN_OUTPUT_TOKENS),
    ...samplingOf(frame, refusesSampling(target, effort)),
    text: format && { format: format.type === "json_schema" ? { ...format, strict: format.strict ?? false } : format },
    store: settings.store ?? false,
    ...(settings.stream && { stream: true }),
  };
}

export function emptyTurns(target: Target): ApiTurns {
  const profile = profileOf(target);
  return apiTurnsOf<ResponseInputItem>({
    addTurn: (items, turn, conversation) => addTurn(items, turn, conversation, profile),
    refusesLast: () => false,
    body,
  });
}
