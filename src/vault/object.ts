// The envelope of everything in a vault. docs/vault-format.md specifies it.
import { CarryonError } from "../log/errors.ts";
import { isSameSecret } from "../log/ids.ts";
import { compress, decompress } from "../store/compression.ts";
import type { VaultKey } from "./key.ts";
import { MAX_OBJECT_BYTES } from "./storage/storage.ts";

export const VAULT_VERSION = 1;

const NAME = /^(.+)-([0-9a-f]{32})\.age$/;

/** The manifest refers to parts by their index. Each part is encoded as the archive's blocks are. */
export interface VaultObject<Manifest> {
  manifest: Manifest;
  parts: Uint8Array[];
}

interface Preamble {
  format: "carryon-vault";
  version: number;
  /** Of the manifest, then of each part. */
  sizes: number[];
}

/** The name is `stem` and a MAC of both it and the ciphertext, so an object is valid under no other name. */
export async function sealObject<Manifest>(
  key: VaultKey,
  stem: string,
  { manifest, parts }: VaultObject<Manifest>,
): Promise<{ name: string; bytes: Buffer }> {
  const pieces = [compress(Buffer.from(JSON.stringify(manifest))), ...parts];
  const sizes = pieces.map(({ length }) => length);
  const preamble: Preamble = { format: "carryon-vault", version: VAULT_VERSION, sizes };
  const bytes = await key.encrypt([Buffer.from(`${JSON.stringify(preamble)}\n`), ...pieces]);
  return { name: `${stem}-${key.mac(`object ${stem}`, bytes)}.age`, bytes };
}

/** Leaves room for what age and the manifest add. */
export const fitsInObject = (parts: Uint8Array[]): boolean =>
  parts.reduce((sum, { length }) => sum + length, 0) < MAX_OBJECT_BYTES * 0.95;

export function isAuthentic(key: VaultKey, name: string, bytes: Uint8Array): boolean {
  const [, stem, mac] = NAME.exec(name) ?? [];
  return mac !== undefined && isSameSecret(mac, key.mac(`object ${stem}`, bytes));
}

/** Undefined if it was not written under this name with this key. Nothing of such an object is decrypted or parsed. */
export async function openObject<Manifest>(
  key: VaultKey,
  name: string,
  bytes: Uint8Array,
): Promise<VaultObject<Manifest> | undefined> {
  if (!isAuthentic(key, name, bytes)) return undefined;
  const plain = await key.decrypt(bytes);
  let offset = plain.indexOf("\n") + 1;
  const { version, sizes } = JSON.parse(plain.toString("utf8", 0, offset)) as Preamble;
  if (version > VAULT_VERSION) {
    throw new CarryonError({
      code: "newer_format",
      message: `${name} has version ${version} of the vault's format, and this Carryon knows only ${VAULT_VERSION}.`,
      remedy: "Update Carryon on this machine.",
    });
  }
  const [manifest = Buffer.of(), ...parts] = sizes.map((size) => plain.subarray(offset, (offset += size)));
  return { manifest: JSON.parse(decompress(manifest).toString()) as Manifest, parts };
}
