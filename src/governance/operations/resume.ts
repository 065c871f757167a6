import { isDeepStrictEqual } from "node:util";
import type { CarryonError } from "../../log/errors.ts";
import { counted } from "../../log/text.ts";
import type { Parsed } from "../contract/operations.ts";
import { authorityOf, followUser, operatorAuthority, ownAuthority, takeAuthority } from "../engine/authority.ts";
import { type CallContext, may } from "../engine/call.ts";
import type { Change } from "../engine/change.ts";
import { changeSession, readSession } from "../engine/commit.ts";
import { noteFrom, noteIn, proposeNote, voidConsent } from "../engine/notes.ts";
import { askSources, type SourceFindings } from "../engine/sources.ts";
import { holdsLease, queueStep } from "../engine/leases.ts";
import { type Visibility, visibilityOn, showsAll, taskOf, viewOf } from "../engine/views.ts";
import { RESTORED, suspendGrants } from "../engine/closing.ts";
import { forbidden, inStatus, needsAuthentication, refusal } from "../errors.ts";
import { isLive, isOpenExecution, isOpenGrant } from "../model/lifecycle.ts";
import type { ResumeStep, Resumption } from "../model/reports.ts";
import type { Execution, SessionRecord } from "../model/session.ts";
import type { Note } from "../model/task.ts";
import { after } from "../model/time.ts";
import { wordsOf } from "../model/words.ts";

type ResumeInput = Parsed<"resume">;
type StepResult = Pick<ResumeStep, "result" | "detail">;

const ok = (detail: string): StepResult => ({ result: "ok", detail });
const attention = (detail: string): StepResult => ({ result: "attention", detail });
const skipped = (detail: string): StepResult => ({ result: "skipped", detail });

function identityFault(
  call: CallContext,
  record: SessionRecord,
  { asOperator }: ResumeInput,
): CarryonError | undefined {
  const who = call.caller.authentication;
  if (asOperator) {
    return may(call, "operate") ? undefined : forbidden("Only an operator can resume as one.", "Use `operate`.");
  }
  if (!who && !record.user) return undefined;
  if (call.now() < (who ? authorityOf(call, who) : record.authority).until) return undefined;
  return needsAuthentication("The user proved who they are too long ago for the agent to act on it.");
}

function statusFault(call: CallContext, { status, heldBy, handoff }: SessionRecord): CarryonError | undefined {
  if (!isLive(status)) return inStatus(status);
  if (handoff && handoff.status !== "resolved") {
    return refusal("session_held", "The session has been handed to a person.", "They must resolve the handoff first.");
  }
  if (!heldBy || may(call, "operate")) return undefined;
  return refusal("session_held", "An operator has paused this session.", "An operator must resume it.");
}

const RESTRICTED = "an unverified address: access is restricted";

function confirmIdentity(change: Change, { asOperator }: ResumeInput): StepResult {
  const who = change.call.caller.authentication;
  if (who) {
    followUser(change);
    takeAuthority(change, who);
    return who.verified ? ok(`verified by ${who.method}`) : attention(RESTRICTED);
  }
  if (asOperator) change.set("authority", operatorAuthority(change));
  else if (!change.record.user) change.set("authority", ownAuthority(change.call, change.now));
  const { authority, user } = change.record;
  if (!authority.asOperator && !user) return ok("the session has no user");
  const answers = authority.asOperator
    ? "an operator answers for it"
    : "the user's earlier authentication is still valid";
  if (authority.verified) return ok(answers);
  return attention(authority.asOperator ? `${answers}, and the user is not verified` : RESTRICTED);
}

function applyFindings(change: Change, findings: SourceFindings, changed: Note[]): StepResult {
  const { record } = change;
  for (const { source, key, value } of findings.facts) {
    const before = noteIn(change.record, "fact", key);
    const isSame = isDeepStrictEqual(before?.value ?? null, value);
    if (isSame && (!before?.inferred || before.corrected)) continue;
    // A source's facts belong to the session's first channel. Refreshing one must not reveal it on another.
    const channel = before?.channel ?? record.channels[0];
    const note = noteFrom(change, { kind: "fact", key, value, source, channel, by: source });
    proposeNote(change, note, findings.version, { isAuthoritative: true, reason: "reported at resume" });
    if (isSame) continue;
    changed.push(note);
    // Also when the new value only opened a conflict. A person's correction outranks the source.
    if (!before?.corrected) voidConsent(change, key, !!before);
  }
  for (const note of change.record.notes.filter(({ kind }) => kind === "fact")) {
    const unverified = findings.unreachable.includes(note.source ?? "");
    if (unverified !== !!note.unverified) change.put("note", { ...note, unverified: unverified || undefined });
  }
  const checks = findings.asked.map((source) => {
    const hasChanged = changed.some((note) => note.source === source);
    const status = findings.unreachable.includes(source) ? "unreachable" : hasChanged ? "changed" : "unchanged";
    return { source, status, at: change.now } as const;
  });
  if (checks.length > 0) change.set("sourceChecks", checks);
  if (findings.unreachable.length > 0) return attention(`not reached: ${findings.unreachable.join(", ")}`);
  if (changed.length > 0) return attention(`${counted(changed.length, "fact")} changed`);
  return findings.answered ? ok("nothing changed") : skipped("the session names no official source");
}

