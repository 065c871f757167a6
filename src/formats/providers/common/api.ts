// The contract of a model API. Everything here is pure: no network, clock or files.
import type { Conversation, TargetRules } from "../../../context/conversation.ts";
import type { JsonObject } from "../../../log/json.ts";
import type { Artifacts, EventBody, Issuer, ToolDefinition, Usage } from "../../../log/types.ts";

export type ApiName =
  "openai-responses" | "openai-chat" | "anthropic-messages" | "gemini-generate-content" | "gemini-interactions";

/** A cloud that sells another maker's models, under paths and keys of its own. */
export type Platform = "bedrock" | "vertex";

/** A platform, or a server that speaks one of OpenAI's APIs with quirks of its own. `compatible` is any other such. */
export type ProfileName =
  | Platform
  | "openai"
  | "azure"
  | "mistral"
  | "deepseek"
  | "openrouter"
  | "ollama"
  | "llama.cpp"
  | "vllm"
  | "compatible";

/** Who a request is for. It holds no key, so it may be logged. */
export interface Target {
  api: ApiName;
  model: string;
  /** With or without its `/v1`. The default is the profile's, or else the API's maker's. */
  baseUrl?: string;
  /** The default is guessed from `baseUrl`. */
  profile?: ProfileName;
  /** A fingerprint of the key, from `accountOf`. Sealed state goes back only to the account that it came from. */
  account?: string;
}

/** A tool that the provider runs. Each is requested with the fullest evidence that the API offers. */
export type HostedTool =
  | { kind: "search"; allowedDomains?: string[] }
  /** `stores` are the provider's own vector stores or file-search stores. */
  | { kind: "file-search"; stores: string[] }
  | { kind: "fetch" }
  | { kind: "code" };

export type Effort = "none" | "minimal" | "low" | "medium" | "high" | "max";

/** Where a client of Anthropic's API asked for a prefix to be cached. */
export interface CacheMarker {
  section: "tools" | "system" | "messages";
  /** What tells the marked block from others. Absent for the section's last block, whichever that is. */
  block?: string;
  control: JsonObject;
}

/** What a request asks for besides its content. A writer leaves out what its API has no word for. */
export interface Settings {
  maxTokens?: number;
  temperature?: number;
  topP?: number;
  stop?: string[];
  toolChoice?: "auto" | "none" | "required" | { name: string };
  parallelCalls?: boolean;
  /** JSON output, which follows `schema` if there is one. `strict` holds the model to it, where the API can. */
  responseFormat?: { schema?: JsonObject; name?: string; strict?: boolean };
  /** The history already asks for the format and the tool choice in words, so no writer adds words of its own. */
  statedInHistory?: true;
  reasoning?: Effort;
  /** Asks for prompt caching where an API does none unasked: at the usual places, or at these. */
  cache?: boolean | CacheMarker[];
  hosted?: HostedTool[];
  stream?: boolean;
  /** Whether the provider keeps a copy. Writers default to false; readers give what the API would do. */
  store?: boolean;
  /** Fields in the target API's own words, laid over the finished body. Readers never set it. */
  extra?: JsonObject;
}

/** What a reader cannot learn from a body. */
export interface ReadContext {
  /** Put on every sealed part: `issuerOf(target)`. Where it names no model, the body's model is used. */
  issuer: Issuer;
  /** An ISO time, for evidence and expiries. */
  at?: string;
  /** For a response: whether its request let the provider keep it. Used when the response does not say. */
  stored?: boolean;
}

/** A client's request in neutral terms. */
export interface ApiRequest {
  /** Absent for Gemini's generateContent, whose URL names the model: see `Api.route`. */
  model?: string;
  settings: Settings;
  /**
   * In order: the leading `instructions` (system or developer text, then one of kind `tools`), then the history.
   * A reply that a client sends back reads as the same events that its response gave, less usage, `model` and
   * `remote` events, as far as the client kept it: clients drop item ids, reasoning and search grounding, and a
   * call that came with no id gets another made-up one. Last come `remote` events for the stored objects that the
   * request names. Keys inside the body are left out.
   */
  events: EventBody[];
  artifacts: Artifacts;
  /** `previous_response_id` or `previous_interaction_id`. */
  previousId?: string;
  conversationId?: string;
  /** The features in use that make the provider keep something, in words, such as "background mode". */
  retention: string[];
}

export type FailureKind =
  | "auth"
  | "rate-limit"
  /** Out of credit: waiting does not help. */
  | "quota"
  /** Overloaded or broken on the provider's side. */
  | "overload"
  | "context-overflow"
  | "retired-model"
  /** It no longer takes something that only it can open: a seal, a hosted call, a link to a file. */
  | "sealed-rejected"
  | "invalid-request";

