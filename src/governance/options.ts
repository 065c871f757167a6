// How the embedded library is opened, and what that gives. All of these types are public.
import type { S3Options } from "../store/bucket.ts";
import type { GovernedApi } from "./api.ts";
import type { Host } from "./host.ts";
import type { Permission, Scope } from "./model/identity.ts";
import type { PolicyInput } from "./policy.ts";

export interface GovernanceOptions {
  /** A SQLite file, `:memory:`, or a `postgres://` URL. */
  database: string;
  /** For PostgreSQL: where artifacts go. Without it they stay in the database. */
  s3?: S3Options;
  /** For PostgreSQL: the most connections that this process opens. */
  connections?: number;
  policy?: PolicyInput;
  /** In place of the policy's webhooks. */
  host?: Host;
  /** The clock, for tests. */
  now?: () => Date;
  /** Milliseconds between sweeps, by default 1,000. With `false`, call `sweep` yourself. */
  sweepEvery?: number | false;
  /** Hears of failures that no caller is told of, such as a delivery that will be tried again. */
  onError?: (error: unknown, during: string) => void;
}

export interface Principal {
  /** By default `default`. */
  tenant?: string;
  /** Recorded as the author of what it does. By default `application`. */
  actor?: string;
  /** By default all. */
  permissions?: Permission[];
  scope?: Scope;
}

export interface Governance extends AsyncDisposable {
  /** For code in this process, which is trusted to say who it is. By default it may do everything in its tenant. */
  as(principal?: Principal): GovernedApi;
  /** For an API key or a JWT, checked at every call as the server would. */
  withCredential(credential: string): GovernedApi;
  /** Delivers what closing left in the outbox, records expiry and applies retention. */
  sweep(): Promise<void>;
  close(): Promise<void>;
}