function revalidateGrants(change: Change, findings: SourceFindings, openBefore: number): StepResult {
  const inDoubt = findings.unreachable.length > 0;
  const wasRestored = change.record.needsResume === RESTORED;
  for (const grant of change.record.grants.filter(isOpenGrant)) {
    if (change.now >= grant.expiresAt) change.grant("expired", { ...grant, status: "expired" });
    else if (findings.revokedGrants.includes(grant.id)) {
      change.grant("revoked", { ...grant, status: "revoked", reason: "its source withdrew the permission" });
    } else if (inDoubt) continue;
    else if (wasRestored && !findings.unusedGrants.includes(grant.id)) {
      change.grant("revoked", { ...grant, status: "revoked", reason: "it may have been used since the backup" });
    } else {
      change.grant("revalidated", { ...grant, status: "active", reason: undefined });
      change.count("reauthorisations");
    }
  }
  if (inDoubt) {
    suspendGrants(change, "source_unreachable");
    return attention("suspended until the sources can be reached");
  }
  change.set("needsResume", undefined);
  const open = change.record.grants.filter(isOpenGrant).length;
  return open < openBefore ? attention(`${open} valid, ${openBefore - open} ended`) : ok(`${open} valid`);
}

function finisherOf(
  { handoff, wait, executions }: SessionRecord,
  findings: SourceFindings,
  step: string,
): string | undefined {
  if (handoff?.finished) return "a person, in a handoff";
  const isDone = ({ step: own, status, endedAt = "" }: Execution): boolean =>
    own === step && step !== "resume" && status === "succeeded" && !!wait && endedAt >= wait.since;
  return findings.finishedBy ?? (executions.some(isDone) ? "an execution, during the wait" : undefined);
}

function detectVersions(change: Change, input: ResumeInput): StepResult {
  const differences = (["agentVersion", "procedure"] as const).flatMap((field) => {
    const [before, now] = [change.record[field], input[field]];
    if (now === undefined || now === before) return [];
    change.set(field, now);
    return `${field} ${before ?? "none"} is now ${now}`;
  });
  if (differences.length === 0) return ok("the same agent and procedure");
  const { summary } = change.record;
  if (summary) change.set("summary", { ...summary, stale: `written under version ${summary.agentVersion}` });
  return attention(differences.join("; "));
}

function recapOf(record: SessionRecord, canShow: Visibility, changed: Note[], doubts: string[]): string {
  const { goal, nextAction, pending } = taskOf(record, canShow);
  const lines = [
    `Case ${record.id}.`,
    goal && `Goal: ${wordsOf(goal.value)}`,
    ...changed.map(({ key, value, source }) => `Changed in ${source}: ${key} is now ${wordsOf(value)}.`),
    ...doubts,
    pending.length > 0 && `Pending: ${pending.map(({ value }) => wordsOf(value)).join("; ")}`,
    nextAction && `Next: ${wordsOf(nextAction.value)}`,
  ];
  return lines.filter(Boolean).join("\n");
}

function startExecution(change: Change, step: string, fromVersion: number): Execution {
  const open = change.record.executions.find((each) => each.step === step && isOpenExecution(each));
  if (open && holdsLease(open, change.now)) return open;
  if (open) change.execution("cancelled", { ...open, status: "cancelled", lease: undefined, endedAt: change.now });
  const execution = change.record.executions.at(-1)?.id;
  return queueStep(change, step, { session: change.record.id, version: fromVersion, execution });
}

