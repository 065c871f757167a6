import type { FileSample, Target } from "../formats/agents/common/agent.ts";
import { testedVersion } from "../formats/agents/common/tested-versions.ts";
import type { Machine } from "../io/machine.ts";
import { CarryonError, orUndefined } from "../log/errors.ts";
import { sampleOf } from "../sessions/detect.ts";

const FILES_SAMPLED = 5;
/** A file with fewer records may be a session that never began, or a damaged one. */
const TELLING_RECORDS = 4;

/** The agent's latest session file that shows a format: its own, or one that is not known. */
function newestSample(agent: Target, machine: Machine): FileSample | undefined {
  const files = agent.find(machine).filter(({ path }) => agent.storageOf(path) === "lines");
  for (const { path } of files.sort((a, b) => b.updatedMs - a.updatedMs).slice(0, FILES_SAMPLED)) {
    const sample = sampleOf(path);
    const speaks = sample.records.length >= TELLING_RECORDS && /"(user|assistant)"/.test(sample.text);
    if (speaks || agent.recognizes(sample)) return sample;
  }
  return undefined;
}

/** An agent that cannot find a session silently starts an empty one, so an unknown store is refused before writing. */
export function checkStore(agent: Target, machine: Machine): void {
  // An unreadable file tells nothing about the format. The agent's own check, or the write, reports the error.
  const newest = orUndefined(() => newestSample(agent, machine));
  const isForeign = newest !== undefined && !agent.recognizes(newest);
  const layout =
    agent.unknownLayout?.(machine, newest) ??
    (isForeign ? `its latest session, ${newest.path}, is in another format` : undefined);
  if (layout === undefined) return;
  throw new CarryonError({
    code: "unknown_layout",
    message: `Carryon does not know how this ${agent.title} stores sessions: ${layout}. Nothing was written.`,
    remedy: `Update Carryon, or continue in another agent. This one was tested with ${agent.title} ${testedVersion(agent.name)}.`,
  });
}
