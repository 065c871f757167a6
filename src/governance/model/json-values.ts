// Free of schemas, so that the console can measure and compare values as the server does.
import { sortedKeys } from "../../log/json.ts";

export const MAX_VALUE_CHARACTERS = 8000;

export const jsonLength = (value: unknown): number => (JSON.stringify(value) ?? "").length;

/** Two inputs are the same when this text is. */
export const inputText = (input: unknown): string | undefined => JSON.stringify(input, sortedKeys);

export const NOT_FINITE = "must not hold NaN or an infinite number, which JSON would turn into null";

/** JSON turns other numbers into null, which would remove an item of state or change a tool's argument. */
export function hasOnlyFiniteNumbers(value: unknown): boolean {
  let isFinite = true;
  try {
    JSON.stringify(value, (_key, item: unknown) => {
      isFinite &&= typeof item !== "number" || Number.isFinite(item);
      return item;
    });
  } catch {
    // What is not JSON at all is refused where it is sent.
  }
  return isFinite;
}
