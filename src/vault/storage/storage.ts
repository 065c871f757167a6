import { CarryonError } from "../../log/errors.ts";

export const MAX_OBJECT_BYTES = 2e9;

/** A place that holds files by name. Names are relative, with `/`. Calls may overlap. */
export interface VaultStorage {
  /** Whether a long listing takes several requests. Only then does `list` use `after`. */
  readonly isPaged: boolean;
  /** The names of a folder's files and folders, without the folder. Empty if it is missing. `""` is the top. */
  list(folder: string, after?: string): Promise<string[]>;
  /** Undefined if there is no such file. One that is larger than `MAX_OBJECT_BYTES` is given as empty. */
  get(name: string): Promise<Uint8Array | undefined>;
  /** The file appears whole or not at all. An interrupted call may leave `.NAME.tmp` in its folder. */
  put(name: string, bytes: Uint8Array): Promise<void>;
  remove(name: string): Promise<void>;
  close(): void;
}

export interface ConnectOptions {
  /** Nobody is waiting for this vault, or there to answer: ask for no password, and give up early. */
  unattended?: boolean;
}

export const connectSeconds = ({ unattended }: ConnectOptions): number => (unattended ? 5 : 30);

export const unavailable = (url: string, cause: string, remedy: string): CarryonError =>
  new CarryonError({ code: "vault_unavailable", message: `Cannot use the vault at ${url}: ${cause}.`, remedy });
