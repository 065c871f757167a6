import type { Content, FunctionCallingConfig, GenerationConfig, ThinkingConfig, Tool, ToolConfig } from "@google/genai";
import { asObject } from "../../../log/json.ts";
import type { RequestFrame, HostedTool, Settings, Target, ApiTurns } from "../common/api.ts";
import { GEMINI_HOSTED, geminiFormat, geminiVersion, thinks, warnOfDomains } from "../common/gemini.ts";
import { outputTokens } from "../common/model-limits.ts";
import { platformOf } from "../common/platforms.ts";
import { toolsetOf } from "../common/tools.ts";
import { instructionText, apiTurnsOf } from "../common/api-turns.ts";
import { defined, nonEmpty } from "../common/wires.ts";
import { thinkingAmount } from "./fit.ts";
import { addTurn } from "./write-turns.ts";

/** The SDK has no type for the body, which it builds from these. */
interface Params {
  systemInstruction?: Content;
  contents: Content[];
  tools?: Tool[];
  toolConfig?: ToolConfig;
  generationConfig?: GenerationConfig;
}

/** The SDK's enumerations are values, which a type import cannot name. */
type Mode = NonNullable<FunctionCallingConfig["mode"]>;

const isVertex = (target: Target): boolean => platformOf(target) === "vertex";

/** Vertex has no file-search stores. */
export const hostedKinds = (target: Target): HostedTool["kind"][] =>
  GEMINI_HOSTED.filter((kind) => kind !== "file-search" || !isVertex(target));

function hostedTool(tool: HostedTool): Tool {
  if (tool.kind === "file-search") return { fileSearch: { fileSearchStoreNames: tool.stores } };
  if (tool.kind === "search") return { googleSearch: {} };
  return tool.kind === "fetch" ? { urlContext: {} } : { codeExecution: {} };
}

function callingOf({ toolChoice }: Settings): FunctionCallingConfig | undefined {
  if (typeof toolChoice === "object") return { mode: "ANY" as Mode, allowedFunctionNames: [toolChoice.name] };
  return toolChoice && { mode: (toolChoice === "required" ? "ANY" : toolChoice.toUpperCase()) as Mode };
}

function toolsOf(frame: RequestFrame): Pick<Params, "tools" | "toolConfig"> {
  const { functions, builtIn, hosted } = toolsetOf(frame, hostedKinds(frame.target));
  warnOfDomains(frame, hosted);
  const runByGoogle: Tool[] = [...builtIn, ...hosted.map(hostedTool)];
  if (functions.length === 0) return { tools: nonEmpty(runByGoogle) };
  const functionDeclarations = functions.map(({ name, description, schema, own }) =>
    defined({ name, description, parametersJsonSchema: schema, ...asObject(own.fields) }),
  );
  // Gemini 3 mixes its own tools with functions only when it may show their calls, and then has no mode `AUTO`.
  const mixes = runByGoogle.length > 0 && geminiVersion(frame.target.model) >= 3 && !isVertex(frame.target);
  const functionCallingConfig = mixes && frame.settings.toolChoice === "auto" ? undefined : callingOf(frame.settings);
  const toolConfig = defined({ functionCallingConfig, includeServerSideToolInvocations: mixes || undefined });
  return {
    tools: [{ functionDeclarations }, ...runByGoogle],
    toolConfig: mixes || functionCallingConfig ? toolConfig : undefined,
  };
}

function thinkingOf(frame: RequestFrame): ThinkingConfig | undefined {
  const { reasoning } = frame.settings;
  if (!thinks(frame.target.model)) return undefined;
  const amount = reasoning && thinkingAmount(frame, reasoning);
  return { includeThoughts: amount?.thinkingBudget !== 0, ...amount };
}

function body(contents: Content[], frame: RequestFrame): Params {
  const { maxTokens, temperature, topP, stop } = frame.settings;
  const tools = toolsOf(frame);
  const [format, asking] = geminiFormat(frame, tools.tools !== undefined);
  const text = instructionText(asking);
  return {
    systemInstruction: text ? { parts: [{ text }] } : undefined,
    contents,
    ...tools,
    generationConfig: defined({
      maxOutputTokens: outputTokens(frame, maxTokens),
      temperature,
      topP,
      stopSequences: stop,
      responseMimeType: format && "application/json",
      responseJsonSchema: format?.schema,
      thinkingConfig: thinkingOf(frame),
    }),
  };
}

export function emptyTurns(target: Target): ApiTurns {
  const server = { takesIds: !isVertex(target), takesResultFiles: geminiVersion(target.model) >= 3 };
  return apiTurnsOf<Content>({
    addTurn: (contents, turn, conversation) => addTurn(contents, turn, conversation, server),
    refusesLast: ({ role }) => role === "model",
    body,
  });
}
