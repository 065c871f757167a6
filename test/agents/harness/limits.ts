// What each provider answers when a plan's allowance is used up, and when it is only busy.
import { jsonAnswer } from "../../support/mock/index.ts";

const withHeaders = (answer, headers) => ({ ...answer, headers: { ...answer.headers, ...headers } });
const seconds = (at: Date) => Math.ceil(at.getTime() / 1000);

const anthropic = (resetsAt: Date) =>
  withHeaders(
    jsonAnswer(
      {
        type: "error",
        error: {
          type: "rate_limit_error",
          message: "This request would exceed your account's rate limit. Please try again later.",
        },
      },
      429,
    ),
    {
      "anthropic-ratelimit-unified-status": "rejected",
      "anthropic-ratelimit-unified-reset": String(seconds(resetsAt)),
      "anthropic-ratelimit-unified-representative-claim": "five_hour",
    },
  );

const openai = (resetsAt: Date) =>
  withHeaders(
    jsonAnswer(
      {
        error: {
          type: "usage_limit_reached",
          message: "The usage limit has been reached",
          plan_type: "plus",
          resets_at: seconds(resetsAt),
        },
      },
      429,
    ),
    {
      "x-codex-primary-used-percent": "100",
      "x-codex-primary-window-minutes": "300",
      "x-codex-primary-reset-at": String(seconds(resetsAt)),
    },
  );

const google = () =>
  jsonAnswer(
    {
      error: {
        code: 429,
        status: "RESOURCE_EXHAUSTED",
        message: "You exceeded your current quota, please check your plan and billing details.",
        details: [
          {
            "@type": "type.googleapis.com/google.rpc.QuotaFailure",
            violations: [{ quotaId: "GenerateRequestsPerDayPerProjectPerModel-FreeTier", quotaValue: "250" }],
          },
        ],
      },
    },
    429,
  );

/** A coding plan that any agent can be pointed at: Kimi's, or for OpenAI's API Alibaba's. */
export function planLimitAnswer(api: string) {
  const kimi = {
    type: "access_terminated_error",
    message: "You've reached your usage limit for this billing cycle. Your quota will be refreshed in the next cycle.",
  };
  const alibaba = {
    code: "insufficient_quota",
    message: "Your token-plan 1-week quota has been exhausted. The quota will reset at 01-02 09:25:00 UTC.",
  };
  const answer = api.startsWith("openai") ? jsonAnswer({ error: alibaba }, 429) : jsonAnswer({ error: kimi }, 403);
  // Not the providers' own. It only shortens the agents' retries.
  return withHeaders(answer, { "retry-after-ms": "1" });
}

/** OpenCode Go's, for Copilot CLI, which logs nothing of what a 403 says. The real one asks for a wait of hours. */
export const goLimitAnswer = () =>
  withHeaders(
    jsonAnswer({ type: "error", error: { type: "GoUsageLimitError", message: "5-hour usage limit reached." } }, 429),
    { "retry-after": "1" },
  );

export const usageLimitAnswer = (api: string, resetsAt: Date) =>
  api.startsWith("anthropic") ? anthropic(resetsAt) : api.startsWith("openai") ? openai(resetsAt) : google();
