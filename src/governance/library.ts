import { z } from "zod";
import {
  atLeast,
  type Checks,
  check,
  checkOptions,
  FUNCTION,
  OBJECT,
  required,
  TEXT,
} from "../client/option-checks.ts";
import { messageOf } from "../log/errors.ts";
import { isObject } from "../log/json.ts";
import { apiOver, type GovernedApi } from "./api.ts";
import { openDatabase } from "./database.ts";
import { Engine, requireShallow } from "./engine.ts";
import { invalid, parseRequest, refusal } from "./errors.ts";
import { type Caller, permission, scopeSchema } from "./model/identity.ts";
import { name, tenantName } from "./model/values.ts";
import type { Governance, GovernanceOptions } from "./options.ts";
import { parsePolicy } from "./policy.ts";

const OPTIONS: Checks<GovernanceOptions> = {
  database: required(TEXT),
  s3: OBJECT,
  connections: atLeast(1),
  policy: OBJECT,
  host: check("an object of functions: checkSources, sendCode and deliver", isObject),
  now: FUNCTION,
  sweepEvery: check("milliseconds, or false", (value) => value === false || atLeast(1).accepts(value)),
  onError: FUNCTION,
};

const principalSchema = z.strictObject({
  tenant: tenantName.default("default"),
  actor: name.default("application"),
  permissions: z.array(permission).default(permission.options),
  scope: scopeSchema.default({}),
});

/**
 * Values are copied through JSON, as over HTTP, so that the library and the server behave alike and share no objects.
 */
function copied(value: unknown): unknown {
  try {
    return JSON.parse(JSON.stringify(value)) as unknown;
  } catch (error) {
    throw invalid(`The request is not JSON: ${messageOf(error)}.`);
  }
}

function embeddedApi(engine: Engine, callerFor: (user?: string) => Promise<Caller>): GovernedApi {
  return apiOver({
    async call(operation, input, user) {
      requireShallow(input);
      const request = copied(input);
      return copied(await engine.run(await callerFor(user), operation, request));
    },
    async *stream({ signal, ...input }, user) {
      for await (const page of engine.follow(() => callerFor(user), input, signal)) yield* page;
    },
  });
}

export function governanceOn(engine: Engine, sweepEvery: number | false): Governance {
  const stopSweeping = sweepEvery === false ? undefined : engine.sweepEvery(sweepEvery);
  let isClosed = false;
  const close = async (): Promise<void> => {
    // A delivery that is under way may still call the API.
    await stopSweeping?.();
    isClosed = true;
    await engine.close();
  };
  const apiFor = (identify: () => Caller | Promise<Caller>): GovernedApi =>
    embeddedApi(engine, async (user) => {
      if (isClosed) throw refusal("closed", "`governance.close()` has been called.", "Close it after its last use.");
      return engine.forUser(await identify(), user);
    });
  return {
    as(principal = {}) {
      const caller = parseRequest(principalSchema, principal);
      return apiFor(() => caller);
    },
    withCredential: (credential) => apiFor(() => engine.callerOf(credential)),
    sweep: () => engine.sweep(),
    close,
    [Symbol.asyncDispose]: close,
  };
}

export async function openEngine(
  options: Omit<GovernanceOptions, "sweepEvery"> & { env?: NodeJS.ProcessEnv; policyName?: string },
): Promise<Engine> {
  const { host, now = () => new Date(), onError = () => {}, env = process.env } = options;
  const policy = parsePolicy(options.policy, options.policyName);
  const store = await openDatabase(options);
  try {
    return new Engine({ store, policy, host, now, onError, env, fetch });
  } catch (error) {
    await store.close();
    throw error;
  }
}

/** Governed sessions in this process, on SQLite or PostgreSQL. */
export async function openGovernance(options: GovernanceOptions): Promise<Governance> {
  checkOptions("openGovernance", options, OPTIONS);
  return governanceOn(await openEngine(options), options.sweepEvery ?? 1000);
}
