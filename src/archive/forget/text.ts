import { CarryonError, messageOf } from "../../log/errors.ts";
import { partsOf } from "../../log/parts.ts";
import { remoteCopies } from "../../log/remotes.ts";
import type { Event } from "../../log/types.ts";
import { liveSessions } from "../../sessions/catalogue.ts";
import { readSource } from "../../sessions/load.ts";
import { readerFor } from "../../sessions/readers.ts";
import type { Workspace } from "../../sessions/workspace.ts";
import type { ArchiveDatabase } from "../../store/archive.ts";
import { isDamage } from "../../store/errors.ts";
import { textFinder } from "../../store/scrub/finders.ts";
import { Scrubber } from "../../store/scrub/scrubber.ts";
import { checkText } from "./intent.ts";
import {
  archivedEvents,
  type ErasureReport,
  inOriginalFile,
  inVaults,
  inWriteAheadLog,
  onServer,
  opaqueParts,
  type RemainingCopy,
} from "./remaining.ts";
import { erasedCount, eraseOccurrences, findOccurrences, type TextOccurrences } from "./session-text.ts";

/** What `forgetText` would do. */
export interface ForgetTextPlan extends ErasureReport {
  text: string;
  /** The change stamp of each session that did not hold the string. */
  clean: Map<string, string>;
}

const shapeOf = (event: Event): string =>
  [
    event.type,
    event.at,
    "role" in event && event.role,
    Object.keys(event),
    partsOf(event).map((part) => [part.type, Object.keys(part)]),
  ].join();

/**
 * Refuses a word such as `content` that is also part of a file format. Erasing it would make the session unreadable.
 */
async function refuseIfStructural({ id, chains, sources }: TextOccurrences, scrubber: Scrubber): Promise<void> {
  const keepsShape = (event: Event): boolean => {
    const clean = scrubber.value(event);
    return clean.id === event.id && clean.type === event.type && shapeOf(clean) === shapeOf(event);
  };
  let isHarmless = chains.every(({ erased }) => erased.every(keepsShape));
  for (const { before, after } of isHarmless ? sources.slice(-1) : []) {
    const reader = await readerFor(before.format);
    const [was, now] = [before, after].map(
      (source) =>
        reader &&
        readSource(reader, source)
          .events.map(({ type }) => type)
          .join(),
    );
    isHarmless = was === now;
  }
  if (isHarmless) return;
  throw new CarryonError({
    code: "text_is_structure",
    message: `That string is part of how session ${id} is stored, and erasing it would break it. Nothing was erased.`,
    remedy: "Give it with some of the text around it, or forget the whole session.",
  });
}

/** Searches the agents' own files, except those whose archived copy is current and lacks the string. */
async function inAgentsFiles(
  { machine, store }: Workspace,
  scrubber: Scrubber,
  clean: Map<string, string>,
): Promise<RemainingCopy[]> {
  const remaining: RemainingCopy[] = [];
  for (const [id, live] of liveSessions(machine)) {
    const stored = (await store.session(id))?.source;
    if (clean.has(id) && stored?.fingerprint === live.fingerprint && !stored.altered) continue;
    try {
      if (!scrubber.source(live.agent.open(live, machine)).altered) continue;
      const reason = `${live.agent.title}'s own copy still holds it. \`carryon forget ${id} --source\` deletes that session.`;
      remaining.push({ where: live.path, reason });
    } catch (error) {
      remaining.push({ where: live.path, reason: `It could not be searched: ${messageOf(error)}` });
    }
  }
  return remaining;
}

function unreachableCopies(archive: ArchiveDatabase, id: string, scrubber: Scrubber): RemainingCopy[] {
  const events = archivedEvents(archive, id);
  return scrubber.value([...opaqueParts(id, events), ...remoteCopies(events).map(onServer)]);
}

export function findOrReportDamage(
  archive: ArchiveDatabase,
  id: string,
  scrubber: Scrubber,
  at: string,
): TextOccurrences | undefined {
  try {
    return findOccurrences(archive, id, scrubber, at);
  } catch (cause) {
    if (!isDamage(cause)) throw cause;
    const message = `Session ${id} is damaged in the archive, so it cannot be searched. Nothing was erased yet.`;
    const remedy = "Run `carryon verify --repair`, and then this command again.";
    throw new CarryonError({ code: "archive_damaged", message, remedy, cause });
  }
}

/** Finds a string in everything that the archive holds. Changes nothing, and takes no lock. */
export async function planForgetText(
  workspace: Workspace,
  text: string,
  progress?: (done: number, total: number) => void,
): Promise<ForgetTextPlan> {
  checkText(text);
  const { archive } = workspace.store;
  const scrubber = new Scrubber(textFinder(text));
  const at = workspace.machine.now().toISOString();
  const survey: ForgetTextPlan = { text, erased: 0, sessions: [], removed: [], remaining: [], clean: new Map() };
  const ids = archive.sessionIds();
  for (const [index, id] of ids.entries()) {
    progress?.(index, ids.length);
    const stamp = archive.changeStamp(id);
    const findings = archive.snapshot(() => findOrReportDamage(archive, id, scrubber, at));
    const header = archive.session(id)?.header;
    if (scrubber.value(header) !== header) {
      survey.remaining.push({
        where: `session ${id}`,
        reason: "It is part of the session's id, which goes only with the session.",
      });
    }
    if (!findings) survey.clean.set(id, stamp);
    else {
      await refuseIfStructural(findings, scrubber);
      survey.erased += erasedCount(findings);
      survey.sessions.push(id);
      survey.remaining.push(...unreachableCopies(archive, id, scrubber));
    }
  }
  const files = [
    ...(await inAgentsFiles(workspace, scrubber, survey.clean)),
    ...survey.sessions.flatMap((id) => inOriginalFile(archive, id)),
  ];
  const distinct = new Map<string, RemainingCopy>();
  for (const file of files) if (!distinct.has(file.where)) distinct.set(file.where, file);
  survey.remaining.unshift(...scrubber.value([...distinct.values()]));
  survey.remaining.push(...inVaults(workspace.machine));
  return survey;
}

/** A title is the start of a prompt, and may have been cut in the middle of the string. */
function withoutCutCopy(title: string, text: string): string {
  const [, stem = "", ending = ""] = /^(.*?)(…|\.{3})?$/s.exec(title) ?? [];
  const flat = text.replace(/\s+/g, " ").trim();
  for (let length = Math.min(stem.length, flat.length); length >= 3; length--) {
    if (stem.endsWith(flat.slice(0, length))) return stem.slice(0, -length) + "*".repeat(length) + ending;
  }
  return title;
}

/** Erases the string in one transaction, and from then on from whatever comes in. */
export function forgetText(
  { machine, store: { archive } }: Workspace,
  { text, clean, remaining }: ForgetTextPlan,
): ErasureReport {
  const scrubber = new Scrubber(textFinder(text));
  const result: ErasureReport = { erased: 0, sessions: [], removed: [], remaining: [...remaining] };
  archive.transaction(() => {
    archive.forgetting.addText(text);
    for (const id of archive.sessionIds()) {
      if (clean.get(id) === archive.changeStamp(id)) continue;
      const findings = findOrReportDamage(archive, id, scrubber, machine.now().toISOString());
      if (!findings) continue;
      eraseOccurrences(archive, findings, scrubber);
      const title = archive.session(id)?.title;
      if (title) archive.updateListing(id, { title: withoutCutCopy(title, text) });
      result.erased += erasedCount(findings);
      result.sessions.push(id);
    }
  });
  if (!archive.forgetting.sweep()) result.remaining.push(inWriteAheadLog(archive));
  return result;
}