export interface Failure {
  kind: FailureKind;
  /** The provider's words, shortened, with anything shaped like a key taken out. */
  message: string;
  /** The provider's own code or type. */
  code?: string;
  /** The HTTP status, or the one that an error inside a stream names. */
  status?: number;
  /** A wait that the body asks for. Headers are the caller's to read. */
  retryAfterMs?: number;
}

/** `paused`: the model goes on if it is asked again. `cut`: the stream ended before its last event. */
export type Stop = "end" | "tool-calls" | "length" | "refusal" | "paused" | "error" | "cut";

/** A file that a hosted tool made or cited, which can be downloaded while it exists. */
export interface RemoteFile {
  id: string;
  /** For OpenAI: the container that holds it. */
  container?: string;
  name?: string;
}

/** One response, whole or partial. */
export interface Reply {
  id?: string;
  model?: string;
  /**
   * Ready to append, in order: assistant `message`s, with `hosted-tool`, `compaction`, `agent-message` and `native`
   * events between them where they came, then `remote` events. The last message holds `usage`, and `incomplete`
   * if the reply ended early; a failure before any output gives no message. A `compaction` has empty `replaced`
   * and `kept`. A call whose arguments are not JSON has them as a string in `input`, without `freeform`.
   */
  events: EventBody[];
  artifacts: Artifacts;
  files: RemoteFile[];
  stop: Stop;
  usage?: Usage;
  /** With `paused`: the reply goes on only if the same request is sent again with these fields laid over it. */
  continuation?: JsonObject;
  /** Set when `stop` is `error`. */
  failure?: Failure;
}

/** A piece of a reply, as it arrives. Together the pieces hold all of the reply's text and reasoning. */
export type Delta =
  | { type: "text"; text: string }
  | { type: "reasoning"; text: string }
  /** The model is calling a tool. Only the finished reply has the call. */
  | { type: "call" }
  /** The provider has begun to run a tool. */
  | { type: "hosted"; name: string };

/** Reads one response from its events. It never throws on an event, and never changes one. */
export interface StreamReader {
  /** `event` is the JSON of one SSE event, WebSocket message or line. */
  push(event: JsonObject): Delta[];
  /** Whether the reply has ended or failed. Usage may still follow, so read on to the end of the body. */
  readonly ended: boolean;
  /** What has arrived so far. Before `ended`, its `stop` is `cut`. */
  finish(): Reply;
  /** For an API that stores its replies: the same, as the body that a request with no stream would have got. */
  whole?(): JsonObject;
}

/** All of a request but its turns. */
export interface RequestFrame {
  target: Target;
  /** The text that leads the conversation. Later instructions are turns of it. */
  instructions: { kind: "system" | "developer"; text: string }[];
  tools: ToolDefinition[];
  settings: Settings;
  /** Called for anything that was asked for and had to be left out. */
  warn: (sentence: string) => void;
}

/** Turns in an API's wire format. A longer history has a shorter one as its prefix. */
export interface ApiTurns {
  /** A copy that goes on with these turns. */
  with(conversation: Conversation): ApiTurns;
  /** Where the API refuses a history that ends in a reply, a short user turn closes it. */
  body(frame: RequestFrame): JsonObject;
}

/** What a URL's path says of a request. */
export interface PathInfo {
  model?: string;
  stream?: boolean;
}

export interface Api {
  name: ApiName;
  title: string;
  /** The hosted tools that `target` can run. A writer leaves the others out. */
  hostedKinds(target: Target): readonly HostedTool["kind"][];

  /** Defined when `path`, under any prefix and with no query, is where this API makes a reply. */
  route(path: string): PathInfo | undefined;
  /** Where to POST a body. It never holds a key. */
  url(target: Target, stream: boolean): string;
  /** The key, the version and the content type, and the beta flags that `body` needs. */
  headers(target: Target, key: string | undefined, body?: JsonObject): Record<string, string>;
  /** The finished request as the target's platform takes it. Header names are in lower case. */
  forPlatform?<Request extends { headers: JsonObject; body: JsonObject }>(target: Target, request: Request): Request;

  /** Throws a `CarryonError` with code `invalid_request` when `body` is not a request of this API. */
  readRequest(body: unknown, context: ReadContext): ApiRequest;
  /** For a body that came with HTTP 200, which may still hold an error. For another status, see `readFailure`. */
  readResponse(body: unknown, context: ReadContext): Reply;
  readStream(context: ReadContext): StreamReader;

  rules(target: Target): TargetRules;
  /** The start of a conversation. Most callers want `renderRequest`, which also prepares and accounts. */
  emptyTurns(target: Target): ApiTurns;
}
