import { hostname } from "node:os";
import type { Machine } from "../../io/machine.ts";
import { CarryonError } from "../../log/errors.ts";
import { counted } from "../../log/text.ts";
import { readVaults, type VaultSettings } from "../../sessions/vaults.ts";
import { withWorkspace } from "../../sessions/workspace.ts";
import { lastFailure } from "../../vault/background.ts";
import { type Added, addVault, chooseVaults, removeVault } from "../../vault/manage.ts";
import { unsentSessions } from "../../vault/send-sessions.ts";
import { keyPath } from "../../vault/vault.ts";
import type { CommandInput } from "../define.ts";
import { tilde } from "../present/format.ts";
import { paint, print, printJson, prose, terminalSafe } from "../terminal.ts";
import { oneOf, usageError } from "../usage.ts";

interface Options {
  auto?: boolean;
  name?: string;
  json?: boolean;
}

const describe = (machine: Machine, settings: VaultSettings) => ({
  vault: settings.url,
  auto: settings.auto,
  machine: settings.machine,
  keyFile: keyPath(machine, settings),
});

async function askForKey(): Promise<string> {
  const { password } = await import("@clack/prompts");
  const answer = await password({ output: process.stderr, message: "There is a vault there. Its key" });
  if (typeof answer === "string") return answer;
  throw new CarryonError({
    code: "cancelled",
    message: "Nothing was changed.",
    remedy: "Give the key to join the vault.",
  });
}

function printAdded(machine: Machine, { settings, status, newKey }: Added, forgottenTexts: number): void {
  const place = tilde(settings.url, machine);
  const did = { created: "Made a new vault at", joined: "Joined the vault at", updated: "Still using the vault at" };
  print(prose(`${did[status]} ${place}. Your other machines will know this one as "${settings.machine}".`));
  if (newKey !== undefined) {
    print("", "Its key, which is shown only now:", "", `  ${paint("bold", newKey)}`, "");
    const copy = tilde(keyPath(machine, settings), machine);
    print(
      prose(
        `Keep it in your password manager. Your other machines need it, and without it nobody can open the vault. This machine's copy is ${copy}`,
      ),
      "",
    );
  }
  if (forgottenTexts > 0 && status !== "updated") {
    print(
      prose(
        `This machine forgot ${counted(forgottenTexts, "string")}. Its next push erases the same in the vault and on your other machines.`,
      ),
    );
  }
  const next =
    status === "joined"
      ? "Run `carryon pull` for its sessions, and `carryon push` to add this machine's."
      : "Run `carryon push` to send this machine's sessions.";
  const rule = settings.auto
    ? "The hooks and `sync --watch` push by themselves, and `continue` pulls first."
    : "Nothing is sent unless you ask.";
  print(prose(status === "updated" ? rule : `${next} ${rule}`));
}

async function add(machine: Machine, url: string | undefined, { auto, name, json }: Options): Promise<void> {
  if (url === undefined)
    throw usageError("The vault's address is missing.", "Use it as in `carryon vault add ~/Sync/carryon`.");
  const added = await addVault(machine, url, {
    auto,
    name,
    hostname:
      hostname()
        .replace(/\.local$/, "")
        .slice(0, 64) || "unnamed",
    key: machine.env.CARRYON_VAULT_KEY?.trim() || undefined,
    askForKey: process.stdin.isTTY && process.stderr.isTTY ? askForKey : undefined,
  });
  if (json) return printJson({ ...describe(machine, added.settings), status: added.status, key: added.newKey });
  // The key is shown even if the archive cannot be read.
  const texts = await withWorkspace(
    machine,
    "read",
    async ({ store }) => store.archive.forgetting.texts().length,
  ).catch(() => 0);
  printAdded(machine, added, texts);
}

async function list(machine: Machine, { json }: Options): Promise<void> {
  const vaults = await withWorkspace(machine, "read", async ({ store: { archive } }) =>
    readVaults(machine).map((settings) => ({
      ...describe(machine, settings),
      unsent: unsentSessions({ archive, id: settings.id }).length,
      failure: lastFailure(machine, settings),
    })),
  );
  if (json) return printJson({ vaults });
  if (vaults.length === 0) return print("This machine has no vault. `carryon vault add FOLDER` makes or joins one.");
  for (const { vault, auto, machine: name, keyFile, unsent, failure } of vaults) {
    const facts = [
      `this machine is "${name}"`,
      auto ? "automatic" : "only when asked",
      `${counted(unsent, "archived session")} to push`,
    ];
    print(paint("cyan", terminalSafe(tilde(vault, machine))), terminalSafe(`  ${facts.join(" · ")}`));
    print(paint("dim", terminalSafe(`  Key: ${tilde(keyFile, machine)}`)));
    if (failure !== undefined) print(paint("yellow", prose(`  The last push failed. ${failure}`)));
  }
}

async function remove(machine: Machine, url: string | undefined, { json }: Options): Promise<void> {
  const [settings, another] = chooseVaults(machine, url);
  if (another) throw usageError("This machine has more than one vault.", "Name one from `carryon vault list`.");
  await withWorkspace(machine, "write", async (workspace) => removeVault(workspace, settings));
  const removed = describe(machine, settings);
  if (json) return printJson(removed);
  print(
    prose(
      `This machine no longer uses the vault at ${tilde(settings.url, machine)}. The vault and the sessions here are unchanged.`,
    ),
  );
  print(prose(`Its key stays, in case it is the only copy: ${tilde(removed.keyFile, machine)}`));
}

export async function run({ args: [given = "", url], options, machine }: CommandInput<Options>): Promise<void> {
  const action = oneOf("action", given, ["add", "list", "remove"]);
  if (action === "add") return add(machine, url, options);
  if (options.auto !== undefined || options.name !== undefined) {
    throw usageError(
      "--auto and --name go with `vault add`.",
      "To change them, run `carryon vault add` again with the same address.",
    );
  }
  return action === "list" ? list(machine, options) : remove(machine, url, options);
}
