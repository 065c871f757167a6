import { z } from "zod";
import { hasOnlyFiniteNumbers, jsonLength, MAX_VALUE_CHARACTERS, NOT_FINITE } from "./json-values.ts";

const isPrintable = (text: string): boolean => text.isWellFormed() && !/\p{Cc}/u.test(text);

/** An id or a label: one line, so that it is safe in a key, a header and a log. */
export const name = z.string().min(1).max(200).refine(isPrintable, "must not hold control characters");
export const names = z.array(name).max(200);
export const prose = z.string().min(1).max(4000);
export const time = z.iso.datetime({ offset: true });
export const count = z.number().int().min(0);

export const jsonValue = z.unknown().refine(hasOnlyFiniteNumbers, NOT_FINITE);

export const smallValue = jsonValue
  .refine((value) => value !== undefined, "is required")
  .refine(
    (value) => jsonLength(value) <= MAX_VALUE_CHARACTERS,
    `must be at most ${MAX_VALUE_CHARACTERS} characters of JSON; store anything larger as an artifact`,
  );

/** As JSON a character can take six, so this much text always fits an effect's result. */
export const EFFECT_RESULT_CHARACTERS = 1300;

const MAX_INPUT_CHARACTERS = 100_000;
/** A tool call's arguments, as kept in an approval or a grant. */
export const callInput = jsonValue.refine(
  (value) => jsonLength(value) <= MAX_INPUT_CHARACTERS,
  `must be at most ${MAX_INPUT_CHARACTERS} characters of JSON; store anything larger as an artifact, and name its hash`,
);

const MAX_KEY_BYTES = 1400;
export const recordKey = z
  .string()
  .min(1)
  .refine(isPrintable, "must not hold control characters")
  .refine((key) => Buffer.byteLength(key) <= MAX_KEY_BYTES, `must be at most ${MAX_KEY_BYTES} bytes`);

export const tenantName = z.string().regex(/^[A-Za-z0-9][\w.-]{0,62}$/, "must be letters, digits, '.', '_' or '-'");

export const duration = z.string().regex(/^\d{1,5}[smhd]$/, 'must be a duration such as "90s", "15m", "12h" or "30d"');

/** From the least sensitive to the most. */
export const dataClass = z.enum(["public", "internal", "confidential", "restricted"]);
export type DataClass = z.infer<typeof dataClass>;

export const rankOf = (value: DataClass): number => dataClass.options.indexOf(value);
