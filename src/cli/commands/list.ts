import type { Machine } from "../../io/machine.ts";
import { groupBy } from "../../log/lists.ts";
import type { SessionInfo } from "../../sessions/catalogue.ts";
import { withWorkspaceDespiteDamage } from "../../sessions/despite-damage.ts";
import { Repositories } from "../../sessions/repositories.ts";
import { columnsOf, truncate } from "../columns.ts";
import type { CommandInput } from "../define.ts";
import { type Filters, isFiltered, resolveFilters, sessionsMatching } from "../filters.ts";
import { ago, cell, limitText, tilde } from "../present/format.ts";
import { paint, print, printJson, warn, terminalWidth } from "../terminal.ts";

interface Options extends Filters {
  limit?: number;
  page?: number;
  all?: boolean;
}

const PAGE_SIZE = 20;

type Row = SessionInfo & { branch: string | null };

type Column = { width: number; cellOf: (text: string) => string };

const labelOf = ({ name, title }: SessionInfo): string => name ?? title;

/** Most of a column's texts repeat, so each is measured and cut once. */
function columnOf(texts: string[], maxWidth: number, shown = (text: string) => text): Column {
  const distinct = [...new Set(texts)];
  const width = Math.min(
    maxWidth,
    distinct.reduce((most, text) => Math.max(most, columnsOf(shown(text))), 6),
  );
  const cells = new Map(distinct.map((text) => [text, cell(truncate(shown(text), width, "end"), width)]));
  return { width, cellOf: (text) => cells.get(text) ?? cell(text, width) };
}

function table(sessions: Row[], machine: Machine): string[] {
  const now = machine.now();
  const idWidth = sessions.reduce((most, { id }) => Math.max(most, columnsOf(id)), 6);
  const agents = columnOf(
    sessions.map(({ agent }) => agent),
    Infinity,
  );
  const folders = columnOf(
    sessions.map(({ cwd }) => cwd ?? ""),
    Math.max(12, Math.floor(terminalWidth() / 5)),
    (cwd) => tilde(cwd, machine),
  );
  const branches = sessions.some(({ branch }) => branch !== null)
    ? columnOf(
        sessions.map(({ branch }) => branch ?? ""),
        Math.max(8, Math.floor(terminalWidth() / 8)),
      )
    : undefined;
  const taken = idWidth + agents.width + folders.width + (branches ? branches.width + 2 : 0);
  const titleWidth = Math.max(12, terminalWidth() - taken - 19);
  const afterId = (agent: string, when: string, folder: string, branch: string, title: string): string =>
    `  ${agents.cellOf(agent)}  ${cell(when, 10)}  ${folders.cellOf(folder)}  ` +
    `${branches ? `${branches.cellOf(branch)}  ` : ""}${cell(title, titleWidth).trimEnd()}`;
  const lines = [paint("dim", cell("ID", idWidth) + afterId("AGENT", "UPDATED", "FOLDER", "BRANCH", "TITLE"))];
  // Each line of work stands under its newest session.
  for (const line of groupBy(sessions, ({ lineage }) => lineage).values()) {
    for (const session of line) {
      const { id, agent, updatedAt, cwd, branch, limit } = session;
      const isNewest = session === line[0];
      const own = labelOf(session);
      const title = isNewest ? own : `└ earlier${own === labelOf(line[0] ?? session) ? "" : `: ${own}`}`;
      const origin = session.machine === undefined ? "" : `[${session.machine}] `;
      const stop = isNewest && limit ? `[${limitText(limit, now)}] ` : "";
      const rest = afterId(agent, ago(updatedAt, now), cwd ?? "", branch ?? "", origin + stop + title);
      lines.push(isNewest ? paint("cyan", cell(id, idWidth)) + rest : paint("dim", cell(id, idWidth) + rest));
    }
  }
  return lines;
}

export async function run({ options, machine }: CommandInput<Options>): Promise<void> {
  const { page = 1, all } = options;
  const isPaged = !all && (options.page !== undefined || (!options.json && process.stdout.isTTY));
  const limit = options.limit ?? (isPaged ? PAGE_SIZE : Infinity);
  const end = page * limit;
  const found = await withWorkspaceDespiteDamage(machine, "read", async (workspace) => {
    const repositories = await Repositories.open(workspace);
    const rows: Row[] = [];
    for await (const listed of sessionsMatching(repositories, await resolveFilters(workspace, options), { warn })) {
      // One more than is shown says whether there are more.
      if (rows.push(Object.assign(listed.info, { branch: repositories.branchOf(listed) ?? null })) > end) break;
    }
    if (workspace.warning) warn(workspace.warning);
    return rows;
  });
  const sessions = found.slice(page === 1 ? 0 : end - limit, end);
  const more = found.length > end;
  if (options.json) return printJson({ sessions, more });
  if (sessions.length === 0 && found.length > 0) {
    return print(`There is no page ${page}. The last is ${Math.ceil(found.length / limit)}.`);
  }
  if (sessions.length === 0) {
    return print(
      isFiltered(options)
        ? "No session matches. `carryon list` alone shows them all."
        : "No sessions found. `carryon doctor` shows where Carryon looks.",
    );
  }
  print(table(sessions, machine).join("\n"));
  const wantsFirstFew = options.limit !== undefined && options.page === undefined;
  if (more && !wantsFirstFew) print(paint("dim", `There are more: add --page ${page + 1}, or --all.`));
}
