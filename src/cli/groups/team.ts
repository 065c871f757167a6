import type { Command } from "commander";
import { defineCommand } from "../define.ts";
import { choice, count, port } from "../options.ts";

const DATABASE = "a SQLite file or postgres://… (default: $CARRYON_DATABASE_URL, else server.db in the data folder)";
const BUCKET = "with PostgreSQL: an S3 bucket for artifacts, as https://ENDPOINT/NAME (default: $CARRYON_S3_BUCKET)";

export function defineTeam(program: Command): void {
  program.commandsGroup("Run governed sessions for a team:");

  defineCommand(program, {
    usage: "serve",
    summary: "Serve governed sessions over HTTP",
    examples: [
      ["carryon serve", "on SQLite; the first start on a terminal shows an API key"],
      ["carryon serve --database postgres://db/app --host 0.0.0.0", "one of several replicas"],
      ["carryon serve --policy policy.json --check", "only check the policy"],
    ],
    load: () => import("../commands/serve.ts"),
  })
    .option("--port <n>", "0 picks a free one", port, 7420)
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .option("--database <url>", DATABASE)
    .option("--bucket <url>", BUCKET)
    .option("--connections <n>", "with PostgreSQL: the most connections (default: 10)", count)
    .option("--policy <file>", "lifetimes, channel rules, retention, limits, the webhook and JWT issuers")
    .option("--check", "check the policy and exit")
    .addOption(
      choice("--log-level <level>", "the least that is logged", "level", ["info", "warn", "error", "silent"]).default(
        "info",
      ),
    );

  defineCommand(program, {
    usage: "keys <action> [name-or-id]",
    summary: "Create, list or revoke the server's API keys",
    choices: { action: ["create", "list", "revoke"] },
    examples: [
      ["carryon keys create admin --tenant acme", "a new tenant's first key"],
      ["carryon keys create bot --permissions read,run", "a key for an agent"],
      ["carryon keys list --tenant acme", "that tenant's keys"],
      ["carryon keys revoke KEY_ID", "stop a key from working"],
    ],
    load: () => import("../commands/keys.ts"),
  })
    .option("--tenant <name>", "the tenant, which needs no other set-up", "default")
    .option(
      "--permissions <list>",
      "of read, converse, run, grant, attest, operate, privacy, admin (default: the first three; all for a tenant's first key)",
    )
    .option("--scope <json>", 'such as {"customers": ["north"], "dataClass": "internal"}')
    .option("--valid-for <duration>", "such as 90d")
    .option("--database <url>", DATABASE);

  defineCommand(program, {
    usage: "copy-database",
    summary: "Copy the server's SQLite database into PostgreSQL",
    examples: [["carryon copy-database --to postgres://db/app", "run it again to bring over what has changed"]],
    load: () => import("../commands/copy-database.ts"),
  })
    .option("--from <file>", "the SQLite file (default: server.db in the data folder)")
    .option("--to <url>", "postgres://… (default: $CARRYON_DATABASE_URL)")
    .option("--bucket <url>", BUCKET);
}
