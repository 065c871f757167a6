// Finishes each `forget --text` that recorded its intent and was then interrupted.
import { messageOf } from "../../log/errors.ts";
import type { Workspace } from "../../sessions/workspace.ts";
import type { ForgottenText } from "../../store/archive.ts";
import { isDamage } from "../../store/errors.ts";
import { fingerprintFinder } from "../../store/scrub/finders.ts";
import { Scrubber } from "../../store/scrub/scrubber.ts";
import type { SyncReport } from "../sync/job.ts";
import { isRefusal } from "./intent.ts";
import { findOrReportDamage, forgetText, planForgetText } from "./text.ts";

/** Only the string's hash was recorded, so the string itself is taken from the first session that holds it. */
function textOf({ machine, store: { archive } }: Workspace, pending: ForgottenText): string | undefined {
  const find = fingerprintFinder([pending]);
  let text: string | undefined;
  const scrubber = new Scrubber((bytes) => {
    const spans = find(bytes);
    text ??= spans[0] && bytes.toString("utf8", ...spans[0]);
    return spans;
  });
  for (const id of archive.sessionIds()) {
    if (text === undefined) findOrReportDamage(archive, id, scrubber, machine.now().toISOString());
  }
  return text;
}

async function finish(workspace: Workspace, pending: ForgottenText): Promise<void> {
  const { archive } = workspace.store;
  const stamps = (): string => archive.sessionIds().reduce((all, id) => all + archive.changeStamp(id), "");
  const [before, found] = archive.snapshot(() => [stamps(), textOf(workspace, pending)]);
  const text =
    found ??
    archive.transaction(() => {
      const arrived = stamps() === before ? undefined : textOf(workspace, pending);
      if (arrived === undefined) archive.forgetting.addText(pending);
      return arrived;
    });
  if (text === undefined) archive.forgetting.sweep();
  else forgetText(workspace, await planForgetText(workspace, text));
}

/** One that cannot be finished is added to `failed`. */
export async function finishForgetting(workspace: Workspace, failed: SyncReport["failed"]): Promise<void> {
  const { archive } = workspace.store;
  for (const pending of archive.forgetting.pendingTexts()) {
    try {
      await finish(workspace, pending);
    } catch (error) {
      if (isRefusal(error)) archive.transaction(() => archive.forgetting.dropPendingText(pending));
      else if (!isDamage(error)) throw error;
      const remedy = isRefusal(error) ? error.remedy : "`carryon verify --repair` finishes it.";
      const reason = `An interrupted \`forget --text\` was not finished. ${messageOf(error)} ${remedy}`;
      failed.push({ path: archive.path, reason });
    }
  }
}
