import { useCallback, useEffect, useState } from "preact/hooks";

/** A failure as the servers state it. */
export class ApiError extends Error {
  readonly code: string;
  readonly remedy: string;

  constructor({ code, message, remedy }: { code: string; message: string; remedy: string }) {
    super(message);
    this.code = code;
    this.remedy = remedy;
  }
}

export const asApiError = (error: unknown): ApiError =>
  error instanceof ApiError
    ? error
    : new ApiError({ code: "unreachable", message: "Carryon does not answer.", remedy: "Check that it still runs." });

/** The response, if it is a success. */
export async function checked(pending: Promise<Response>): Promise<Response> {
  const response = await pending;
  if (response.ok) return response;
  const body = (await response.json().catch(() => ({}))) as { error?: ApiError };
  throw new ApiError(body.error ?? { code: "http", message: `The server answered ${response.status}.`, remedy: "" });
}

export interface Resource<Value> {
  /** Stays while a newer one loads, and if that fails. */
  value?: Value;
  error?: ApiError;
  isLoading: boolean;
}

const RETRY_MS = 1000;

/**
 * Loads a value, and again whenever an input changes. An answer to an older question is dropped, and a question that
 * got no answer is asked again.
 */
export function useResource<Value>(
  load: (signal: AbortSignal) => Promise<Value | undefined>,
  inputs: unknown[],
): Resource<Value> & { retry: () => void } {
  const [attempt, setAttempt] = useState(0);
  const retry = (): void => setAttempt((count) => count + 1);
  const ask = useCallback(load, [...inputs, attempt]);
  const [answer, setAnswer] = useState<{ value?: Value; error?: ApiError; to?: unknown }>({});
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    ask(signal).then(
      (value) => signal.aborted || setAnswer({ value, to: ask }),
      (failure: unknown) => {
        if (signal.aborted) return;
        const error = asApiError(failure);
        setAnswer(({ value }) => ({ value, error, to: ask }));
        if (error.code === "unreachable") setTimeout(() => signal.aborted || retry(), RETRY_MS);
      },
    );
    return () => controller.abort();
  }, [ask]);
  return { value: answer.value, error: answer.error, isLoading: answer.to !== ask, retry };
}

export const pause = (milliseconds: number): Promise<void> =>
  new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Work that a button starts. */
export function useAction<Value>(work: () => Promise<Value>): Resource<Value> & { start: () => void } {
  const [state, setState] = useState<Resource<Value>>({ isLoading: false });
  const start = (): void => {
    if (state.isLoading) return;
    setState({ isLoading: true });
    work().then(
      (value) => setState({ value, isLoading: false }),
      (error: unknown) => setState({ error: asApiError(error), isLoading: false }),
    );
  };
  return { ...state, start };
}
