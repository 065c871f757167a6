import { createHmac, hkdfSync } from "node:crypto";
import { Decrypter, Encrypter, generateX25519Identity, identityToRecipient } from "age-encryption";
import { CarryonError } from "../log/errors.ts";

export const generateKey = generateX25519Identity;

const badKey = (fault: string): CarryonError =>
  new CarryonError({
    code: "vault_bad_key",
    message: `That is not a vault's key: ${fault}. Nothing was changed.`,
    remedy:
      "Give the whole line that starts with AGE-SECRET-KEY-1. `carryon vault list` shows where a machine keeps it.",
  });

/** The key in a pasted line, or in a file as `age-keygen` writes it. */
function identityIn(text: string): string {
  const lines = text.split(/[\r\n]+/).map((line) => line.replace(/[\s"']/g, "").toUpperCase());
  const [identity, another] = new Set(lines.filter((line) => line !== "" && !line.startsWith("#")));
  if (identity === undefined) throw badKey("it is empty");
  if (another !== undefined) throw badKey("it has more than one line");
  if (identity.startsWith("AGE1")) throw badKey("it is a public key");
  if (!identity.startsWith("AGE-SECRET-KEY-1")) throw badKey("it does not start with AGE-SECRET-KEY-1");
  return identity;
}

async function readAll(stream: ReadableStream<Uint8Array>): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of stream) chunks.push(chunk);
  return Buffer.concat(chunks);
}

/**
 * An age identity. age keeps objects secret, but anyone who knows the public key can encrypt to it, so objects are
 * also authenticated with HMAC-SHA-256 under a key that HKDF derives from the identity.
 */
export class VaultKey {
  readonly #identity: string;
  readonly #macKey: Buffer;
  readonly #encrypter = new Encrypter();
  readonly #decrypter = new Decrypter();

  private constructor(identity: string, recipient: string) {
    this.#identity = identity;
    this.#macKey = Buffer.from(hkdfSync("sha256", identity, "", "carryon-vault-1", 32));
    this.#encrypter.addRecipient(recipient);
    this.#decrypter.addIdentity(identity);
  }

  static async parse(text: string): Promise<VaultKey> {
    const identity = identityIn(text);
    try {
      return new VaultKey(identity, await identityToRecipient(identity));
    } catch {
      // The library's own message quotes the key.
      throw badKey("a character is wrong or missing");
    }
  }

  /** A method, so that printing or logging the object does not show it. */
  reveal(): string {
    return this.#identity;
  }

  /** The first 128 bits of the HMAC of `label`, a line feed and `bytes`, in hexadecimal. */
  mac(label: string, bytes: Uint8Array = new Uint8Array()): string {
    return createHmac("sha256", this.#macKey).update(`${label}\n`).update(bytes).digest("hex").slice(0, 32);
  }

  async encrypt(pieces: Uint8Array[]): Promise<Buffer> {
    return readAll(await this.#encrypter.encrypt(ReadableStream.from(pieces)));
  }

  async decrypt(bytes: Uint8Array): Promise<Buffer> {
    return readAll(await this.#decrypter.decrypt(ReadableStream.from([bytes])));
  }
}
