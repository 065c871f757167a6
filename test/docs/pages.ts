// The manual, as its readers see it: every Markdown page, and each command's help.
import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Command } from "commander";
import MarkdownIt from "markdown-it";
import { createProgram } from "../../src/cli/program.ts";
import { ROOT } from "../client/examples.ts";

export interface Block {
  /** A page and its line, or a command's help. */
  where: string;
  page?: string;
  language: string;
  text: string;
}

const markdownIn = (folder: string) =>
  readdirSync(join(ROOT, folder), { recursive: folder !== "." })
    .map((name) => join(folder, String(name)))
    .filter((path) => path.endsWith(".md"));

export const PAGES = [".", "docs", "examples", "test"].flatMap(markdownIn).sort();

export const tokensOf = (page: string) => new MarkdownIt().parse(readFileSync(resolve(ROOT, page), "utf8"), {});
export const inlineTokensOf = (page: string) => tokensOf(page).flatMap(({ children }) => children ?? []);

/** An indented block holds commands. */
export const BLOCKS: Block[] = PAGES.flatMap((page) =>
  tokensOf(page)
    .filter(({ type }) => type === "fence" || type === "code_block")
    .map(({ info, content, map }) => ({
      where: `${page}:${map[0] + 1}`,
      page,
      language: info.trim() || "sh",
      text: content,
    })),
);

export function helpOf(command: Command) {
  let text = "";
  command.configureOutput({ writeOut: (piece) => void (text += piece), getOutHasColors: () => false }).outputHelp();
  return text;
}

/** Examples in a help are alternatives, so each is a block of its own. */
export const HELP_BLOCKS: Block[] = createProgram().commands.flatMap((command) => {
  const [, examples = ""] = /^Examples:\n((?: .*\n)*)/m.exec(helpOf(command)) ?? [];
  const lines = examples.split("\n").filter((line) => /^\s*[^\s#]/.test(line));
  return lines.map((text) => ({
    where: `${command.name()} --help`,
    language: "sh",
    text: text.replace(/(?<=\S) {2,}.*/, ""),
  }));
});
