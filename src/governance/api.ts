import { asObject, asString } from "../log/json.ts";
import type { Event } from "../log/types.ts";
import type { Methods, OperationName } from "./contract/operations.ts";
import { OPERATION_NAMES } from "./contract/routes.ts";
import { invalid, needsAuthentication } from "./errors.ts";
import { hasOnlyFiniteNumbers, NOT_FINITE } from "./model/json-values.ts";
import { turnStream } from "./turn/stream.ts";
import type { TurnOptions, TurnResult, TurnStream } from "./turn/types.ts";

export interface StreamOptions {
  session: string;
  /** The version to start after. */
  after?: number;
  signal?: AbortSignal;
}

/**
 * Governed sessions as one caller sees them, the same in the embedded library and over HTTP. Each method takes
 * and returns plain JSON, and fails with a `CarryonError`. The server's /openapi.json describes them.
 */
export interface GovernedApi extends Methods {
  /** The same caller acting for one authenticated user, on that user's channel. */
  forUser(authentication: string | { id: string }): GovernedApi;
  /** The journal's events as they are written, until the session closes or `signal` aborts. */
  streamEvents(options: StreamOptions): AsyncIterable<Event>;
  /** Runs a model and its tools, in this process, until it answers or a call needs a person's consent. */
  turn<Output = unknown>(options: TurnOptions<Output>): Promise<TurnResult<Output>>;
  /** As `turn`, a piece at a time. */
  streamTurn<Output = unknown>(options: TurnOptions<Output>): TurnStream<Output>;
}

export interface Transport {
  call(name: OperationName, input: unknown, authentication?: string): Promise<unknown>;
  stream(options: StreamOptions, authentication?: string): AsyncIterable<Event>;
}

/** An id that is missing must fail, not fall back to the credential's whole reach. */
function authenticationIdOf(user: unknown): string {
  const id = asString(user) ?? asString(asObject(user).id);
  if (id) return id;
  throw needsAuthentication("forUser was given no authentication. Await `attestUser` or `verifyToken`, and give that.");
}

/** JSON turns NaN and Infinity into null, so only the caller's side can refuse them. */
function requireFinite(input: unknown): void {
  const field = ["changes", "facts", "input"].find((each) => !hasOnlyFiniteNumbers(asObject(input)[each]));
  if (field) throw invalid(`${field}: ${NOT_FINITE}.`);
}

/** Loaded on demand. The console's bundle leaves it out. */
const loadTurn = (): Promise<typeof import("./turn/run.ts")> => import("./turn/run.ts");

export function apiOver(transport: Transport, authentication?: string): GovernedApi {
  const entries = OPERATION_NAMES.map((name) => [
    name,
    async (input: unknown = {}) => {
      requireFinite(input);
      return transport.call(name, input, authentication);
    },
  ]);
  const methods = Object.fromEntries(entries) as Methods;
  return {
    ...methods,
    turn: async (options) => (await loadTurn()).runTurn(methods, options),
    streamTurn: (options) => turnStream(async (reader) => (await loadTurn()).runTurn(methods, options, reader)),
    forUser: (user) => apiOver(transport, authenticationIdOf(user)),
    streamEvents: (options) => transport.stream(options, authentication),
  };
}
