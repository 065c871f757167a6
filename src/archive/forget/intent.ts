import { CarryonError } from "../../log/errors.ts";
import type { ArchiveDatabase } from "../../store/archive.ts";

const MIN_CHARACTERS = 6;
const MAX_BYTES = 64 * 1024;

export function checkText(text: string): void {
  const refuse = (message: string, remedy: string): CarryonError =>
    new CarryonError({ code: "usage", message, remedy });
  if (Buffer.byteLength(text) > MAX_BYTES) {
    throw refuse(`The string is longer than ${MAX_BYTES / 1024} KB.`, "Forget it in parts, or forget its session.");
  }
  if (text.replace(/[\s*]/g, "").length < MIN_CHARACTERS) {
    const message = `The string has fewer than ${MIN_CHARACTERS} characters, so it would be erased from unrelated text.`;
    throw refuse(message, "Give it with some of the text around it.");
  }
}

export const isRefusal = (error: unknown): error is CarryonError =>
  error instanceof CarryonError && error.code === "text_is_structure";

/** Records the string's keyed hash before `erase` runs, so that the next sync finishes whatever stops it. */
export async function withIntent<Result>(
  archive: ArchiveDatabase,
  text: string,
  erase: () => Promise<Result>,
): Promise<Result> {
  checkText(text);
  const pending = archive.transaction(() => archive.forgetting.addPendingText(text));
  try {
    return await erase();
  } catch (error) {
    if (isRefusal(error)) archive.transaction(() => archive.forgetting.dropPendingText(pending));
    throw error;
  }
}
