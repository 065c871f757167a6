import { isTarget } from "../formats/agents/common/agent.ts";
import type { Machine } from "../io/machine.ts";
import type { LoadedSession } from "../sessions/load.ts";
import { IMPORTED } from "../sessions/provenance.ts";
import { destinationFolder } from "./destination.ts";
import type { Moved } from "./execute.ts";
import { resumeModeFor, startCommand } from "./start-mode.ts";

/** How to go on with a session where it is, with nothing written. Undefined if its agent cannot open it there. */
export function resumeInPlace(machine: Machine, { info, onDisk, mode }: LoadedSession): Moved | undefined {
  if (!onDisk || !isTarget(onDisk.agent) || onDisk.fingerprint.startsWith(IMPORTED)) return undefined;
  const { agent, path } = onDisk;
  const cwd = destinationFolder(machine, info.cwd);
  if (agent.canResume?.(path, machine, cwd) === false) return undefined;
  const start = resumeModeFor(machine, agent, cwd, mode);
  const command = startCommand(agent, info.nativeId, agent.modelSettings(machine, cwd), start);
  return { agent: agent.name, id: info.nativeId, path, cwd, command, ledger: [], warnings: [] };
}
