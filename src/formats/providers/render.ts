import type { TargetRules } from "../../context/conversation.ts";
import type { History } from "../../context/history.ts";
import { Ledger } from "../../context/ledger.ts";
import { prepare } from "../../context/prepare.ts";
import { isObject, type JsonObject, mapStrings } from "../../log/json.ts";
import type { Artifacts, Issuer, LedgerLine } from "../../log/types.ts";
import type { Api, ApiName, ApiTurns, RequestFrame, Settings, Target } from "./common/api.ts";
import { mergedLines, type RenderCache } from "./common/cache.ts";
import { type InstructionOptions, splitInstructions } from "./common/instructions.ts";
import { hostedIn } from "./common/tools.ts";
import { defined, wireIn } from "./common/wires.ts";
import { apiNamed } from "./registry.ts";

export interface RenderOptions extends InstructionOptions {
  target: Target;
  artifacts: Artifacts;
  settings?: Settings;
  /** In tokens, for the turns. Without one nothing is cut to fit. */
  budget?: number;
  /** Replaces the secrets in a text. */
  redact?: (text: string) => string;
  /** Leaves the target's own seals behind too, for this reason: the retry after `sealed-rejected`. */
  withoutSeals?: string;
  /** One for each live session. It knows events by identity, so keep them and never change them. */
  cache?: RenderCache;
}

export interface RenderedRequest {
  /** May share objects with the history and the cache: copy before changing anything inside it. */
  body: JsonObject;
  ledger: LedgerLine[];
  /** What the request makes the provider keep, and what was asked for that the target cannot do, in sentences. */
  warnings: string[];
}

/** A provider's own items go back as they are, so none can be sent where seals are refused or secrets replaced. */
function rulesFor(api: Api, { target, withoutSeals, redact }: RenderOptions): TargetRules {
  const rules = api.rules(target);
  if (!withoutSeals && !redact) return rules;
  const plain = {
    replayHosted: undefined,
    replayAgentMessage: undefined,
    keepsCitations: undefined,
    linkTo: undefined,
  };
  return { ...rules, ...plain, sealedCompaction: false };
}

async function renderTurns(
  api: Api,
  history: History,
  options: RenderOptions,
): Promise<{ apiTurns: ApiTurns; ledger: LedgerLine[] }> {
  const { target, artifacts, budget, redact, withoutSeals, cache } = options;
  const preparing = {
    rules: rulesFor(api, options),
    artifacts,
    budget,
    withoutSeals,
    redact: redact && (() => redact),
  };
  const empty = api.emptyTurns(target);
  // A secret that is found late is replaced in earlier turns too.
  if (cache && !redact) {
    const key = JSON.stringify([target, withoutSeals, budget === undefined]);
    const whole = await cache.render(history, key, empty, preparing);
    if (whole) return whole;
  }
  const { conversation, ledger } = await prepare(history, preparing);
  return { apiTurns: empty.with(conversation), ledger };
}

function retentionWarnings(api: Api, { target, tools, settings }: RequestFrame, stores: boolean): string[] {
  const asked = [...(settings.hosted ?? []), ...tools.flatMap((tool) => hostedIn(tool) ?? [])];
  const runs = (kind: "code" | "file-search"): boolean =>
    asked.some((tool) => tool.kind === kind) && api.hostedKinds(target).includes(kind);
  const warnings = {
    "The provider will keep a copy of this request and its reply.": stores,
    "Hosted code runs in a container, which the provider keeps for a while.":
      runs("code") && !api.name.startsWith("gemini"),
    "File search reads files that the provider keeps until they are deleted.": runs("file-search"),
  };
  return Object.entries(warnings).flatMap(([warning, applies]) => (applies ? warning : []));
}

/** The request that continues a history on the target, and the fate of everything in that history. */
export async function renderRequest(history: History, options: RenderOptions): Promise<RenderedRequest> {
  const { target, settings = {} } = options;
  const api = apiNamed(target.api);
  const openingLedger = new Ledger();
  const { turns, ...given } = splitInstructions(history.branch, options, openingLedger);
  const opening = options.redact ? mapStrings(given, options.redact) : given;
  const { apiTurns, ledger } = await renderTurns(api, { branch: turns, rest: history.rest }, options);

  const warnings: string[] = [];
  const frame: RequestFrame = { ...opening, target, settings, warn: (sentence) => warnings.push(sentence) };
  const body = apiTurns.body(frame);
  const openingLines = openingLedger
    .lines()
    .map(
      (line): LedgerLine =>
        opening !== given && line.fate === "carried"
          ? { ...line, fate: "shortened", reason: "secrets were replaced" }
          : line,
    );
  return {
    body,
    ledger: mergedLines(openingLines, ledger),
    warnings: [...warnings, ...retentionWarnings(api, frame, body.store === true)],
  };
}

/** The model and server that last answered on this API: the one target that can open what the history has sealed. */
export function lastTarget({ branch }: History, api: ApiName): Target | undefined {
  let model: string | undefined;
  for (const { event, format } of branch.toReversed()) {
    const parts = event.type === "compaction" ? [event.sealed] : "parts" in event ? event.parts : [];
    const sealed = parts.flatMap((part) => (part?.type === "sealed" ? part.issuer : []));
    const noted = "wire" in event ? wireIn(api, event).issuer : undefined;
    const issuer: Issuer | undefined =
      sealed.find(({ provider }) => provider === api) ?? (isObject(noted) ? noted : undefined);
    if (issuer?.model) return defined({ api, model: issuer.model, baseUrl: issuer.endpoint });
    if (format === api && event.type === "message") model ??= event.model;
  }
  return model === undefined ? undefined : { api, model };
}
