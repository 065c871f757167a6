import { basename, dirname, join } from "node:path";
import type { Machine } from "../../../io/machine.ts";
import { entriesOf } from "../../../io/read-files.ts";
import { asArray, asObject, asString, type JsonObject } from "../../../log/json.ts";
import { isoTime } from "../../../log/text.ts";
import type { UsageLimit } from "../../../log/types.ts";
import type { FoundSession } from "../common/agent.ts";
import { newestIn } from "../common/file-ends.ts";
import { ENDED, endedAt, limitUntil, type TurnState, WORKING } from "../common/turn-state.ts";
import { layeredSettings, settingsFiles } from "./settings.ts";

const DAY_SECONDS = 86_400;
/** It retries by itself after a shorter wait. */
const MIN_RESET_SECONDS = 60;

const secondsOf = (hours = "0", minutes = "0", seconds = "0"): number =>
  Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds);

const pacificSeconds = (ms: number): number =>
  secondsOf(
    ...new Date(ms).toLocaleTimeString("en-GB", { timeZone: "America/Los_Angeles", hourCycle: "h23" }).split(":"),
  );

/** Google's daily quotas reset at midnight, Pacific time. */
function secondsToDailyReset(now: Date): number {
  const wait = DAY_SECONDS - pacificSeconds(now.getTime());
  // That is an hour out on a day when the clocks change.
  const past = pacificSeconds(now.getTime() + wait * 1000);
  return wait - past + (past > DAY_SECONDS / 2 ? DAY_SECONDS : 0);
}

/** Its interface takes a Google login's limit for a busy model, which by default it retries unseen and without end. */
export function hiddenLimitWarning(machine: Machine): string | undefined {
  const setting = layeredSettings(machine);
  const hasLogin = setting("security", "auth", "selectedType").at(-1) === "oauth-personal";
  if (!hasLogin || setting("ui", "errorVerbosity").at(-1) === "full") return undefined;
  return (
    "With a Google login, Gemini CLI keeps retrying at its limit and logs nothing, so the relay would not move on. " +
    `Set ui.errorVerbosity to "full" in ${settingsFiles(machine, machine.cwd)[0]}.`
  );
}

/** Reads the text of an error, as it is logged or printed. */
export function limitInText(text: string, now: Date): UsageLimit | undefined {
  const after = (seconds: number): UsageLimit => limitUntil(Math.floor(now.getTime() / 1000) + seconds);
  const wait = /quota will reset after (?:(\d+)h)?(?:(\d+)m(?!s))?(?:([\d.]+)s)?/.exec(text);
  if (wait) {
    const seconds = secondsOf(wait[1], wait[2], wait[3]);
    return seconds >= MIN_RESET_SECONDS ? after(seconds) : undefined;
  }
  return text.includes("exhausted your daily quota") ? after(secondsToDailyReset(now)) : undefined;
}

export function limitIn({ type, content, timestamp }: JsonObject): UsageLimit | undefined {
  const at = type === "error" ? isoTime(timestamp) : undefined;
  const text = asString(content) ?? asString(asObject(asArray(content)[0]).text) ?? "";
  return at === undefined ? undefined : limitInText(text, new Date(at));
}

function stateAfter(record: JsonObject): TurnState | undefined {
  // A failure is followed by further errors, which give advice.
  if (record.type === "error") return limitIn(record) && endedAt(isoTime(record.timestamp), limitIn(record));
  if (record.type === "gemini") return asArray(record.toolCalls).length > 0 ? WORKING : ENDED;
  return record.type === "user" ? WORKING : undefined;
}

/**
 * If the opening message of a resumed session fails, the error is logged for the empty session that Gemini CLI began
 * with: in a file beside this one, with the same end to its name.
 */
function limitOfOpening(path: string): TurnState | undefined {
  const ending = /-\w{8}\.jsonl$/.exec(path)?.[0];
  const others = entriesOf(dirname(path)).filter(
    ({ name }) => ending && name.endsWith(ending) && name !== basename(path),
  );
  if (others.length === 0) return undefined;
  const since = newestIn(path, (record) => stateAfter(record) && isoTime(record.timestamp)) ?? "";
  return others
    .map(({ name }) => newestIn(join(dirname(path), name), stateAfter))
    .find((state) => state?.is === "limited" && state.at >= since);
}

export function turnState({ path }: FoundSession): TurnState | undefined {
  const state = path.endsWith(".jsonl") ? newestIn(path, stateAfter) : undefined;
  return state === WORKING ? (limitOfOpening(path) ?? state) : state;
}