function resumeSteps(change: Change, input: ResumeInput, findings: SourceFindings): Omit<Resumption, "session"> {
  const before = change.record;
  const steps: ResumeStep[] = [];
  const note = (step: ResumeStep["step"], finding: StepResult): void => void steps.push({ step, ...finding });

  note("identity", confirmIdentity(change, input));
  const isLate = change.now >= after(before.lastActivityAt, change.call.rules.lifetimes.authority);
  note("status", isLate ? attention(`${before.status}, last active ${before.lastActivityAt}`) : ok(before.status));
  const missing = (["goal", "nextAction"] as const).filter((kind) => noteIn(before, kind, kind)?.value == null);
  note("goal", missing.length > 0 ? attention(`missing: ${missing.join(", ")}`) : ok("goal and next action recovered"));
  const allChanged: Note[] = [];
  note("sources", applyFindings(change, findings, allChanged));
  note("grants", revalidateGrants(change, findings, before.grants.filter(isOpenGrant).length));
  const finisher = finisherOf(before, findings, input.step);
  if (finisher) suspendGrants(change, "finished_elsewhere");
  note("finished-elsewhere", finisher ? attention(`finished by ${finisher}`) : ok("nobody else has finished it"));
  note("versions", detectVersions(change, input));

  const canShow = visibilityOn(change.call, change.record.channel);
  const changed = allChanged.filter(({ channel }) => canShow("fact", channel));
  const isUnverified = findings.unreachable.length > 0;
  const inDoubt = steps.some(({ result }) => result === "attention") || before.channel !== change.record.channel;
  const doubts = [
    ...(changed.length < allChanged.length ? ["Something has changed that cannot be shown on this channel."] : []),
    ...(isUnverified ? ["The records could not be checked, so nothing can be done until they are."] : []),
    ...(finisher ? ["This has already been dealt with."] : []),
  ];
  const recap = inDoubt ? recapOf(change.record, canShow, changed, doubts) : undefined;
  note("summary", recap ? ok("a recap was given") : skipped("nothing is in doubt"));

  change.transition("resume");
  change.set("wait", undefined);
  change.set("heldBy", undefined);
  const execution = finisher ? undefined : startExecution(change, input.step, before.version);
  if (!execution) note("execution", skipped("the work is finished"));
  else note("execution", execution.lease ? attention(`${execution.id} is still running`) : ok(execution.id));
  note("origin", ok(`version ${before.version}, ${before.status}, on ${before.channel}`));

  const outcome = finisher ? "finished-elsewhere" : isUnverified ? "unverified" : "resumed";
  change.remark("resume", { outcome, steps, recap });
  change.count(outcome === "unverified" ? "failedResumes" : "resumes");
  const callerSees = visibilityOn(change.call, change.call.caller.authentication?.channel);
  const shown = showsAll(callerSees, change.record, "record") ? steps : steps.map((step) => ({ ...step, detail: "" }));
  return { outcome, steps: shown, changed, recap, execution };
}

interface FailedStep {
  step: "identity" | "status";
  error: CarryonError;
}

function failedStep(call: CallContext, record: SessionRecord, input: ResumeInput): FailedStep | undefined {
  // For a session that is no longer live, authenticating again would not help, so its status is the answer.
  const identity = isLive(record.status) ? identityFault(call, record, input) : undefined;
  const error = identity ?? statusFault(call, record);
  return error && { step: identity ? "identity" : "status", error };
}

function refuseResume(change: Change, { step, error }: FailedStep): void {
  const passed: ResumeStep[] = step === "status" ? [{ step: "identity", ...ok("confirmed") }] : [];
  const steps: ResumeStep[] = [...passed, { step, result: "failed", detail: error.code }];
  if (change.record.status !== "closed") change.remark("resume", { outcome: "refused", steps });
  change.count("failedResumes");
  change.failure = error;
}

export async function resume(call: CallContext, input: ResumeInput): Promise<Resumption> {
  const { record } = await readSession(call, input.session);
  // The sources are asked outside the commit, which may be repeated, and only for a resume that can go ahead.
  const findings = failedStep(call, record, input) ? undefined : await askSources(call, record);
  const done = await changeSession(call, input.session, (change) => {
    const failed = failedStep(call, change.record, input);
    if (failed) return refuseResume(change, failed);
    change.requireVersion(input.expectedVersion);
    if (!findings) return undefined;
    return { ...resumeSteps(change, input, findings), stored: change.stored };
  });
  if (!done) return resume(call, input);
  const { stored, ...resumption } = done;
  return { ...resumption, session: viewOf(call, stored) };
}
