import { parseModelName, undated } from "./names.ts";
import { TABLE } from "./table.generated.js";

/** From least to most. `off` means that the model can be told not to reason. */
export const REASONING_LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"] as const;
export type ReasoningLevel = (typeof REASONING_LEVELS)[number];

/** US dollars for a million tokens. A model with no price for its cache charges `input` there. */
export interface Rates {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
  /** For Anthropic's cache that lasts an hour. */
  cacheWrite1h?: number;
}

export interface Prices extends Rates {
  /** Ascending. A request with more input tokens than `above` pays that tier's rates for all of its tokens. */
  tiers?: (Rates & { above: number })[];
}

/** A field is absent where no source knows it. */
export interface ModelFacts {
  window?: number;
  maxOutput?: number;
  /**
   * How the maker's own API asks for reasoning: not at all, by a number of tokens (older Claude, Gemini 2.5), by
   * Anthropic's adaptive thinking with an effort, or by a named level (OpenAI's effort, Gemini's thinking level).
   */
  thinking?: "none" | "budget" | "adaptive" | "level";
  /** The levels that it accepts, from least to most. */
  levels?: ReasoningLevel[];
  /** Set for a model that is known to refuse `temperature`. */
  refusesTemperature?: true;
  prices?: Prices;
}

// The table stays one string and only the line that is asked for is parsed, so it adds no work to a command's start.
function factsAt(line: number): ModelFacts {
  return JSON.parse(TABLE.slice(TABLE.indexOf("\t", line) + 1, TABLE.indexOf("\n", line + 1))) as ModelFacts;
}

/** A session's cost asks for the same few models once a reply, and each search reads the whole table. */
const lines = new Map<string, number>();
const MAX_REMEMBERED = 100;

function row(key: string): ModelFacts | undefined {
  const line = lines.get(key) ?? TABLE.indexOf(`\n${key}\t`);
  if (lines.size === MAX_REMEMBERED) lines.clear();
  lines.set(key, line);
  return line < 0 ? undefined : factsAt(line);
}

/** What is known of a model, under any service's name for it. It never guesses from a similar name. */
export function modelFacts(model: string): ModelFacts | undefined {
  const { key, tag } = parseModelName(model);
  if (tag === undefined) return row(key) ?? row(undated(key));
  // A tag marks a local model or another tariff, so the list price does not hold.
  const facts = row(`${key}-${tag}`) ?? row(key) ?? row(undated(key));
  return facts && { ...facts, prices: undefined };
}

/** The models whose names begin most like this one, such as every `claude-opus-` for a new Opus. */
export function closestRelatives(model: string): ModelFacts[] {
  const words = parseModelName(model).key.split("-");
  for (let count = words.length; count > 0; count--) {
    const start = `\n${words.slice(0, count).join("-")}-`;
    const found: ModelFacts[] = [];
    for (let line = TABLE.indexOf(start); line >= 0; line = TABLE.indexOf(start, line + 1)) found.push(factsAt(line));
    if (found.some(({ window }) => window !== undefined)) return found;
  }
  return [];
}
