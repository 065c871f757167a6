import { validName } from "../../context/repair.ts";
import type { Reply } from "../../formats/providers/common/api.ts";
import type { ClientCall, ReplyEnd, ReplyWriter } from "../../formats/providers/common/service.ts";
import { isFreeform } from "../../formats/providers/common/tools.ts";
import { SERVICES } from "../../formats/providers/services.ts";
import { randomHex, sha256 } from "../../log/ids.ts";
import { asObject, asString } from "../../log/json.ts";
import type { ToolCallPart } from "../../log/types.ts";
import type { ReplyRequest } from "../reply-request.ts";
import type { RouteHop } from "./routes.ts";

/** Every API takes these back. */
const PORTABLE_ID = /^[\w-]{1,40}$/;

type ClientTool = Pick<ClientCall, "name" | "freeform" | "namespace">;

/** How a reply of another API reaches a client. */
export interface Translation {
  writer: ReplyWriter;
  form: "stream" | "list" | "whole";
  closing(this: void, reply: Reply): ReplyEnd;
}

/** By the name that the other API was given. */
function toolsOf({ request }: ReplyRequest): Map<string, ClientTool> {
  const tools = request.events.flatMap((event) => (event.type === "instructions" ? (event.tools ?? []) : []));
  return new Map(
    tools.toReversed().map((tool) => {
      const namespace = asString(asObject(asObject(tool.wire?.value).namespace).name);
      return [validName(tool.name), { name: tool.name, freeform: isFreeform(tool), namespace }];
    }),
  );
}

function closer(tools: Map<string, ClientTool>, usedIds: Set<string>, nonce: string): Translation["closing"] {
  function callOf({ id, name, input }: ToolCallPart, index: number): ClientCall {
    const tool = tools.get(name) ?? { name };
    // Some servers number their calls from 0 in every reply.
    const isUsable = PORTABLE_ID.test(id) && !usedIds.has(id);
    return {
      ...tool,
      id: isUsable ? id : `call_${sha256(`${nonce}${index}`).slice(0, 24)}`,
      input: tool.freeform ? (asString(asObject(input).input) ?? input) : input,
    };
  }
  return ({ events, stop: ending, continuation, usage = {} }) => {
    // A client of another API cannot send Gemini's token back, so it is told that the reply is not whole.
    const stop = continuation ? "length" : ending;
    const parts = events.flatMap((event) => (event.type === "message" ? event.parts : []));
    // Arguments that the limit cut short would reach the client as a call with none.
    const isWhole = ({ input, freeform }: ToolCallPart): boolean =>
      stop !== "length" || (!freeform && typeof input !== "string");
    const calls = parts.filter((part) => part.type === "tool-call").filter(isWhole);
    const text = parts.map((part) => (part.type === "text" ? part.text : "")).join("");
    return { text, calls: calls.map(callOf), stop, usage };
  };
}

export function translationFor(ask: ReplyRequest, { target }: RouteHop, at: Date): Translation {
  const nonce = randomHex(16);
  const { input: _input, messages: _messages, contents: _contents, ...request } = ask.body;
  const usedIds = ask.request.events.flatMap((event) => (event.type === "tool-result" ? event.callId : []));
  return {
    writer: SERVICES[ask.api].writer({ nonce, model: target.model, at, request }),
    form: ask.wantsStream ? "stream" : ask.wantsList ? "list" : "whole",
    closing: closer(toolsOf(ask), new Set(usedIds), nonce),
  };
}
