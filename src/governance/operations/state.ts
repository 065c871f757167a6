import type { NewEvent } from "../contract/events.ts";
import { requireOwnFiles } from "../engine/attachments.ts";
import { type Handlers, may } from "../engine/call.ts";
import type { Change } from "../engine/change.ts";
import { asDuplicate, changeOnce, changeSession } from "../engine/commit.ts";
import { correctNote, noteFrom, noteIn, type Proposal, proposeNote, writeNote } from "../engine/notes.ts";
import { visibilityFor, eventAt } from "../engine/views.ts";
import { forbidden, inStatus, invalid, notFound, refusal, wrongState } from "../errors.ts";
import { anyMatches, channelAt } from "../model/isolation.ts";
import type { Conflict } from "../model/task.ts";
import { versionConflict } from "../../store/errors.ts";

export function requireSource({ record }: Pick<Change, "record">, source: string | undefined): void {
  if (source === undefined || source === "user" || anyMatches(record.authorised.sources, source)) return;
  throw refusal("source_not_authorised", "The source is not among the session's.", 'Name one of them, or "user".');
}

function checkProposal(change: Change, { kind, key, value, source, inferred }: Proposal): void {
  if (value === null) return;
  if (kind === "fact" && !source && !inferred) throw invalid("A fact needs a source, or `inferred: true`.");
  requireSource(change, source);
  if (kind === "object" && key && !anyMatches(change.record.authorised.objects, key)) {
    throw refusal("object_not_authorised", "The object is not among the session's.", "Check that this is its case.");
  }
}

function shown({ call, record }: Change, conflict: Conflict): Conflict {
  const canShow = visibilityFor(call, record);
  const visible = (note: Conflict["current"]): Conflict["current"] =>
    note && canShow(note.kind, note.channel) ? note : undefined;
  return { ...conflict, current: visible(conflict.current), proposed: visible(conflict.proposed) };
}

async function takeProposed(change: Change, { proposed, heldAt }: Conflict): Promise<void> {
  if (proposed) {
    const isPerson = may(change.call, "operate");
    if (!isPerson && noteIn(change.record, proposed.kind, proposed.key)?.corrected) {
      throw forbidden("Only a person can replace a person's correction.", "Use a credential with `operate`.");
    }
    const note = { ...proposed, corrected: isPerson, by: isPerson ? change.actor : proposed.by, at: change.now };
    writeNote(change, note, { reason: "reconciled", isAuthoritative: isPerson });
    return;
  }
  const held = await eventAt(change.call, change.record.id, heldAt ?? 0);
  if (held?.type !== "state")
    throw wrongState("The events that were kept aside have been erased.", "Keep the current.");
  await requireOwnFiles(change, held.value as NewEvent[]);
  const { channel } = change.record;
  change.moveTo(channelAt(change.record, held.seq) || channel);
  for (const event of held.value as NewEvent[]) change.addOwn(event);
  change.moveTo(channel);
}

const SIGNALS = {
  "repeated-question": "repeatedQuestions",
  rework: "rework",
  abandonment: "abandonments",
  "mixed-up-case": "mixedUpCases",
  "manual-rebuild": "manualRebuilds",
  "isolation-incident": "isolationIncidents",
} as const;

export const stateHandlers: Handlers<"updateState" | "correctState" | "writeSummary" | "reconcile" | "report"> = {
  updateState(call, { session, expectedVersion, changes, idempotencyKey: key }) {
    const operation = `updateState/${call.caller.authentication?.channel}`;
    return changeOnce(call, session, { operation, key, request: changes, repeat: asDuplicate }, (change) => {
      change.requireLive();
      const { version } = change.record;
      if (expectedVersion > version) throw versionConflict(session, expectedVersion, version);
      const notes = changes.map((proposal) => noteFrom(change, proposal));
      if (new Set(notes.map((note) => `${note.kind}/${note.key}`)).size < notes.length) {
        throw invalid("changes: an item appears twice.");
      }
      for (const note of notes) checkProposal(change, note);
      const conflicts = notes.flatMap((note) => proposeNote(change, note, expectedVersion) ?? []);
      return {
        version: change.record.version,
        conflicts: conflicts.map((conflict) => shown(change, conflict)),
        duplicate: false,
      };
    });
  },

  correctState: (call, { session, changes, reason, expectedVersion, idempotencyKey: key }) =>
    changeOnce(call, session, { operation: "correctState", key, request: changes, repeat: asDuplicate }, (change) => {
      const who = call.caller.authentication;
      if (who ? !who.verified : !may(call, "operate")) {
        throw forbidden("A correction comes from a verified user or an operator.", "Use updateState instead.");
      }
      if (who || change.record.status === "closed") change.requireLive();
      change.requireVersion(expectedVersion);
      for (const proposal of changes) correctNote(change, proposal, who?.user ?? change.actor, reason);
      return { version: change.record.version, conflicts: [], duplicate: false };
    }),

  writeSummary: (call, { session, ...fields }) =>
    changeSession(call, session, (change) => {
      change.requireLive();
      const { summary: earlier, agentVersion, procedure, channels, version, notes } = change.record;
      if (fields.through > version) throw versionConflict(session, fields.through, version);
      if (fields.origin === "person" && !may(call, "operate")) {
        throw forbidden("Only an operator's summary can be marked as a person's.", 'Use the origin "model".');
      }
      if (earlier && !earlier.stale && fields.through < earlier.through) {
        throw versionConflict(session, fields.through, earlier.through);
      }
      if (fields.origin === "person") change.count("manualRebuilds");
      const missed = notes.find((note) => note.corrected && note.version > fields.through);
      const stale = missed && `"${missed.key}" was corrected after what it covers`;
      const revision = (earlier?.revision ?? 0) + 1;
      const summary = {
        ...fields,
        revision,
        agentVersion,
        procedure,
        stale,
        channels,
        by: change.actor,
        at: change.now,
      };
      change.set("summary", summary);
      return summary;
    }),

  reconcile: (call, { session, conflict: id, keep, expectedVersion }) =>
    changeSession(call, session, async (change) => {
      if (!may(call, "operate")) change.requireLive();
      if (change.record.status === "closed") throw inStatus("closed");
      const conflict = change.record.conflicts.find((each) => each.id === id);
      if (!conflict) throw notFound("conflict");
      if (conflict.status !== "open") throw wrongState(`The conflict is already settled: ${conflict.status}.`);
      change.requireVersion(expectedVersion);
      if (keep === "proposed") await takeProposed(change, conflict);
      const status = keep === "current" ? "kept-current" : "took-proposed";
      return shown(change, change.put("conflict", { ...conflict, status, settledBy: change.actor }));
    }),

  // Bills and verdicts come in after the end, so a closed session takes them too, as counts without an event.
  report: (call, { session, idempotencyKey: key, ...report }) =>
    changeOnce(call, session, { operation: "report", key, request: report }, async (change) => {
      const { signal, cost, context } = report;
      if (signal) change.count(SIGNALS[signal]);
      if (cost) change.count("costOfCompleted", cost);
      if (context) {
        const built = await eventAt(call, session, context.id);
        if (built?.type !== "state" || built.key !== "context") throw notFound("context");
        const { items } = built.value as { items: string[] };
        change.count("contextUnused", items.filter((item) => !context.used.includes(item)).length);
      }
      if (change.record.status !== "closed") change.remark("report", report);
      return { version: change.record.version };
    }),
};
