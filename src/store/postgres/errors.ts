import { errorCode } from "../../io/file-errors.ts";
import { CarryonError, messageOf } from "../../log/errors.ts";
import { asObject } from "../../log/json.ts";

/** A broken or refused connection, as opposed to an answer about a statement. */
export function isOutage(error: unknown): boolean {
  if (error instanceof CarryonError) return false;
  const code = errorCode(error);
  // The driver's own errors about a connection have no code.
  if (code === undefined) return /connection|timeout/i.test(messageOf(error));
  return /^(E[A-Z_]{4,}|08\d{3}|57P0[123]|53300|25P03)$/.test(code);
}

/** PostgreSQL undid the transaction because of another one, and it can simply be run again. */
export const isCollision = (error: unknown): boolean => /^(40001|40P01)$/.test(errorCode(error) ?? "");

/** A pooler gave the transaction a connection on which its statement was not prepared. It was undone. */
export const isUnprepared = (error: unknown): boolean => errorCode(error) === "26000";

const REMEDIES: [code: RegExp, ours: string, remedy: string][] = [
  [/^28/, "database_refused", "Check the user and the password in the database URL."],
  [/^3D000$/, "database_refused", "Create the database, or correct its name in the URL."],
  [/^42501$/, "permission_denied", "Connect as the role that owns the database."],
  [/^53100$/, "disk_full", "Free some space on the database server, then retry."],
  [/^25006$/, "read_only", "Connect to the primary server, not to a standby."],
];

/** `where` names the server and never holds a password. `inDoubt`: a commit may have reached it. */
export function explain(error: unknown, where: string, inDoubt = false): unknown {
  if (isOutage(error)) {
    const outcome = inDoubt ? "The write may or may not have been stored." : "Nothing was written.";
    return new CarryonError({
      code: "database_unavailable",
      message: `Cannot reach ${where}: ${messageOf(error) || errorCode(error)}. ${outcome}`,
      remedy: "Check that the server is running, then retry. A write with an idempotency key is safe to repeat.",
      details: { inDoubt },
    });
  }
  if (asObject(error).severity === undefined) return error;
  const sqlState = errorCode(error) ?? "";
  const [, code = "database_error", remedy = "Look in the database server's log."] =
    REMEDIES.find(([pattern]) => pattern.test(sqlState)) ?? [];
  // No `cause`: the server's details can quote a row.
  const message = `${where} refused: ${messageOf(error)}. Nothing was written.`;
  return new CarryonError({ code, message, remedy, details: { sqlState } });
}

/** The driver itself gives up on a missing password or on a certificate, without an answer from the server. */
export function explainLogin(error: unknown, where: string): CarryonError {
  const explained = explain(error, where);
  if (explained instanceof CarryonError) return explained;
  return new CarryonError({
    code: "database_refused",
    message: `Cannot log in to ${where}: ${messageOf(error)}.`,
    remedy: "Check the user, the password and the TLS settings in the database URL.",
  });
}

/** The SQLSTATE of `carryon.refuse`. */
export const REFUSED = "CR001";

/** What the functions in schema.ts pass to `carryon.refuse`. */
export type RefusalReason =
  | { reason: "missing" }
  | { reason: "meanwhile" }
  | { reason: "duplicate"; version: number; head: string }
  | { reason: "version"; expected: number; actual: number }
  | { reason: "state"; kind: string; expected: number; actual: number };

/** A check inside the database undid the transaction. */
export class WriteRefused extends Error {
  readonly why: RefusalReason;

  constructor(detail: string) {
    super("The database refused a write");
    this.why = JSON.parse(detail) as RefusalReason;
  }
}
