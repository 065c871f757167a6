import { join } from "node:path";
import type { Machine } from "../io/machine.ts";
import { readText, statOf } from "../io/read-files.ts";
import { writeAtomically } from "../io/write-files.ts";
import { CarryonError } from "../log/errors.ts";
import { randomHex } from "../log/ids.ts";
import { dataFolder } from "../sessions/workspace.ts";
import { isLoopbackName } from "./http/access.ts";

const TOKEN = /^[\w.~-]{16,}$/;
const OTHERS_ACCESS = 0o077;

export const newToken = (): string => randomHex(16);

/** The token that the user's clients keep across restarts. One that others could have read is replaced. */
export function savedToken(machine: Machine): string {
  const path = join(dataFolder(machine), "gateway-token");
  const saved = readText(path)?.trim() ?? "";
  const isPrivate = machine.platform === "win32" || ((statOf(path)?.mode ?? 0) & OTHERS_ACCESS) === 0;
  if (isPrivate && TOKEN.test(saved)) return saved;
  const token = newToken();
  writeAtomically(path, `${token}\n`);
  return token;
}

/** Checks the token that the user set, or that they need none. */
export function checkToken(host: string, token: string | undefined): void {
  if (token === undefined ? isLoopbackName(host) : TOKEN.test(token)) return;
  throw new CarryonError({
    code: "usage",
    message:
      token === undefined
        ? `A gateway on ${host} can be reached by others, so it needs a token.`
        : "The token is too short or holds other characters than a URL can.",
    remedy: "Set CARRYON_GATEWAY_TOKEN to 16 or more letters and digits, as from `openssl rand -hex 16`.",
  });
}
