import { titleOf } from "../../client/failover.ts";
import { hasReplaced } from "../../client/recipients.ts";
import type { RecordNote } from "../../client/refusals.ts";
import type { Reply } from "../../formats/providers/common/api.ts";
import { withoutKeys } from "../../formats/providers/common/keys.ts";
import { CarryonError, messageOf } from "../../log/errors.ts";
import type { LedgerLine } from "../../log/types.ts";
import { httpError } from "../errors.ts";
import type { RouteHop } from "../forward/routes.ts";
import { markUnjoined } from "../join/unjoined.ts";
import type { Caller, GatewayState } from "../types.ts";
import { type ExpandedRequest, recordRequest } from "./record-request.ts";
import { type RecordingCursor, CommitBuilder } from "./commit-builder.ts";
import type { LogPosition } from "./position.ts";

export interface ExchangeResult {
  reply?: Reply;
  hasFailed: boolean;
  /** Where the reply came from, on a route. */
  via?: { hop: RouteHop; ledger: LedgerLine[] };
  /** Adds what must land together with the reply. */
  also?: (entry: CommitBuilder) => void;
}

/** Whether the log lacks the ledger of this request: it went somewhere else, or is the first there to lose a secret. */
export const needsMoveEvent = (
  place: LogPosition | undefined,
  { hop, ledger }: NonNullable<ExchangeResult["via"]>,
): boolean => hop.label !== place?.hop || (hasReplaced(ledger) && !place?.hasReplaced);

/** One exchange on its way into the log. */
export class Recording {
  readonly #shared: GatewayState;
  readonly #caller: Caller;
  /** The client's and those of the providers on its route. */
  readonly keys: string[];
  /** Whether the client must get an error, and not a reply, if there would be no record. */
  readonly isRequired: boolean;
  #progress: { asked: ExpandedRequest } | { cursor: RecordingCursor };
  #saving: Promise<void> | undefined;
  readonly #notes: RecordNote[] = [];

  constructor(shared: GatewayState, asked: ExpandedRequest, isRequired: boolean) {
    this.#shared = shared;
    this.#caller = asked.caller;
    this.#progress = { asked };
    this.keys = [...asked.caller.keys];
    this.isRequired = isRequired;
  }

  note(text: string, reason: string): void {
    this.#notes.push({ type: "note", kind: "record", text, reason });
  }

  /** Notes it in the log, and tells the user. */
  warn(note: Pick<RecordNote, "text" | "reason" | "rejected">): void {
    this.#notes.push({ type: "note", kind: "record", ...note });
    this.#shared.report({ level: "warning", message: withoutKeys(note.text, this.keys) });
  }

  /** Saves the request ahead of its reply, and lets go of it. */
  saveRequest(): Promise<void> {
    this.#saving ??= this.#save(() => {});
    return this.#saving;
  }

  /** Settles once the exchange is on the disk. Rejects only if a record `isRequired`. */
  async finish({ reply, hasFailed, via, also }: ExchangeResult): Promise<void> {
    // A request that could not be saved before is tried again with its reply.
    if (this.#saving) await this.#saving.catch(() => {});
    this.#saving = Promise.resolve();
    await this.#save((entry) => {
      const { place } = entry.cursor;
      for (const note of this.#notes) entry.addSideEvent(note);
      if (via && needsMoveEvent(place, via)) {
        const { hop, ledger } = via;
        const agent = hop.target.api;
        if (hop.label !== place.hop) entry.note(`The session goes on with ${titleOf(hop)}.`, "switched");
        entry.addSideEvent({
          type: "move",
          direction: "to",
          session: place.session,
          agent,
          ledger,
          leaf: place.leaf ?? undefined,
        });
        place.hop = hop.label;
        place.hasReplaced = hasReplaced(ledger) || undefined;
      }
      entry.reply(reply, hasFailed);
      also?.(entry);
    });
  }

  #open(): CommitBuilder {
    const { records, machine } = this.#shared;
    if ("cursor" in this.#progress)
      return new CommitBuilder(records, this.#caller, this.#progress.cursor, machine.now());
    const entry = recordRequest(records, this.#progress.asked, machine.now());
    if (entry.create) markUnjoined(entry, this.#shared, this.#caller);
    return entry;
  }

  async #save(fill: (entry: CommitBuilder) => void): Promise<void> {
    const { records, metrics, report, run } = this.#shared;
    try {
      const entry = this.#open();
      fill(entry);
      await entry.commit(this.keys);
      this.#progress = { cursor: entry.cursor };
      if (this.#caller.hasToken) run.program?.sessions.add(entry.cursor.place.session);
      const header = entry.create?.header;
      if (header)
        report({ level: "info", session: header.id, message: `Recording session ${header.id} (${header.agent})` });
    } catch (error) {
      const cause = withoutKeys(messageOf(error), this.keys);
      const remedy = error instanceof CarryonError ? error.remedy : "Check the archive with `carryon verify`.";
      records.failure = cause;
      metrics.recordingFailures.inc();
      const effect = this.isRequired ? "Its client got an error." : "Traffic goes on unrecorded.";
      report({ level: "error", message: `A TURN WAS NOT RECORDED. ${cause} ${effect} ${remedy}` });
      if (this.isRequired) throw httpError(503, "recording_failed", `The turn could not be recorded. ${cause}`, remedy);
    }
  }
}
