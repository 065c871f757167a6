import { spawn } from "node:child_process";
import type { Machine } from "../../io/machine.ts";
import { findProgram } from "../../io/programs.ts";
import { CarryonError } from "../../log/errors.ts";
import type { UiServices } from "../../server/ui/api.ts";
import { startIndexer } from "../../server/ui/indexer.ts";
import { serveUi } from "../../server/ui/server.ts";
import { liveSessions } from "../../sessions/catalogue.ts";
import { type Workspace, withWorkspace } from "../../sessions/workspace.ts";
import type { CommandInput } from "../define.ts";
import { invocation } from "../launch.ts";
import { sessionIdOf } from "../open-session.ts";
import { stopRequested } from "../signals.ts";
import { isInteractive, paint, print, printJson, warn } from "../terminal.ts";

interface Options {
  port?: number;
  open: boolean;
}

const CANNOT_WRITE = new Set(["permission_denied", "read_only", "disk_full"]);

function openBrowser(url: string, machine: Machine): void {
  const { platform, env } = machine;
  const openers: Partial<Record<NodeJS.Platform, string[]>> = {
    darwin: ["open"],
    win32: ["rundll32", "url.dll,FileProtocolHandler"],
  };
  // Without a display, xdg-open starts a text browser, which would only use up the ticket.
  const [name, ...args] = openers[platform] ?? (env.DISPLAY || env.WAYLAND_DISPLAY ? ["xdg-open"] : []);
  const program = name && findProgram(name, machine);
  if (!program) return;
  spawn(program, [...args, url], { env, stdio: "ignore", detached: true })
    .on("error", (error) => warn(`Cannot open a browser: ${error.message}`))
    .unref();
}

async function fragmentOf(workspace: Workspace, reference?: string, event?: string): Promise<string> {
  if (reference === undefined) return "";
  const id = await sessionIdOf(workspace, reference);
  if ((await workspace.store.session(id)) || liveSessions(workspace.machine).has(id))
    return `#/${encodeURIComponent(id)}${event ? `/${event}` : ""}`;
  throw new CarryonError({
    code: "session_not_found",
    message: "The page shows the agents' sessions and the archive's, and this file is in neither.",
    remedy: "Add it with `carryon import FILE` first.",
  });
}

export async function run({ args: [reference], options, machine, cited }: CommandInput<Options>): Promise<void> {
  let hasBegun = false;
  const serve = async (workspace: Workspace): Promise<void> => {
    hasBegun = true;
    const place = await fragmentOf(workspace, reference, cited);
    const indexer = startIndexer(machine);
    try {
      // Nobody watches the terminal for ssh's questions.
      const eraseInVaults: UiServices["eraseInVaults"] = async (report) =>
        (await import("./forget-vault.ts")).eraseInVaults(workspace, report, { unattended: true });
      const ui = await serveUi({ workspace, indexer, invocation: invocation(machine), eraseInVaults }, options.port);
      const stopped = stopRequested();
      if (options.json) printJson({ url: ui.url + place });
      else print(paint("cyan", ui.url + place));
      if (!options.json && isInteractive()) {
        print("The address holds a key to your sessions. Ctrl-C stops the page.");
        if (options.open) openBrowser(ui.ticketUrl + place, machine);
      }
      await stopped;
      await ui.close();
    } finally {
      await indexer.stop();
    }
  };
  await withWorkspace(machine, "write", serve).catch((error: unknown) => {
    if (hasBegun || !(error instanceof CarryonError && CANNOT_WRITE.has(error.code))) throw error;
    warn(`${error.message} The page can only read.`);
    return withWorkspace(machine, "read", serve);
  });
}
