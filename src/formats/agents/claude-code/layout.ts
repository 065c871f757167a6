import type { Machine } from "../../../io/machine.ts";
import { fileNameOf } from "../common/file-store.ts";

export const NAME = "claude-code";

/**
 * The field that marks a record as written by a move. Its texts are read verbatim, whatever they look like,
 * and it holds what the format has no place for: `typed`, `exitCode`, `model`, `provider`.
 */
export const OWN_FIELD = "carryon";

const MAX_SLUG_LENGTH = 200;

/** The name of a working folder under `projects/`. A long one is cut, and ends in a hash of the whole path. */
export function slugOf(path: string): string {
  const slug = path.replace(/[^a-zA-Z0-9]/g, "-");
  if (slug.length <= MAX_SLUG_LENGTH) return slug;
  let hash = 0;
  for (let index = 0; index < path.length; index++) hash = (Math.imul(hash, 31) + path.charCodeAt(index)) | 0;
  return `${slug.slice(0, MAX_SLUG_LENGTH)}-${Math.abs(hash).toString(36)}`;
}

export function projectFolder(cwd: string, { env, platform }: Machine): string {
  // Claude Code honours a fixed name only in a store of the user's own choosing.
  const fixed = env.CLAUDE_CONFIG_DIR ? env.CLAUDE_CODE_PROJECT_DIR_NAME : undefined;
  if (fixed !== undefined && /^[\w-]+$/.test(fixed)) return fixed;
  // macOS may hand out a path with its accents decomposed.
  return slugOf(platform === "darwin" ? cwd.normalize("NFC") : cwd);
}

export const stemOf = (path: string): string => fileNameOf(path).replace(/\.jsonl$/, "");

export const isSubagentFile = (path: string): boolean => /^agent-.+\.jsonl$/.test(fileNameOf(path));
