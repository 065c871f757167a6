import type { Destination, ModelSettings, Target } from "../formats/agents/common/agent.ts";
import { isWider, nearestMode, type StartMode } from "../formats/agents/common/permissions.ts";
import { agentNamed } from "../formats/agents/registry.ts";
import type { Machine } from "../io/machine.ts";
import { CarryonError } from "../log/errors.ts";
import type { PermissionMode } from "../log/reading.ts";

/** The mode that a session was in. Where it has no record of that, its agent's settings tell, if it ran here. */
export function modeOf(
  machine: Machine,
  { agent, mode }: { agent: string; mode: PermissionMode | undefined },
  localFolder: string | undefined,
): PermissionMode {
  if (mode !== undefined || localFolder === undefined) return mode ?? "ask";
  const permissions = agentNamed(agent)?.permissions?.(machine, localFolder);
  return permissions?.unrecorded ?? permissions?.usual ?? "ask";
}

/**
 * How to start an agent so that it may do no more than `limit`, nor more than the user has set it to. Undefined if
 * its own settings will do. So a bypass of permissions is never carried: only those settings can give one.
 */
export function startModeFor(
  machine: Machine,
  target: Destination,
  cwd: string,
  limit: PermissionMode,
): StartMode | undefined {
  const permissions = target.permissions(machine, cwd);
  const { usual } = permissions;
  if (isWider(usual, limit)) {
    const start = nearestMode(permissions, limit);
    if (start.mode !== "full") return start;
    throw new CarryonError({
      code: "usage",
      message: `The settings in ${cwd} would let ${target.title} do more than the session could. Nothing was written.`,
      remedy: `Take ${target.title}'s permissions out of the project's settings, or paste what \`carryon handoff\` prints into it.`,
    });
  }
  // A session that asked is not left to settings, of which Carryon may not see all.
  return isWider(limit, "ask") ? undefined : nearestMode(permissions, usual);
}

/** How to start an agent on a session of its own, which recorded `mode`. Agents forget the flags that it began with. */
export const resumeModeFor = (
  machine: Machine,
  target: Target,
  cwd: string,
  mode: PermissionMode | undefined,
): StartMode | undefined => startModeFor(machine, target, cwd, modeOf(machine, { agent: target.name, mode }, cwd));

export const startCommand = (
  target: Target,
  nativeId: string,
  settings: ModelSettings,
  start: StartMode | undefined,
): string[] => [...target.resumeCommand(nativeId, settings), ...(start?.flags ?? [])];
