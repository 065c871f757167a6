import type { HistoryEntry, History } from "../../../context/history.ts";
import { FATES } from "../../../context/ledger.ts";
import { type EarlierPieces, type PrepareOptions, prepare } from "../../../context/prepare.ts";
import type { CallIds } from "../../../context/repair.ts";
import { tokensOf } from "../../../context/tokens.ts";
import { contentPartsOf, isReply } from "../../../log/parts.ts";
import type { Artifacts, Event, LedgerLine, Part } from "../../../log/types.ts";
import type { ApiTurns } from "./api.ts";

/** Below these, no limit on attachments applies, so a new one changes nothing before it. */
const MAX_FILES = 8;
const MAX_FILE_BYTES = 10_000_000;
/** Each piece of a history has its own layer of call ids. Past this many they are merged. */
const MAX_LAYERS = 16;

/** The start of a history, rendered. It is never changed, so renders may overlap. */
export interface RenderedPrefix {
  entries: HistoryEntry[];
  apiTurns: ApiTurns;
  ledger: LedgerLine[];
  earlier: EarlierPieces & { callIds: LayeredIds };
  /** Counted only under a budget. */
  tokens: number;
  /** The size of each attachment, or undefined for one whose bytes were not at hand. */
  files: [sha256: string, size: number | undefined][];
}

class LayeredIds implements CallIds {
  readonly #own = new Set<string>();
  readonly #layers: Set<string>[];

  constructor(earlier?: LayeredIds) {
    const below = earlier ? earlier.#layers : [];
    this.#layers = [...(below.length > MAX_LAYERS ? [new Set(below.flatMap((ids) => [...ids]))] : below), this.#own];
  }

  get size(): number {
    return this.#layers.reduce((size, ids) => size + ids.size, 0);
  }

  has(id: string): boolean {
    return this.#layers.some((ids) => ids.has(id));
  }

  add(id: string): void {
    this.#own.add(id);
  }
}

const hasContent = (part: Part): boolean => part.type === "tool-call" || (part.type === "text" && /\S/.test(part.text));

const isMessageFrom = (event: Event | undefined, role: "user" | "assistant"): boolean =>
  event?.type === "message" &&
  event.role === role &&
  !event.injected &&
  event.parts.some((part) => hasContent(part) && (role === "assistant" || part.type === "text"));

/** Whether nothing from `next` on can change how the events up to `last` are rendered, late results aside. */
const canSplitBetween = (last: Event | undefined, next: Event): boolean =>
  last?.type === "tool-result"
    ? isMessageFrom(next, "user") || isMessageFrom(next, "assistant")
    : isMessageFrom(last, "assistant") && isMessageFrom(next, "user");

/** The last split point at or after `start` that no result or compaction reaches across, or -1. */
function lastSplitPoint(entries: HistoryEntry[], start: number): number {
  const unpaired = new Set<string>();
  for (let index = entries.length - 1; index >= start; index--) {
    const event = entries[index]?.event;
    if (!event || event.type === "compaction") return -1;
    if (event.type === "tool-result") unpaired.add(event.callId);
    if (isReply(event)) {
      for (const part of event.parts) if (part.type === "tool-call") unpaired.delete(part.id);
    }
    if (unpaired.size === 0 && canSplitBetween(entries[index - 1]?.event, event)) return index;
  }
  return -1;
}

// A revision is a new object each time that the branches are worked out.
const isSame = (a: HistoryEntry, b: HistoryEntry | undefined): boolean =>
  a.session === b?.session &&
  (a.event === b.event ||
    (!!a.event.supersedes &&
      a.event.id === b.event.id &&
      a.event.seq === b.event.seq &&
      a.event.type === b.event.type));

function filesIn(entries: HistoryEntry[], artifacts: Artifacts): RenderedPrefix["files"] {
  const files: RenderedPrefix["files"] = [];
  for (const { event } of entries) {
    for (const part of contentPartsOf(event)) {
      if (part.type === "artifact" && part.sha256) files.push([part.sha256, artifacts.get(part.sha256)?.length]);
    }
  }
  return files;
}

function continues(piece: RenderedPrefix, entries: HistoryEntry[], artifacts: Artifacts): boolean {
  const { length } = piece.entries;
  if (!piece.entries.every((entry, index) => isSame(entry, entries[index]))) return false;
  if (!piece.files.every(([hash, size]) => artifacts.get(hash)?.length === size)) return false;
  // The prefix can be reused if its end is still a split point, given the new entries.
  let split = lastSplitPoint(entries, length);
  while (split > length) split = lastSplitPoint(entries.slice(length - 1, split), 1) + length - 1;
  return split === length;
}

async function extendPrefix(piece: RenderedPrefix, history: History, options: PrepareOptions): Promise<RenderedPrefix> {
  const earlier = { ...piece.earlier, callIds: new LayeredIds(piece.earlier.callIds) };
  const { conversation, ledger } = await prepare(history, { ...options, budget: undefined, earlier });
  return {
    entries: piece.entries.concat(history.branch),
    apiTurns: piece.apiTurns.with(conversation),
    ledger: mergedLines(piece.ledger, ledger),
    earlier,
    tokens: options.budget === undefined ? 0 : piece.tokens + tokensOf(conversation.turns),
    files: [...piece.files, ...filesIn(history.branch, options.artifacts)],
  };
}

/** In an order that does not depend on where a history was split. */
export function mergedLines(...ledgers: LedgerLine[][]): LedgerLine[] {
  const lines = new Map<string, LedgerLine>();
  for (const line of ledgers.flat()) {
    const key = `${FATES.indexOf(line.fate)}\n${line.what}\n${line.reason}`;
    lines.set(key, { ...line, count: line.count + (lines.get(key)?.count ?? 0) });
  }
  return [...lines].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, line]) => line);
}

/** What a live session has rendered, so that the next request costs only its new turns. */
export class RenderCache {
  #settled: { key: string; piece: RenderedPrefix } | undefined;

  /**
   * The whole history as one piece. `key` names all else that the rendering depends on. Undefined where pieces
   * would not add up to the whole: when the history must be fitted, or its attachments limited.
   */
  async render(
    history: History,
    key: string,
    empty: ApiTurns,
    options: PrepareOptions,
  ): Promise<RenderedPrefix | undefined> {
    const { branch, rest } = history;
    const { artifacts, budget = Infinity } = options;
    const cached = this.#settled?.key === key ? this.#settled.piece : undefined;
    const earlier = { hasTurns: false, isAltered: false, callIds: new LayeredIds() };
    const fresh: RenderedPrefix = { entries: [], apiTurns: empty, ledger: [], earlier, tokens: 0, files: [] };
    let piece = cached && continues(cached, branch, artifacts) ? cached : fresh;

    const files = [...piece.files, ...filesIn(branch.slice(piece.entries.length), artifacts)];
    const bytes = files.reduce((total, [, size = 0]) => total + size, 0);
    if (files.length > MAX_FILES || bytes > MAX_FILE_BYTES || piece.tokens > budget) return undefined;

    const split = lastSplitPoint(branch, piece.entries.length);
    if (split > piece.entries.length) {
      piece = await extendPrefix(piece, { branch: branch.slice(piece.entries.length, split), rest: [] }, options);
    }
    this.#settled = piece === fresh ? undefined : { key, piece };
    const whole = await extendPrefix(piece, { branch: branch.slice(piece.entries.length), rest }, options);
    return whole.tokens > budget ? undefined : whole;
  }
}
