import { type HistoryEntry, pointerTo } from "../context/history.ts";
import { selectContext } from "../context/select.ts";
import type { Api, ApiName } from "../formats/providers/common/api.ts";
import { apis } from "../formats/providers/registry.ts";
import { renderRequest } from "../formats/providers/render.ts";
import { messageOf } from "../log/errors.ts";
import { stringsIn } from "../log/json.ts";
import { contentPartsOf } from "../log/parts.ts";
import { oneLine, textPart } from "../log/text.ts";
import type { Artifacts, EventBody, Part } from "../log/types.ts";
import type { LineOfWork } from "../move/line-of-work.ts";
import { type Finding, findingsOf } from "./findings.ts";
import { sampleOf } from "./sample.ts";

/** What became of the session when it was written as a request for one API, and read back. */
export interface Replay {
  api: ApiName;
  rendered: boolean;
  /** How many readable events of the live context did not arrive whole. */
  lost: number;
}

// Nothing is sent. A made-up endpoint and model ensure that no seal counts as the target's own.
const STRANGER = { model: "another-model", baseUrl: "https://another-provider.invalid", account: "another-account" };
/** Each loss costs a scan of the whole request, so only this many are looked for. */
const MAX_LOSSES = 50;
/** Results of parallel calls change places, but not by more than this many characters. */
const REORDERING = 200_000;

interface Loss {
  entry: HistoryEntry;
  what: string;
}

const piecesOf = (event: EventBody): Part[] =>
  event.type === "compaction" ? [textPart(event.summary ?? "")] : contentPartsOf(event);

function textsOf(part: Part): string[] {
  if (part.type === "text" || part.type === "reasoning") return [part.text];
  return part.type === "tool-call" ? stringsIn(part.input) : [];
}

/** Content that a move leaves out on purpose does not count as lost. */
function travels({ event }: HistoryEntry): boolean {
  if (event.type === "message") return event.injected === undefined || event.injected === "context";
  return !(event.type === "tool-result" && event.cleared);
}

function lossesIn(context: HistoryEntry[], arrived: EventBody[], held: Artifacts): Loss[] {
  const texts = arrived.flatMap(piecesOf).flatMap(textsOf);
  const whole = new Set(texts);
  const all = texts.join("\n");
  let cursor = 0;
  const has = (text: string): boolean => {
    // Nearly every text arrives as it was. Only one that was labelled or joined to another needs a search.
    if (whole.has(text)) return true;
    const wanted = text.trim().toWellFormed();
    const near = all.indexOf(wanted, cursor - REORDERING);
    cursor = Math.max(cursor, near);
    return near !== -1 || all.includes(wanted);
  };
  const losses: Loss[] = [];
  for (const entry of context) {
    if (losses.length === MAX_LOSSES) break;
    const parts = piecesOf(entry.event);
    const file = parts.find(
      (part) =>
        part.type === "artifact" &&
        held.has(part.sha256 ?? "") &&
        // In the place of a file that cannot go, a request has a line that points to its event.
        all.includes(`. See: carryon show ${entry.session} --event ${entry.event.id} ]`),
    );
    if (file?.type === "artifact") losses.push({ entry, what: `A file of type ${file.mediaType}` });
    else if (!parts.flatMap(textsOf).every(has)) losses.push({ entry, what: "Readable text" });
  }
  return losses;
}

/** Writes a history as a request, reads it back, and looks for every readable piece of its live context. */
async function lossesAt(api: Api, branch: HistoryEntry[], artifacts: Artifacts): Promise<Loss[]> {
  const { body } = await renderRequest({ branch, rest: [] }, { target: { api: api.name, ...STRANGER }, artifacts });
  const { events } = api.readRequest(JSON.parse(JSON.stringify(body)), { issuer: {} });
  return lossesIn(liveContext(branch).filter(travels), events, artifacts);
}

const liveContext = (branch: HistoryEntry[]): HistoryEntry[] =>
  selectContext(branch, "live").context.map(({ entry }) => entry);

/** Replays the live context to each API. Steps of one form are replayed once, unless that one loses something. */
export async function replay({ branch, artifacts }: LineOfWork): Promise<{ replays: Replay[]; findings: Finding[] }> {
  const live = liveContext(branch);
  const context = live.filter(travels);
  const { chosen, examples } = sampleOf(live);
  const sample = branch.filter((entry) => chosen.has(entry) || entry.event.type === "compaction");
  const last = context.at(-1);
  const replays: Replay[] = [];
  const findings: Finding[] = [];
  const lostTo = new Map<HistoryEntry, { what: string; names: string[] }>();
  if (!last) return { replays, findings };
  for (const api of apis) {
    try {
      const sampled = await lossesAt(api, sample, artifacts);
      const losses = sampled.some(({ entry }) => examples.has(entry))
        ? await lossesAt(api, branch, artifacts)
        : sampled;
      for (const { entry, what } of losses)
        lostTo.set(entry, { what, names: [...(lostTo.get(entry)?.names ?? []), api.name] });
      replays.push({ api: api.name, rendered: true, lost: losses.length });
    } catch (error) {
      replays.push({ api: api.name, rendered: false, lost: context.length });
      const { session, event } = pointerTo(last);
      const message = `No request for ${api.name} could be made: ${oneLine(messageOf(error), 200)}`;
      const remedy = `Run \`carryon export ${session} --format ${api.name}\` to see the error whole.`;
      findings.push(
        ...findingsOf(session, { kind: "lost-in-replay", event, grades: { replay: "fail" }, message, remedy }),
      );
    }
  }
  for (const [{ session, event }, { what, names }] of lostTo) {
    const isEverywhere = names.length === apis.length;
    findings.push(
      ...findingsOf(session, {
        kind: "lost-in-replay",
        event: event.id,
        grades: { replay: isEverywhere ? "fail" : "partial" },
        message: `${what} does not reach ${isEverywhere ? "any API" : names.join(", ")}.`,
        remedy: `The original stays in the log. ${isEverywhere ? "Give it to the next model yourself." : "Go on with one of the other APIs."}`,
      }),
    );
  }
  return { replays, findings };
}
