import { eventOf } from "../log/chain.ts";
import { CarryonError } from "../log/errors.ts";
import { newEventId } from "../log/ids.ts";
import { hasFormOfId, lastNaming, MAX_NAME_LENGTH, nameKey } from "../log/name.ts";
import { forgottenIn } from "../store/archive.ts";
import type { LoadedSession } from "./load.ts";
import { saveLoadedSource } from "./save-source.ts";
import type { Workspace } from "./workspace.ts";

/** The name as it is stored. Refuses one that could not stand for a session on a command line. */
export function checkedName(given: string): string {
  const name = given.toWellFormed().normalize().replace(/\s+/g, " ").trim();
  const refuse = (fault: string, remedy = "Choose another name."): never => {
    throw new CarryonError({ code: "usage", message: `The name ${fault}.`, remedy });
  };
  if (!name) refuse("is empty", "Give a name, or add --clear to remove the present one.");
  if (name.length > MAX_NAME_LENGTH) refuse(`is longer than ${MAX_NAME_LENGTH} characters`, "Choose a shorter one.");
  if (/\p{Cc}/u.test(name)) refuse("holds a control character");
  if (/[/\\]/.test(name)) refuse("holds a slash, so it would be read as a path", "Use a hyphen or a space.");
  if (name.startsWith("-")) refuse("starts with a hyphen, so it would be read as a flag");
  if (nameKey(name) === "last") refuse('"last" already stands for the newest session');
  if (hasFormOfId(name)) refuse("has the form of a session's id");
  return name;
}

/**
 * Gives a session a name from `checkedName`, or with an empty one removes it. The sessions that it was moved from follow
 * if they had the same name, so that the old one does not lead to earlier work.
 */
export async function renameSession(workspace: Workspace, session: LoadedSession, name: string): Promise<void> {
  const { store, machine } = workspace;
  const { id, lineage, name: before } = session.info;
  const forgotten = forgottenIn(store);
  const refuse = (code: string, message: string, remedy: string): never => {
    throw new CarryonError({ code, message, remedy });
  };
  if (name === (before ?? "")) return;
  if (forgotten.hasSession(id))
    refuse("forgotten", `Session ${id} was forgotten.`, `To keep it again, run \`carryon sync --again ${id}\`.`);
  if ((forgotten.scrubber?.text(name) ?? name) !== name)
    refuse("forgotten", "The name holds a string that was forgotten.", "Choose another name.");
  const holder = (await store.sessions()).find(
    (other) => other.name !== undefined && other.header.lineage !== lineage && nameKey(other.name) === nameKey(name),
  );
  if (holder) {
    const remedy = `Choose another, or free it with \`carryon rename ${holder.header.id} --clear\`.`;
    refuse("name_taken", `Session ${holder.header.id} is already named "${holder.name}".`, remedy);
  }

  await saveLoadedSource(store, session);
  const journals = new Map([[id, (await store.journal(id)).map(eventOf)]]);
  for (const journal of before === undefined ? [] : journals.values()) {
    const from = journal.find((event) => event.type === "move" && event.direction === "from");
    if (from?.type === "move" && (await store.session(from.session))?.name === before)
      journals.set(from.session, (await store.journal(from.session)).map(eventOf));
  }
  // Together, so that they share one commit.
  await Promise.all(
    [...journals].map(([each, journal]) => {
      // The present name may come from a machine whose clock is ahead.
      const ms = Math.max(machine.now().getTime(), Date.parse(lastNaming(journal)?.at ?? "") + 1 || 0);
      const at = new Date(ms).toISOString();
      return store.append({ session: each, events: [{ type: "update", id: newEventId(), at, name }] });
    }),
  );
}
