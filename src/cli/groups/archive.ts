import { type Command, Option } from "commander";
import type { Role } from "../../archive/search/entries.ts";
import { defineCommand } from "../define.ts";
import { choice, count, withFilters } from "../options.ts";

export function defineArchive(program: Command): void {
  program.commandsGroup("Keep, find and erase sessions:");

  defineCommand(program, {
    usage: "sync",
    summary: "Archive the sessions of all agents",
    examples: [
      ["carryon sync", "save what has changed"],
      ["carryon sync --watch", "and keep up as agents write"],
    ],
    load: () => import("../commands/sync.ts"),
  })
    .option("--watch", "keep running")
    .option("--again <session>", "let a forgotten session into the archive again");

  const search = defineCommand(program, {
    usage: "search <query...>",
    summary: "Search every session, best match first",
    examples: [
      ["carryon search rounding bug", "events with both words"],
      ["carryon search why is the cart total wrong", "or the sessions that come closest"],
      [`carryon search '"connection refused"' --since 2w`, "a phrase, in the last two weeks"],
      ["carryon search discount --file src/cart.ts", "in sessions that touched that file"],
      ["carryon search -- --no-verify", "a query that starts with a dash"],
    ],
    load: () => import("../commands/search.ts"),
  });
  withFilters(search, "events")
    .option("--file <path>", "only sessions that read or changed this file")
    .addOption(
      choice("--role <role>", "only what this role said", "role", [
        "user",
        "assistant",
        "tool",
        "note",
      ] satisfies Role[]),
    )
    .option("--exact", "no looser matches")
    .option("--limit <n>", "at most this many hits (default: 20)", count)
    .option("--page <n>", "a later page of hits", count);

  defineCommand(program, {
    usage: "restore <session>",
    summary: "Put an archived session back where its agent finds it",
    examples: [
      ["carryon restore 3f2a", "as it last was"],
      ["carryon restore 3f2a --source-version 1", "as it was before its file was rewritten"],
    ],
    load: () => import("../commands/restore.ts"),
  })
    .option("--cwd <dir>", "where the project is now; for another folder than its own, a copy is made")
    .option("--source-version <n>", "an earlier version of its files, from 1", count);

  defineCommand(program, {
    usage: "verify [session]",
    summary: "Check the archive, or one session, for damage",
    examples: [
      ["carryon verify", "everything"],
      ["carryon verify 3f2a", "one session, and print its heads"],
      ["carryon verify --repair", "and mend what is damaged"],
    ],
    load: () => import("../commands/verify.ts"),
  }).option("--repair", "save all that can be read or fetched again into a new archive");

  defineCommand(program, {
    usage: "forget [session]",
    summary: "Erase a session, or a string everywhere, from the archive",
    examples: [
      ["carryon forget 3f2a --source", "that session, and its agent's own file"],
      ["carryon forget 3f2a --remote --dry-run", "what would go, here and at providers"],
      ["carryon forget --text -", "a pasted key, from standard input"],
    ],
    needs: { "--base-url": "--remote" },
    load: () => import("../commands/forget.ts"),
  })
    .addOption(
      new Option("--text <string>", "erase this string from every session; `-` reads it from standard input").conflicts(
        ["lineage", "source", "remote"],
      ),
    )
    .option("--lineage", "also its forks and the sessions that it was moved from or to")
    .option("--source", "also delete the agent's own files")
    .option("--remote", "also delete what it alone created at providers, with the keys in the environment")
    .option("--base-url <url>", "with --remote: a server that may be sent your key, besides the API's maker")
    .option("--dry-run", "show what would go and what would remain, and change nothing")
    .option("-y, --yes", "do not ask first");
}
