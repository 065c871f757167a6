import { type Agent, isTarget } from "../../formats/agents/common/agent.ts";
import { agentNamed } from "../../formats/agents/registry.ts";
import { asJsonLines } from "../../io/json-lines.ts";
import { statOf } from "../../io/read-files.ts";
import { CarryonError } from "../../log/errors.ts";
import type { PermissionMode } from "../../log/reading.ts";
import type { Source } from "../../log/source.ts";
import { counted } from "../../log/text.ts";
import { resumeModeFor, startCommand } from "../../move/start-mode.ts";
import { readWithinLimit } from "../../sessions/load.ts";
import { wasArchivedHere } from "../../sessions/provenance.ts";
import type { Workspace } from "../../sessions/workspace.ts";
import { archiveDamaged } from "../../store/errors.ts";
import { archivedSource } from "../../store/source-blocks.ts";
import { sourceFaults } from "../verify.ts";

export interface Restored {
  paths: string[];
  /** What resumes it, from `cwd`. Absent if that folder is not on this machine. */
  command?: string[];
  cwd?: string;
  /** Something was forgotten, so the bytes are not quite the agent's. */
  altered: boolean;
  /** The versions of its files that the archive has. */
  versions: number;
}

const notRestorable = (id: string, fault: string): CarryonError =>
  new CarryonError({
    code: "not_restorable",
    message: `Session ${id} ${fault}. Nothing was written.`,
    remedy: `Use \`carryon continue ${id} --in AGENT\` to go on with it.`,
  });

/** Files that cannot be read are restored all the same, as a session that asked. */
function recordedMode(agent: Agent, source: Source): PermissionMode | undefined {
  try {
    return readWithinLimit(agent, source).mode;
  } catch {
    return "ask";
  }
}

/** Puts a session's archived files back, all or none, and never over different ones. */
export async function restore({ machine, store }: Workspace, id: string, version?: number): Promise<Restored> {
  const record = await store.session(id);
  if (!record) {
    const message = `Session ${id} is not in the archive: only its agent has it.`;
    throw new CarryonError({ code: "not_archived", message, remedy: "Run `carryon sync` to archive it." });
  }
  const agent = record.source && agentNamed(record.source.format);
  if (!record.source || !agent) throw notRestorable(id, "has no files of a coding agent in the archive");
  if (!isTarget(agent)) throw notRestorable(id, `is ${agent.title}'s, whose store Carryon only reads`);
  const versions = record.source.version;
  const info = store.archive.sourceFiles(id, version);
  const source = archivedSource(store, id, version);
  if (!info || !source) {
    const message = `Session ${id} has ${counted(versions, "version")}, and no version ${version}.`;
    throw new CarryonError({ code: "usage", message, remedy: `Give --source-version a number from 1 to ${versions}.` });
  }
  const [fault] = sourceFaults(store.archive, id, info.version);
  if (fault) throw archiveDamaged(fault);
  // Agents read only JSON Lines, so a file that was saved as one JSON list is converted back.
  const [main, ...sides] = source.files;
  const native: Source = { ...source, files: [asJsonLines(main), ...sides] };
  const { cwd } = record;
  const session = { nativeId: record.header.nativeId, cwd: cwd ?? machine.cwd };
  const paths = await agent.restore(native, machine, session);
  const hasFolder = cwd === undefined || statOf(cwd)?.isDirectory();
  const recorded = recordedMode(agent, source);
  // An agent may take its permission mode from the file, and an imported file must not widen that.
  const mode = recorded === "plan" || wasArchivedHere(record, machine) ? recorded : "ask";
  const start = resumeModeFor(machine, agent, session.cwd, mode);
  return {
    paths,
    command: hasFolder
      ? startCommand(agent, session.nativeId, agent.modelSettings(machine, session.cwd), start)
      : undefined,
    cwd,
    altered: info.altered,
    versions,
  };
}
