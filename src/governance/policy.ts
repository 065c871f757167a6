import { z } from "zod";
import { asObject, isObject, type JsonObject } from "../log/json.ts";
import { faultsOf, refusal } from "./errors.ts";
import { permission } from "./model/identity.ts";
import { noteKind } from "./model/task.ts";
import { dataClass, duration, name, names, tenantName } from "./model/values.ts";

const section = <Shape extends z.ZodRawShape>(shape: Shape) => z.strictObject(shape).prefault({} as never);
const httpUrl = z.url({ protocol: /^https?$/ });

const shown = z.enum([...noteKind.options, "summary", "history", "artifacts", "memories", "record"]);
export type Shown = z.infer<typeof shown>;

const carried = z.enum([...noteKind.options, "summary"]);

const crossing = z.strictObject({
  from: name,
  to: name,
  /** Besides the id, the status and the next action. */
  show: z.array(shown).default([]),
  /** Actions that need a fresh authentication on the new channel. */
  reauthenticate: names.default(["*"]),
});
export type Crossing = z.infer<typeof crossing>;

const retention = z.strictObject({
  /** From expiry to the automatic closing. The others count from closing. */
  expired: duration.default("7d"),
  attachments: duration.default("30d"),
  session: duration.default("90d"),
  evidence: duration.default("365d"),
});
export type Retention = z.infer<typeof retention>;

const rulesSchema = z.strictObject({
  lifetimes: section({
    idle: duration.default("24h"),
    maximum: duration.default("30d"),
    authority: duration.default("1h"),
    authentication: duration.default("12h"),
    freshAuthentication: duration.default("5m"),
    grant: duration.default("30d"),
    lease: duration.default("1h"),
    memory: duration.default("365d"),
    conversation: duration.default("90d"),
    receipt: duration.default("1825d"),
  }),
  retention: z.record(name, retention).default({}),
  afterExpiry: z.enum(["read", "status", "nothing"]).default("read"),
  /** What a successor takes over from an expired or closed session. */
  carryOver: z.array(carried).default(carried.options),
  crossings: z.array(crossing).prefault([{ from: "*", to: "*" }]),
  /** Tools that need no grant. */
  openTools: names.default([]),
  /** Lets the credential that asked for an approval decide it. */
  selfApproval: z.boolean().default(false),
  attestation: z.boolean().default(true),
  unverifiedDataClass: dataClass.default("internal"),
  conflicts: z.enum(["manual", "first-wins", "last-wins"]).default("manual"),
  limits: section({
    requestBytes: z.number().int().min(1024).max(268_435_456).default(33_554_432),
    requestsPerSecond: z.number().positive().default(1000),
    burst: z.number().int().positive().default(2000),
    streams: z.number().int().positive().default(500),
    storageBytes: z.number().int().positive().default(10_737_418_240),
    /** An export is one answer, held in memory. */
    exportBytes: z.number().int().positive().default(268_435_456),
    /** For each client address. Such a request has no tenant, so only the defaults' value counts. */
    unauthenticatedPerSecond: z.number().positive().default(20),
  }),
  webhook: z.strictObject({ url: httpUrl, secretEnv: name, timeout: duration.default("10s") }).optional(),
});
export type TenantRules = z.infer<typeof rulesSchema>;

const issuerSchema = z
  .strictObject({
    issuer: z.string().min(1),
    audience: z.string().min(1),
    jwksUrl: httpUrl.optional(),
    jwks: z.object({ keys: z.array(z.looseObject({ kty: z.string() })).min(1) }).optional(),
    tenant: tenantName.optional(),
    tenantClaim: name.optional(),
    /** A user's token reaches that user's sessions. A member of staff's reaches the scope that it states. */
    subjects: z.enum(["users", "staff"]).default("users"),
    permissions: z.array(permission).default(["read", "converse"]),
    channel: name.default("web"),
    environment: name.default("production"),
    customerClaim: name.default("customer"),
  })
  .refine(({ jwks, jwksUrl }) => !jwks !== !jwksUrl, "needs either jwksUrl or jwks")
  .refine(({ tenant, tenantClaim }) => !tenant !== !tenantClaim, "needs either tenant or tenantClaim");
export type TokenIssuer = z.infer<typeof issuerSchema>;

const policySchema = z.strictObject({
  defaults: rulesSchema.prefault({}),
  tenants: z.record(tenantName, rulesSchema).default({}),
  issuers: z.array(issuerSchema).default([]),
});
export type Policy = z.infer<typeof policySchema>;
export type PolicyInput = z.input<typeof policySchema>;

/** A tenant's sections amend those of the defaults field by field. Lists replace. */
function amend(defaults: JsonObject, own: unknown): unknown {
  if (!isObject(own)) return own;
  const sections = Object.entries(own).map(([key, value]) => [
    key,
    isObject(value) ? { ...asObject(defaults[key]), ...value } : value,
  ]);
  return { ...defaults, ...Object.fromEntries(sections) };
}

function checked(input: unknown, where: string): Policy {
  const parsed = policySchema.safeParse(input);
  if (parsed.success) return parsed.data;
  const message = `${where} cannot be used: ${faultsOf(parsed.error)}.`;
  throw refusal("bad_policy", message, "Correct it. The fields are listed in docs/governance.md.");
}

export function parsePolicy(input: unknown = {}, where = "The policy"): Policy {
  if (!isObject(input) || !isObject(input.tenants)) return checked(input, where);
  const tenants = Object.entries(input.tenants).map(([tenant, own]) => [tenant, amend(asObject(input.defaults), own)]);
  return checked({ ...input, tenants: Object.fromEntries(tenants) as unknown }, where);
}

const own = <Value>(table: Record<string, Value>, key: string): Value | undefined =>
  Object.hasOwn(table, key) ? table[key] : undefined;

export const rulesFor = (policy: Policy, tenant: string): TenantRules => own(policy.tenants, tenant) ?? policy.defaults;

const DEFAULT_RETENTION = retention.parse({});

export const hasRetention = (rules: TenantRules, policy: string): boolean =>
  policy === "default" || !!own(rules.retention, policy);

export const retentionOf = (rules: TenantRules, policy: string): Retention =>
  own(rules.retention, policy) ?? own(rules.retention, "default") ?? DEFAULT_RETENTION;
