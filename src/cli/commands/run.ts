import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { agentRunBy, proxiedCommand } from "../../gateway/run.ts";
import { startGateway } from "../../gateway/server.ts";
import type { GatewayReport } from "../../gateway/types.ts";
import { withWorkspace } from "../../sessions/workspace.ts";
import type { CommandInput } from "../define.ts";
import { launch } from "../launch.ts";
import { isInteractive, printJson, printNotice, warn } from "../terminal.ts";
import { configFrom, printReport, type RoutingFlags } from "./gateway-options.ts";

/** How long to wait for open requests after the program has exited. */
const GRACE_MS = 1000;
const MAX_HELD_WARNINGS = 20;

export function run({ args, options, machine }: CommandInput<RoutingFlags>): Promise<number> {
  const config = configFrom(options, machine);
  const agent = agentRunBy(args[0] ?? "")?.name;
  const recorded = new Set<string>();
  // An agent uses the whole screen, so warnings wait until it exits. Only errors are printed at once.
  const held = agent && isInteractive() ? new Set<string>() : undefined;
  function report(news: GatewayReport): void {
    if (news.session) recorded.add(news.session);
    if (news.level === "error" || (news.level === "warning" && !held)) printReport(news);
    if (news.level !== "info" && held && held.size < MAX_HELD_WARNINGS) held.add(news.message);
  }

  return withWorkspace(machine, "write", async (workspace) => {
    const gateway = await startGateway({ workspace, config, agent, folder: machine.cwd, report });
    let hasRun = false;
    const scratch = mkdtempSync(join(tmpdir(), "carryon-run-"));
    try {
      const { command, env, warnings } = proxiedCommand(gateway, args, machine, scratch);
      // Standard output is the program's own, unless JSON was asked for.
      if (options.json) printJson({ url: gateway.url });
      else printNotice(`Recording through ${gateway.origin}`);
      for (const warning of warnings) warn(warning);
      const code = await launch(command, machine.cwd, { ...machine, env });
      hasRun = true;
      return code;
    } finally {
      const sessions = await gateway.stop(GRACE_MS);
      rmSync(scratch, { recursive: true, force: true });
      for (const message of held ?? []) warn(message);
      for (const id of recorded) if (await workspace.store.session(id)) sessions.push(id);
      const message =
        sessions.length === 0
          ? "No request for a reply came through the gateway."
          : sessions.length === 1
            ? `Recorded. See it with: carryon show ${sessions.join("")}`
            : `Recorded ${sessions.length} sessions. See them with: carryon list`;
      if (hasRun) printNotice(message);
    }
  });
}
