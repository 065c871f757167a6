// Merges the updates of one session, and records what the vault is then known to hold. Call it inside a transaction.
import { eraseInherited } from "../archive/forget/handoff-copies.ts";
import { extendHead, firstHead } from "../log/chain.ts";
import { addTo } from "../log/lists.ts";
import { assemble, type IncomingCopy, type ReceivedUpdate } from "./assemble.ts";
import { generations } from "./erasures.ts";
import { identityOf } from "./journal.ts";
import { continuationsOf, journalOf, mergeCopy } from "./merge-copy.ts";
import type { PlacementContext } from "./place-source.ts";
import { scrubCopy } from "./scrub-copy.ts";
import { allOf, type Sent, sentOf } from "./sent.ts";
import { SourceBlocks, sizeOf } from "./source-blocks.ts";
import type { Vault } from "./vault.ts";

export interface Merged {
  /** The sessions that gained something. */
  changed: string[];
  /** The updates that build on something that has not arrived. */
  waiting: ReceivedUpdate[];
}

/** What these copies show the vault to hold of a session that the archive had by itself, so that it is not sent again. */
function overlap({ archive, blocks }: PlacementContext, id: string, landed: IncomingCopy[]): Sent | undefined {
  const copies = landed.filter(({ isSelfContained }) => isSelfContained);
  const record = archive.session(id);
  const all = allOf(archive, id);
  const [longest] = copies
    .filter(({ sources }) => all.source && sources.length >= all.source.version)
    .flatMap(({ sources }) => sources.slice(-1))
    .filter(({ files }) => blocks.contains(all.source?.files ?? [], files))
    .sort((a, b) => sizeOf(b.files) - sizeOf(a.files));
  const hasSourceless = archive.readings(id).some(({ sourceVersion }) => sourceVersion === 0);
  if (!record || copies.length === 0 || hasSourceless || (all.source && !longest)) return undefined;
  const held = new Set(copies.flatMap(({ journal }) => journal.flatMap((item) => [item.event.id, identityOf(item)])));
  const journal = journalOf(archive, id);
  const lacking = journal.findIndex((item) => item.event.type !== "erasure" && !held.has(identityOf(item)));
  const lines = journal.slice(0, lacking === -1 ? undefined : lacking).map(({ line }) => line);
  return {
    source: all.source && longest && { version: all.source.version, files: longest.files },
    readings: all.readings,
    journal: { count: lines.length, head: extendHead(firstHead(record.header), lines) },
    artifacts: copies.flatMap(({ artifacts }) => [...artifacts.keys()]),
  };
}

/** A session that was forgotten comes back only if someone let it in again after every erasure that is known here. */
function admits({ archive }: Vault, session: string, generation: number): boolean {
  if (!archive.forgetting.current().hasSession(session)) return true;
  const erasures = archive.vaults.sessionErasures().filter((erasure) => erasure.session === session);
  if (generation === 0 || erasures.some((erasure) => erasure.generation === undefined)) return false;
  return archive.forgetting.removeSessions([session]);
}

export function mergeSession(
  vault: Vault,
  updates: ReceivedUpdate[],
  surroundings: Pick<PlacementContext, "live" | "readers">,
): Merged {
  const { archive } = vault;
  const [first] = updates;
  if (!first) return { changed: [], waiting: [] };
  const { generation, session } = first.manifest;
  const original = session.header.id;
  const erased = generations(archive);
  // The erasure that ended the generation before has not arrived.
  if (generation > (erased.get(original) ?? 0)) return { changed: [], waiting: updates };
  if (generation < (erased.get(original) ?? 0) || !admits(vault, original, generation)) {
    const names = updates.map(({ name }) => name);
    archive.vaults.setObjects(vault.id, names, { status: "skipped" });
    return { changed: [], waiting: [] };
  }

  const ids = continuationsOf(archive, original);
  const before = new Map(ids.map((id) => [id, { stamp: archive.changeStamp(id), sent: sentOf(vault, id)?.stamp }]));
  const context: PlacementContext = { ...surroundings, archive, blocks: new SourceBlocks(archive, ids) };
  const { copies, waiting } = assemble(archive, ids, context.blocks, updates);
  const { scrubber } = archive.forgetting.current();
  const at = vault.workspace.machine.now().toISOString();
  const heldForgotten = copies.filter((copy) => scrubber && scrubCopy(copy, scrubber, context.blocks, at)).length > 0;
  const landed = new Map<string, IncomingCopy[]>();
  for (const copy of copies) addTo(landed, mergeCopy(context, copy), copy);

  // While old objects wait to be replaced, these may build on them, and must be replaced too.
  const awaitsReplacement = archive.vaults.hasSuperseded(vault.id, original);
  const merged = copies.flatMap(({ names }) => names);
  archive.vaults.setObjects(vault.id, merged, { status: "merged", session: original });
  if (heldForgotten || awaitsReplacement) archive.vaults.markErased(original);
  const forgotten = [...erased.keys()].filter((id) => !archive.session(id));
  if (forgotten.length > 0) eraseInherited(archive, forgotten, at, [...landed.keys()]);

  for (const [id, own] of archive.vaults.hasSuperseded(vault.id, original) ? [] : landed) {
    const was = before.get(id);
    if (!was || was.sent === was.stamp)
      archive.vaults.setSent(vault.id, id, archive.changeStamp(id), allOf(archive, id));
    else if (was.sent === undefined) {
      const sent = overlap(context, id, own);
      if (sent) archive.vaults.setSent(vault.id, id, "", sent);
    }
  }
  return { changed: [...landed.keys()].filter((id) => before.get(id)?.stamp !== archive.changeStamp(id)), waiting };
}
