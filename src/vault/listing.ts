// Keeps the archive's record of a vault's objects in step with the storage.
import { inParallel } from "../io/in-parallel.ts";
import { groupBy } from "../log/lists.ts";
import { claimsToBeObject, isUpdate, isWriter, SESSIONS } from "./layout.ts";
import { refused, type TransferReport, type Vault } from "./vault.ts";

/** A paged listing starts this many objects before the last one known, since uploads can end out of order. */
const OVERLAP = 300;

const folderOf = (name: string): string => name.slice(0, name.lastIndexOf("/"));

/** Drops the record of objects that are gone. The next push sends their sessions again, unless others replace them. */
export function recordMissing({ id, archive }: Vault, names: string[]): void {
  if (names.length === 0) return;
  archive.transaction(() => {
    const objects = archive.vaults.objects(id);
    for (const name of names) {
      const { status, session } = objects.get(name) ?? {};
      if (status === "merged" && session !== undefined) archive.vaults.clearSent(id, session);
    }
    archive.vaults.removeObjects(id, names);
  });
}

/**
 * Records new and missing objects, in one request for each machine. With `isComplete`, paged storage is listed from its
 * start. Returns the other files, such as drafts.
 */
export async function refreshListing(vault: Vault, isComplete: boolean, report: TransferReport): Promise<string[]> {
  const { archive, storage } = vault;
  // Read first, so that an object that another command adds meanwhile is not taken to be missing.
  const known = archive.vaults.objects(vault.id);
  const knownIn = groupBy(known.keys(), folderOf);
  const writers = (await storage.list(SESSIONS)).filter(isWriter).map((writer) => `${SESSIONS}/${writer}`);

  const listings = await inParallel(new Set([...writers, ...knownIn.keys()]), async (folder) => {
    const before = knownIn.get(folder) ?? [];
    const after = storage.isPaged && !isComplete && writers.includes(folder) ? before.at(-OVERLAP) : undefined;
    const files = await storage.list(folder, after?.slice(folder.length + 1));
    const present = new Set(files.map((file) => `${folder}/${file}`));
    for (const file of files.filter(claimsToBeObject)) {
      if (!isUpdate(`${folder}/${file}`)) report.problems.push(refused(`${folder}/${file}`));
    }
    return { present: [...present], missing: before.filter((name) => name > (after ?? "") && !present.has(name)) };
  });
  const unknown = listings.flatMap(({ present }) => present).filter((name) => !known.has(name));
  const added = unknown.filter(isUpdate);
  if (added.length > 0) archive.transaction(() => archive.vaults.addListed(vault.id, added));
  const gone = listings.flatMap(({ missing }) => missing);
  recordMissing(vault, gone);
  return unknown.filter((name) => !isUpdate(name));
}
