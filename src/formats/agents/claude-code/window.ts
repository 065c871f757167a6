// The window that Claude Code gives a model, which is not always the model's own. Its `/context` command shows it.
import { join } from "node:path";
import { modelFacts } from "../../../context/models/catalogue.ts";
import type { Machine } from "../../../io/machine.ts";
import { entriesOf, statOf } from "../../../io/read-files.ts";
import { asNumber, asObject, asString, asText, type JsonObject } from "../../../log/json.ts";
import type { ModelSettings } from "../common/agent.ts";
import { newestIn } from "../common/file-ends.ts";
import type { ContextUse } from "../common/hooks.ts";
import { asWindow } from "../common/settings.ts";
import { root } from "./find.ts";
import { projectFolder } from "./layout.ts";

const SMALL = 200_000;
const LARGE = 1_000_000;
/** With the large window, and no setting, it compacts as the context nears this. */
const COMPACTS_AT = 400_000;
const SESSIONS_CONSULTED = 5;

const CLAUDE = /claude|^(default|best|opus|opusplan|sonnet|haiku|fable)$/i;
/** These get the large window only when their name has the mark `[1m]`. */
const LARGE_ON_REQUEST = /(opus|sonnet)-4[-.]6/;

export const isOn = (value: unknown): boolean =>
  value === true || value === 1 || /^(1|true|yes|on)$/i.test(asText(value));

const tokensIn = (value: unknown): number | undefined => asWindow(typeof value === "string" ? Number(value) : value);

export function useIn(record: JsonObject): ContextUse | undefined {
  if (record.subtype === "compact_boundary") return { tokens: 0 };
  if (record.type !== "assistant" || record.isSidechain) return undefined;
  const { usage, model } = asObject(record.message);
  const fields = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"];
  const tokens = fields.reduce((sum, field) => sum + (asNumber(asObject(usage)[field]) ?? 0), 0);
  return tokens > 0 ? { tokens, model: asString(model) } : undefined;
}

/** Whether one of the folder's newest sessions ended with more than the small window holds. */
export function hasHadLargeWindow(machine: Machine, cwd: string): boolean {
  const folder = join(root(machine), "projects", projectFolder(cwd, machine));
  return entriesOf(folder)
    .filter(({ name }) => name.endsWith(".jsonl"))
    .map(({ name }) => ({ path: join(folder, name), time: statOf(join(folder, name))?.mtimeMs ?? 0 }))
    .sort((a, b) => b.time - a.time)
    .slice(0, SESSIONS_CONSULTED)
    .some(({ path }) => (newestIn(path, useIn)?.tokens ?? 0) > SMALL);
}

export interface WindowInputs {
  /** A name or an alias, without its mark. */
  model: string;
  isMarked: boolean;
  settings: JsonObject & { env: JsonObject };
  /** Whether a subscription, if that is what pays, is known to include the large window. */
  isInPlan(): boolean;
}

const paysByUse = ({ env, apiKeyHelper }: WindowInputs["settings"]): boolean =>
  !!(env.ANTHROPIC_API_KEY || env.ANTHROPIC_AUTH_TOKEN || apiKeyHelper) ||
  ["BEDROCK", "VERTEX", "FOUNDRY"].some((cloud) => isOn(env[`CLAUDE_CODE_USE_${cloud}`]));

export function windowFor(question: WindowInputs): Pick<ModelSettings, "window" | "isWindowAssumed" | "compactsAt"> {
  const { model, isMarked, settings } = question;
  const { env } = settings;
  const isDisabled = isOn(env.CLAUDE_CODE_DISABLE_1M_CONTEXT);
  if (!CLAUDE.test(model)) {
    return { window: tokensIn(env.CLAUDE_CODE_MAX_CONTEXT_TOKENS) ?? (isMarked && !isDisabled ? LARGE : undefined) };
  }
  const isLargeByDefault = (modelFacts(model)?.window ?? LARGE) >= LARGE && !LARGE_ON_REQUEST.test(model);
  if (isDisabled || !(isMarked || isLargeByDefault)) return { window: SMALL };
  if (!isMarked && !paysByUse(settings) && !question.isInPlan()) return { window: SMALL, isWindowAssumed: true };
  const chosen = tokensIn(env.CLAUDE_CODE_AUTO_COMPACT_WINDOW) ?? tokensIn(settings.autoCompactWindow);
  const compactsAt = chosen ?? (isLargeByDefault ? COMPACTS_AT : undefined);
  return { window: LARGE, compactsAt: isOn(env.DISABLE_AUTO_COMPACT) ? undefined : compactsAt };
}
