import { type Command, Option } from "commander";
import { defineCommand } from "../define.ts";
import { amount, choice, count, withFilters } from "../options.ts";

export function defineSessions(program: Command, targets: string[]): void {
  program.commandsGroup("Move and read sessions:");

  defineCommand(program, {
    usage: "continue [session]",
    summary: "Continue a session in another agent",
    examples: [
      ["carryon continue --in codex", "this folder's latest work"],
      ["carryon continue 3f2a --in claude", "that session"],
      ["carryon continue last --in pi --dry-run", "only show what would travel"],
      ["carryon continue --in codex --model gpt-5 -- --search", "with a model, and Codex's own flags"],
    ],
    passesFlags: true,
    load: () => import("../commands/continue.ts"),
  })
    .option("--in <agent>", targets.join(", ").replace(/, (?=[^,]*$)/, " or "))
    .option("--model <model>", "open the agent on this model, and fit the history to it")
    .option("--prompt <text>", "send this message as the agent opens")
    .option("--cwd <dir>", "work in this folder instead of the session's own")
    .option("--budget <tokens>", "the most that the history may take (default: 60% of the target's window)", count)
    .addOption(
      choice("--history <mode>", "`full` also goes behind compactions; `handoff` starts clean", "history", [
        "live",
        "full",
        "handoff",
      ]).default("live"),
    )
    .option("--at <event>", "fork from this event instead of the end")
    .addOption(new Option("--keep-secrets", "send likely secrets, which are otherwise replaced").conflicts("redact"))
    .option("--redact", "also replace the secrets that this agent has had before")
    .addOption(
      new Option("--apply-changes", "apply the uncommitted changes that the session made elsewhere").conflicts("at"),
    )
    .option("--dry-run", "write nothing")
    .option("-y, --yes", "open the agent at once, without a pause to read what was left out")
    .option("--no-launch", "do not open the agent");

  defineCommand(program, {
    usage: "relay <agents...>",
    summary: "Run agents in turn, moving the work at each usage limit",
    examples: [
      ["carryon relay claude codex gemini", "start in Claude Code"],
      ["carryon relay claude codex --continue", "on this folder's latest work"],
      ['carryon relay codex claude --unattended --prompt "Fix the tests"', "with no one watching"],
    ],
    passesFlags: true,
    load: () => import("../commands/relay.ts"),
  })
    .option("--continue", "start on this folder's latest work, not on a new session")
    .addOption(new Option("--session <session>", "start on this session").conflicts("continue"))
    .option("--prompt <text>", "the first message; with no terminal, the task")
    .option("--unattended", "run as with no terminal, also on one")
    .option("--model <model>", "the first agent's model; its own flags go after --")
    .option("--keep-secrets", "send likely secrets on every leg, which are otherwise replaced")
    .option("--countdown <seconds>", "how long a key can stop a hand-over", count, 10)
    .option("--max-legs <n>", "stop after this many runs of an agent", count, 20)
    .option("--max-wait <hours>", "stop if every agent is limited for longer", amount, 24)
    .option("--dry-run", "only show how it would start");

  const list = defineCommand(program, {
    usage: "list",
    summary: "List the sessions of all agents, newest first",
    examples: [
      ["carryon list --here", "this project's sessions"],
      ["carryon list --agent codex --since 3d", "Codex's, of the last three days"],
    ],
    load: () => import("../commands/list.ts"),
  });
  withFilters(list, "those last active")
    .option("--limit <n>", "at most this many (default: 20 on a terminal, else all)", count)
    .option("--page <n>", "a later page of sessions", count)
    .addOption(new Option("--all", "every session, also on a terminal").conflicts(["limit", "page"]));

  defineCommand(program, {
    usage: "rename <session> [name...]",
    summary: "Give a session a name, which works wherever its id does",
    examples: [
      ["carryon rename last coupons", "then: carryon continue coupons"],
      ["carryon rename 3f2a --clear", "remove its name"],
    ],
    load: () => import("../commands/rename.ts"),
  }).option("--clear", "remove the name");

  defineCommand(program, {
    usage: "show <session>",
    summary: "Read a session, or one event of it whole",
    examples: [
      ["carryon show last", "the conversation, with long output folded"],
      ["carryon show 3f2a --event k3x9a1bc", "one event, a page at a time"],
      ["carryon show 3f2a/k3x9a1bc", "the same, as `why` and handoffs cite it"],
      ["carryon show 3f2a --context k3x9a1bc", "what the model had at that step"],
    ],
    load: () => import("../commands/show.ts"),
  })
    .option("--event <event>", "print this event whole")
    .option("--follow", "with --event: also the events after it")
    .option("--keep-secrets", "with --event: do not replace likely secrets")
    .option("--page <n>", "with --event: this page of a long event, or `all`")
    .addOption(new Option("--context <event>", "what the model had in its context at this event").conflicts("event"))
    .addOption(
      new Option("--artifact <sha256>", "write an image's or file's bytes to standard output").conflicts([
        "event",
        "context",
        "json",
      ]),
    )
    .addOption(
      new Option("--stats", "what it cost to get to work, and the context's use").conflicts([
        "event",
        "context",
        "artifact",
      ]),
    )
    .option("--all", "also dead branches, sub-agents and the harness's own text")
    .option("--full", "fold nothing");
}
