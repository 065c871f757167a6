// Adding and removing this machine's vaults.
import type { Machine } from "../io/machine.ts";
import { entriesOf, readText } from "../io/read-files.ts";
import { writeAtomically } from "../io/write-files.ts";
import { CarryonError } from "../log/errors.ts";
import { randomHex } from "../log/ids.ts";
import { readVaults, type VaultSettings, vaultFolder, writeVaults } from "../sessions/vaults.ts";
import type { Workspace } from "../sessions/workspace.ts";
import { generateKey, VaultKey } from "./key.ts";
import { isMarker, isUpdate, isWriter, MARKER_STEM, SESSIONS } from "./layout.ts";
import { sealObject } from "./object.ts";
import { normalizeUrl, openStorage } from "./storage/location.ts";
import type { VaultStorage } from "./storage/storage.ts";
import { keyPath, opensAny, wrongKey } from "./vault.ts";

export interface AddOptions {
  auto?: boolean;
  /** What other machines call this one. By default its present name for this vault, or else `hostname`. */
  name?: string;
  hostname: string;
  key?: string;
  /** Called if the vault exists and this machine has no key for it. */
  askForKey?: () => Promise<string>;
}

export interface Added {
  settings: VaultSettings;
  status: "created" | "joined" | "updated";
  /** Only if it was made just now. */
  newKey?: string;
}

const keyFileOf = (key: VaultKey): string => `key-${key.mac("key file").slice(0, 12)}.txt`;

/** Also those of vaults that were removed. */
async function keptKeys(machine: Machine): Promise<VaultKey[]> {
  const files = entriesOf(vaultFolder(machine)).filter(({ name }) => /^key-.*\.txt$/.test(name));
  const keys = files.map(({ name }) => VaultKey.parse(readText(keyPath(machine, { keyFile: name })) ?? ""));
  return (await Promise.allSettled(keys)).flatMap((key) => (key.status === "fulfilled" ? key.value : []));
}

/** A few objects of sessions, which show the key of a vault whose marker is damaged or not yet copied. */
async function someUpdates(storage: VaultStorage): Promise<string[]> {
  for (const writer of (await storage.list(SESSIONS)).filter(isWriter)) {
    const folder = `${SESSIONS}/${writer}`;
    const names = (await storage.list(folder)).map((name) => `${folder}/${name}`).filter(isUpdate);
    if (names.length > 0) return names.slice(0, 3);
  }
  return [];
}

async function keyToJoin(
  machine: Machine,
  url: string,
  opens: (key: VaultKey) => Promise<boolean>,
  { key, askForKey }: AddOptions,
): Promise<VaultKey> {
  if (key !== undefined) return VaultKey.parse(key);
  for (const kept of await keptKeys(machine)) if (await opens(kept)) return kept;
  if (askForKey) return VaultKey.parse(await askForKey());
  throw new CarryonError({
    code: "vault_key_needed",
    message: `There is a vault at ${url}, and joining it needs its key. Nothing was changed.`,
    remedy: "Run this on a terminal, or set CARRYON_VAULT_KEY.",
  });
}

function machineName(name: string): string {
  if (/^[^\p{C}]{1,64}$/u.test(name.trim())) return name.trim();
  const message = "A machine's name has 1 to 64 characters, and no control character.";
  throw new CarryonError({ code: "usage", message, remedy: "Give another with --name." });
}

/** Makes a vault where there is none, and joins the one that is there otherwise. It sends no session. */
export async function addVault(machine: Machine, typed: string, options: AddOptions): Promise<Added> {
  const url = normalizeUrl(typed, machine);
  const earlier = readVaults(machine).find((vault) => vault.url === url);
  const name = machineName(options.name ?? earlier?.machine ?? options.hostname);
  const storage = await openStorage(url, machine);
  try {
    const markers = (await storage.list("")).filter(isMarker);
    const existing = [...markers, ...(await someUpdates(storage))];
    const opens = (key: VaultKey): Promise<boolean> => opensAny(storage, key, existing);
    const known = options.key ?? (earlier && readText(keyPath(machine, earlier)));
    const isNew = existing.length === 0;
    const key = isNew
      ? await VaultKey.parse(known ?? (await generateKey()))
      : await keyToJoin(machine, url, opens, options);
    if (!isNew && !(await opens(key))) throw wrongKey(url, existing);

    // The key is saved first, so that no vault is ever left without it.
    const keyFile = keyFileOf(key);
    writeAtomically(keyPath(machine, { keyFile }), `${key.reveal()}\n`);
    if (!(await opensAny(storage, key, markers))) {
      const marker = await sealObject(key, MARKER_STEM, { manifest: {}, parts: [] });
      await storage.put(marker.name, marker.bytes);
    }
    // A new id starts with no record of what the vault holds.
    const id = !isNew && earlier?.keyFile === keyFile ? earlier.id : randomHex(8);
    const settings = { id, url, auto: options.auto ?? earlier?.auto ?? false, machine: name, keyFile };
    writeVaults(machine, [...readVaults(machine).filter((vault) => vault.url !== url), settings]);
    const status = isNew ? "created" : earlier ? "updated" : "joined";
    return { settings, status, newKey: isNew && known === undefined ? key.reveal() : undefined };
  } finally {
    storage.close();
  }
}

/** The vault at this address, or else all of them. */
export function chooseVaults(machine: Machine, typed?: string): [VaultSettings, ...VaultSettings[]] {
  const all = readVaults(machine);
  const url = typed === undefined ? undefined : normalizeUrl(typed, machine);
  const exact = all.filter((vault) => url === undefined || vault.url === url);
  // A bucket may be named without the settings that were added to its address.
  const [first, ...others] =
    exact.length > 0 ? exact : all.filter((vault) => vault.url.split("?")[0] === typed?.replace(/\/+$/, ""));
  if (first) return [first, ...others];
  throw new CarryonError({
    code: "vault_not_found",
    message: all.length === 0 ? "This machine has no vault." : `This machine has no vault at ${url}.`,
    remedy:
      all.length === 0
        ? "Make or join one with `carryon vault add FOLDER`, or with an s3:// or ssh:// address."
        : "`carryon vault list` shows those that it has.",
  });
}

/** Stops using a vault. Its objects and its key stay: the key may be the only way into a backup. */
export function removeVault({ machine, store: { archive } }: Workspace, { id }: VaultSettings): void {
  writeVaults(
    machine,
    readVaults(machine).filter((vault) => vault.id !== id),
  );
  archive.transaction(() => archive.vaults.remove(id));
}
