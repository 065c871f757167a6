import type { Interactions } from "@google/genai";
import { asObject } from "../../../log/json.ts";
import type { RequestFrame, HostedTool, Settings, ApiTurns } from "../common/api.ts";
import { GEMINI_HOSTED, geminiFormat, thinkingLevel, thinks, warnOfDomains } from "../common/gemini.ts";
import { outputTokens } from "../common/model-limits.ts";
import { toolsetOf } from "../common/tools.ts";
import { instructionText, apiTurnsOf } from "../common/api-turns.ts";
import { defined, nonEmpty } from "../common/wires.ts";
import { addTurn } from "./write-turns.ts";

type Params = Interactions.CreateModelInteractionParamsNonStreaming;

function hostedTool(tool: HostedTool): Interactions.Tool {
  if (tool.kind === "file-search") return { type: "file_search", file_search_store_names: tool.stores };
  if (tool.kind === "search") return { type: "google_search" };
  return tool.kind === "fetch" ? { type: "url_context" } : { type: "code_execution" };
}

function toolsOf(frame: RequestFrame): Interactions.Tool[] {
  const { functions, builtIn, hosted } = toolsetOf(frame, GEMINI_HOSTED);
  warnOfDomains(frame, hosted);
  return [
    ...functions.map(
      ({ name, description, schema, own }): Interactions.Tool =>
        defined({ type: "function", name, description, parameters: schema, ...asObject(own.fields) }),
    ),
    ...(builtIn as Interactions.Tool[]),
    ...hosted.map(hostedTool),
  ];
}

function choiceOf({ toolChoice }: Settings): Interactions.GenerationConfig["tool_choice"] {
  if (typeof toolChoice === "object") return { allowed_tools: { mode: "any", tools: [toolChoice.name] } };
  return toolChoice === "required" ? "any" : toolChoice;
}

function body(input: Interactions.Step[], frame: RequestFrame): Params {
  const { settings } = frame;
  const { model } = frame.target;
  const { reasoning } = settings;
  const tools = nonEmpty(toolsOf(frame));
  const [format, asking] = geminiFormat(frame, tools !== undefined);
  return {
    model,
    system_instruction: instructionText(asking),
    input,
    tools,
    generation_config: defined({
      max_output_tokens: outputTokens(frame, settings.maxTokens),
      temperature: settings.temperature,
      top_p: settings.topP,
      stop_sequences: settings.stop,
      tool_choice: tools && choiceOf(settings),
      ...(thinks(model) && {
        thinking_summaries: "auto",
        thinking_level: thinkingLevel(frame, reasoning),
      }),
    }),
    response_format: format && defined({ type: "text", mime_type: "application/json", schema: format.schema }),
    store: settings.store ?? false,
    ...(settings.stream && { stream: true }),
  };
}

const refusesLast = ({ type }: Interactions.Step): boolean => type !== "user_input" && type !== "function_result";

export const emptyTurns = (): ApiTurns => apiTurnsOf({ addTurn, refusesLast, body });
