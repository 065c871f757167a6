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

/** Code Assist's, which a Google login uses. */
const google = (resetsAt: Date) => {
  const wait = `${seconds(resetsAt) - seconds(new Date())}s`;
  const type = (name) => ({ "@type": `type.googleapis.com/google.rpc.${name}` });
  const error = {
    code: 429,
    status: "RESOURCE_EXHAUSTED",
    message: `You have exhausted your capacity on this model. Your quota will reset after ${wait}.`,
    details: [
      { ...type("ErrorInfo"), reason: "QUOTA_EXHAUSTED", domain: "cloudcode-pa.googleapis.com" },
      { ...type("RetryInfo"), retryDelay: wait },
    ],
  };
  return jsonAnswer({ error }, 429);
};

/** An API key's. It resets at midnight, Pacific time, so no test may count on what resets before it. */
export const googleDailyLimitAnswer = () =>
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
  const inThreeDays = new Date(Date.now() + 3 * 86_400_000).toISOString().slice(5, 19).replace("T", " ");
  const alibaba = {
    code: "insufficient_quota",
    message: `Your token-plan 1-week quota has been exhausted. The quota will reset at ${inThreeDays} UTC.`,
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
  (api.startsWith("anthropic") ? anthropic : api.startsWith("openai") ? openai : google)(resetsAt);
