export interface ErrorFields {
  /** Stable and in snake_case: programs match on it. */
  code: string;
  /** What happened and what it left behind. Never session content or a key. */
  message: string;
  remedy: string;
  details?: Record<string, unknown>;
  cause?: unknown;
}

export class CarryonError extends Error {
  override readonly name = "CarryonError";
  readonly code: string;
  readonly remedy: string;
  readonly details: Record<string, unknown>;

  constructor({ code, message, remedy, details = {}, cause }: ErrorFields) {
    super(message, { cause });
    this.code = code;
    this.remedy = remedy;
    this.details = details;
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const hasCode = (error: unknown, ...codes: string[]): error is CarryonError =>
  error instanceof CarryonError && codes.includes(error.code);

/** For `.catch`: gives undefined for an error with one of these codes, and throws any other. */
export function ignoring(...codes: string[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasCode(error, ...codes)) throw error;
  };
}

/** The same for a `CarryonError` of any code. Any other error is a bug, and must not be hidden. */
export function ignoreExpected(error: unknown): undefined {
  if (!(error instanceof CarryonError)) throw error;
}

/** Undefined if `work` throws a `CarryonError`. */
export function orUndefined<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch (error) {
    return ignoreExpected(error);
  }
}
