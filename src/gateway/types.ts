import type { IncomingHttpHeaders } from "node:http";
import type { Dispatcher } from "undici";
import type { ResponseHeaders } from "../client/http.ts";
import type { Mount } from "../formats/agents/common/gateway.ts";
import type { Machine } from "../io/machine.ts";
import type { GatewayConfig } from "./config.ts";
import type { UpstreamCooldowns } from "./forward/cooldowns.ts";
import type { UploadPacer } from "./http/upload-pacer.ts";
import type { GatewayMetrics } from "./metrics.ts";
import type { GatewayStore } from "./record/records.ts";

/** A message for the user. It never holds a key. */
export interface GatewayReport {
  level: "info" | "warning" | "error";
  /** The session that has just begun. */
  session?: string;
  message: string;
}

/** What every request of one gateway shares. */
export interface GatewayState {
  machine: Machine;
  config: GatewayConfig;
  records: GatewayStore;
  dispatcher: Dispatcher;
  metrics: GatewayMetrics;
  cooldowns: UpstreamCooldowns;
  pacer: UploadPacer;
  /** The one-time warnings that have been given. */
  warned: Set<string>;
  /** Tells this gateway's records from those of others on the same archive. `agent` is the one that it was started for. */
  run: {
    id: string;
    agent?: string;
    /** For `carryon run`. Its `sessions` are those that came with the token, which other users of the machine lack. */
    program?: { folder: string; startedMs: number; sessions: Set<string> };
  };
  report(this: void, report: GatewayReport): void;
}

/** A client's request, apart from its body. */
export interface ClientRequest {
  method: string;
  /** Without the gateway's own prefixes, and without the query. */
  path: string;
  /** With its `?`, or empty. */
  query: string;
  headers: IncomingHttpHeaders;
  caller: Caller;
  /** Where the program that `carryon run` started would have sent it. */
  mount?: Mount;
}

/** Where an answer goes: an HTTP response, or one turn on a WebSocket. */
export interface Sink {
  /** Aborted when the client has gone. */
  readonly signal: AbortSignal;
  readonly hasBegun: boolean;
  begin(status: number, headers: ResponseHeaders): void;
  /** Settles when the client can take more. */
  write(bytes: Uint8Array | string): Promise<void> | undefined;
  end(bytes?: Uint8Array | string): void;
  /** Ends it as a lost connection would, after what was written. */
  cut(): void;
}

export interface Caller {
  /** The client's keys and the gateway's token. Held in memory only, to redact them from the log. */
  keys: string[];
  account?: string;
  /** It sent the gateway's token. */
  hasToken: boolean;
  /** It sent neither the token nor a real key, so it may be any local user. Nothing is stored for it to read back. */
  isAnonymous: boolean;
  /** A hash of the end user that the request's body names. */
  user?: string;
  /**
   * Salts every look-up, so that callers share nothing. It is never stored, so an index entry cannot be used to confirm
   * a guess at erased text.
   */
  secret: string;
  /** From `x-carryon-session`. */
  sessionName?: string;
  /** The session of its own that a coding agent says this request is for. */
  agentSession?: { agent: string; nativeId: string };
}
