import { join } from "node:path";
import type { Machine } from "../io/machine.ts";
import { readText } from "../io/read-files.ts";
import { CarryonError } from "../log/errors.ts";
import { type VaultSettings, vaultFolder } from "../sessions/vaults.ts";
import type { Workspace } from "../sessions/workspace.ts";
import type { ArchiveDatabase } from "../store/archive.ts";
import { VaultKey } from "./key.ts";
import { isMarker } from "./layout.ts";
import { openObject } from "./object.ts";
import { openStorage } from "./storage/location.ts";
import { type ConnectOptions, type VaultStorage, unavailable } from "./storage/storage.ts";

/** A vault that was reached, and whose key is right. */
export interface Vault extends VaultSettings {
  key: VaultKey;
  storage: VaultStorage;
  /** This archive's folder in it. */
  writer: string;
  workspace: Workspace;
  archive: ArchiveDatabase;
}

/** An object or a session that a push or pull had to leave out. The rest was done. */
export interface TransferProblem {
  kind: "refused" | "incomplete" | "failed";
  /** The object's name in the vault, or the session's id. */
  name: string;
  message: string;
}

export interface TransferReport {
  /** How many sessions were sent or changed. */
  sessions: number;
  /** As they are in the vault. */
  bytes: number;
  /** The sessions and strings that were erased here because another machine forgot them. */
  erased: number;
  problems: TransferProblem[];
}

export const emptyReport = (): TransferReport => ({ sessions: 0, bytes: 0, erased: 0, problems: [] });

export const refused = (name: string): TransferProblem => ({
  kind: "refused",
  name,
  message: `${name} was refused: it was altered, forged or only partly copied.`,
});

export const keyPath = (machine: Machine, { keyFile }: Pick<VaultSettings, "keyFile">): string =>
  join(vaultFolder(machine), keyFile);

async function readKey(machine: Machine, settings: VaultSettings): Promise<VaultKey> {
  const text = readText(keyPath(machine, settings));
  if (text !== undefined) return VaultKey.parse(text);
  throw new CarryonError({
    code: "vault_key_needed",
    message: `The key of the vault at ${settings.url} is missing from ${keyPath(machine, settings)}.`,
    remedy: "Run `carryon vault add` again with its address, and give the key.",
  });
}

/** Whether this key wrote one of these objects. */
export async function opensAny(storage: VaultStorage, key: VaultKey, names: string[]): Promise<boolean> {
  for (const name of names) {
    const bytes = await storage.get(name);
    if (bytes && (await openObject(key, name, bytes))) return true;
  }
  return false;
}

export const wrongKey = (url: string, [name]: string[]): CarryonError =>
  new CarryonError({
    code: "vault_wrong_key",
    message: `Wrong key for the vault at ${url}, unless its file ${name} was altered. Nothing was changed.`,
    remedy:
      "Run `carryon vault add` with its address and its key. On a machine that has it, `carryon vault list` shows where the key is.",
  });

/** Connects, and checks the key before anything is read or written. */
export async function withVault<Result>(
  workspace: Workspace,
  settings: VaultSettings,
  options: ConnectOptions,
  work: (vault: Vault) => Promise<Result>,
): Promise<Result> {
  const { machine, store } = workspace;
  const key = await readKey(machine, settings);
  const storage = await openStorage(settings.url, machine, options);
  try {
    const markers = (await storage.list("")).filter(isMarker);
    // The folder of a disk that is not mounted must not become a second vault.
    if (markers.length === 0) {
      const remedy =
        "Check that its disk is mounted. To make the vault anew, run `carryon vault add` with its address.";
      throw unavailable(settings.url, "there is no vault there now", remedy);
    }
    if (!(await opensAny(storage, key, markers))) throw wrongKey(settings.url, markers);
    const { archive } = store;
    const { writer } = archive.transaction(() => archive.vaults.open(settings.id));
    return await work({ ...settings, key, storage, writer, workspace, archive });
  } finally {
    storage.close();
  }
}
