// Repairs an archive in a new file, which takes its place only when it is whole.
import { join } from "node:path";
import type { Machine } from "../../io/machine.ts";
import { removeQuietly } from "../../io/write-files.ts";
import { sha256 } from "../../log/ids.ts";
import { liveSessions } from "../../sessions/catalogue.ts";
import { archivePath, type Workspace } from "../../sessions/workspace.ts";
import type { ArchiveDatabase } from "../../store/archive.ts";
import { DamagedArchive, type Salvaged } from "../../store/damaged-archive.ts";
import { archiveDamaged } from "../../store/errors.ts";
import { eraseInherited } from "../forget/handoff-copies.ts";
import { reindexSession } from "../search/rebuild.ts";
import { sync } from "../sync/sync.ts";
import { verify } from "../verify.ts";
import { unlessDamaged } from "./mend-chain.ts";
import { findRemains, saveRemains } from "./mend-session.ts";
import { type Loss, type RepairReport, reportPath, writeReport } from "./report.ts";

export interface RepairOptions {
  /** Pulls these sessions again from every vault, or with no ids all that the archive lacks. Absent with no vault. */
  pull?: (workspace: Workspace, again?: string[]) => Promise<void>;
  progress?: (done: number, total: number) => void;
}

/** State records that are made again when they are needed. */
const CACHES = new Set(["project", "checked-changes"]);

/** Deletes the artifacts whose bytes are wrong, since saving one does not replace another of its name. */
function dropBadArtifacts(archive: ArchiveDatabase, id: string): void {
  const isBad = (hash: string): boolean => sha256(unlessDamaged(() => archive.artifact(hash)) ?? "?") !== hash;
  archive.releaseArtifacts(id, archive.artifactHashes(id).filter(isBad));
}

async function mendSessions(workspace: Workspace, ids: string[], { pull }: RepairOptions): Promise<Loss[]> {
  const { machine, store } = workspace;
  const live = liveSessions(machine);
  const lost: Loss[] = [];
  const wanted = new Map<string, string>();
  const mend = async (id: string, pulled?: Workspace["store"]): Promise<void> => {
    const record = unlessDamaged(() => store.archive.session(id));
    if (record?.header.id !== id) {
      store.archive.transaction(() => {
        store.archive.vaults.relist(id);
        store.archive.deleteSession(id);
      });
      return void lost.push({ session: id, message: "Lost all that its agent's files and the vault do not hold." });
    }
    const remains = await findRemains(workspace, record, { live: live.get(id), pulled });
    if (remains.losses.length > 0 && pull && !pulled) return void wanted.set(id, record.divergedFrom ?? id);
    await saveRemains(store, remains);
    for (const message of remains.losses) lost.push({ session: id, title: record.title, message });
  };
  store.archive.transaction(() => ids.forEach((id) => dropBadArtifacts(store.archive, id)));
  for (const id of ids) await mend(id);
  if (wanted.size === 0) return lost;

  // Into an archive of their own: merged into the damaged sessions, they would count as having gone another way.
  const pulled = store.archive.forgetting.openScratchStore();
  try {
    const withoutAgents = { ...machine, agentRoot: join(archivePath(machine), "no-agent") };
    await pull?.({ machine: withoutAgents, store: pulled }, [...new Set(wanted.values())]);
    for (const id of wanted.keys()) await mend(id, pulled);
  } finally {
    await pulled.close();
  }
  return lost;
}

function lossesOf({ store, lostRecords, lostSessions, lostErasures, lostUnknownRecords }: Salvaged): Loss[] {
  const records = new Map(
    lostRecords.filter(({ kind }) => !CACHES.has(kind)).map((row) => [row.session + row.kind, row]),
  );
  const messages = [
    lostErasures &&
      "A part of the record of what was forgotten is lost, so a sync may bring it back. Run those `forget` commands again.",
    lostSessions &&
      "A part of the list of sessions is lost. Of those, only what your agents and vaults still have came back.",
    lostUnknownRecords && "Some records that the gateway or the library kept beside their sessions may be lost.",
  ];
  return [
    ...messages.flatMap((message) => (message ? { message } : [])),
    ...[...records.values()].map(({ session, kind }) => ({
      session,
      title: unlessDamaged(() => store.archive.session(session))?.title,
      message: `Lost its records of the kind "${kind}". Its events do not depend on them.`,
    })),
  ];
}

async function mendArchive(
  machine: Machine,
  salvaged: Salvaged,
  options: RepairOptions,
): Promise<Omit<RepairReport, "kept">> {
  const { store, lackingReadings, lackingHeaders, lostSessions } = salvaged;
  const { archive } = store;
  const workspace = { machine, store };
  const forgotten = archive.forgetting.current();
  const wasSweepDue = archive.forgetting.isSweepDue();
  // A page that went back to an older state can hold a session that was forgotten since.
  archive.transaction(() =>
    archive.sessionIds().forEach((id) => forgotten.hasSession(id) && archive.deleteSession(id)),
  );

  const { problems } = verify(archive, undefined, options.progress);
  const damaged = [
    ...new Set([...problems.flatMap(({ session }) => session ?? []), ...lackingReadings, ...lackingHeaders]),
  ];
  const lost = [...lossesOf(salvaged), ...(await mendSessions(workspace, damaged, options))];
  for (const session of [...lackingHeaders].filter((id) => !archive.session(id)?.source)) {
    lost.push({ session, message: "Lost its title, its folder and the name of its agent." });
  }
  archive.transaction(() => {
    // The vault may not have heard yet that these were forgotten.
    const erased = archive.vaults.sessionErasures().flatMap(({ session }) => (archive.session(session) ? [] : session));
    if (erased.length > 0) eraseInherited(archive, erased, machine.now().toISOString(), damaged);
    if (lostSessions) archive.vaults.relist();
  });
  const ids = archive.sessionIds();
  for (const [index, id] of ids.entries()) {
    options.progress?.(index, ids.length);
    archive.transaction(() => reindexSession(archive, id));
  }
  await sync(workspace, options);
  if (lostSessions || damaged.some((id) => !archive.session(id))) await options.pull?.(workspace);

  const [problem] = verify(archive, undefined, options.progress).problems;
  if (problem)
    throw archiveDamaged(`its repaired copy is not whole either (${problem.message}), so nothing was changed`);
  // What was erased only now is still in the damaged file. A sweep deletes that.
  if (wasSweepDue || archive.forgetting.current().erasures > forgotten.erasures) archive.forgetting.requireSweep();
  const mended = damaged.filter((id) => !lost.some(({ session }) => session === id));
  return { sessions: archive.sessionIds().length, mended, lost };
}

/** Saves all that can be read or fetched again into a new archive, and keeps the damaged file beside it. */
export async function repair(machine: Machine, options: RepairOptions = {}): Promise<RepairReport> {
  const damaged = await DamagedArchive.lock(archivePath(machine));
  try {
    const salvaged = damaged.salvage();
    const outcome = await mendArchive(machine, salvaged, options).finally(() => salvaged.store.close());
    const report = { ...outcome, kept: damaged.keptPath(machine.now()) };
    // Written first, so that no kill can keep the user from learning what was lost.
    writeReport(report);
    await damaged.replace(report.kept).catch((error: unknown) => {
      removeQuietly(reportPath(report.kept));
      throw error;
    });
    return report;
  } finally {
    await damaged.close();
  }
}
