import { groupBy } from "../../audit/group-by.ts";
import type { Machine } from "../../io/machine.ts";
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

const labelOf = ({ name, title }: SessionInfo): string => name ?? title;

function table(sessions: Row[], machine: Machine): string[] {
  const now = machine.now();
  const folders = new Map([...new Set(sessions.map(({ cwd }) => cwd))].map((cwd) => [cwd, tilde(cwd ?? "", machine)]));
  const folderOf = ({ cwd }: SessionInfo): string => folders.get(cwd) ?? "";
  const longest = (text: (session: Row) => string): number =>
    sessions.reduce((most, session) => Math.max(most, columnsOf(text(session))), 6);
  const idColumns = longest(({ id }) => id);
  const agentColumns = longest(({ agent }) => agent);
  const folderColumns = Math.min(longest(folderOf), Math.max(12, Math.floor(terminalWidth() / 5)));
  const hasBranches = sessions.some(({ branch }) => branch !== null);
  const branchColumns = Math.min(
    longest(({ branch }) => branch ?? ""),
    Math.max(8, Math.floor(terminalWidth() / 8)),
  );
  const taken = idColumns + agentColumns + folderColumns + (hasBranches ? branchColumns + 2 : 0);
  const titleColumns = Math.max(12, terminalWidth() - taken - 19);
  const row = (id: string, agent: string, when: string, folder: string, branch: string, title: string): string[] => [
    cell(id, idColumns),
    cell(agent, agentColumns),
    cell(when, 10),
    cell(truncate(folder, folderColumns, "end"), folderColumns),
    ...(hasBranches ? [cell(truncate(branch, branchColumns, "end"), branchColumns)] : []),
    cell(title, titleColumns).trimEnd(),
  ];
  // Each line of work stands under its newest session.
  const rows = [...groupBy(sessions, ({ lineage }) => lineage).values()].flatMap((line) =>
    line.map((session, index) => {
      const own = labelOf(session);
      const title = index === 0 ? own : `└ earlier${own === labelOf(line[0] ?? session) ? "" : `: ${own}`}`;
      const origin = session.machine === undefined ? "" : `[${session.machine}] `;
      const [id = "", ...rest] = row(
        session.id,
        session.agent,
        ago(session.updatedAt, now),
        folderOf(session),
        session.branch ?? "",
        origin + (index === 0 && session.limit ? `[${limitText(session.limit, now)}] ` : "") + title,
      );
      return index === 0 ? [paint("cyan", id), ...rest].join("  ") : paint("dim", [id, ...rest].join("  "));
    }),
  );
  return [paint("dim", row("ID", "AGENT", "UPDATED", "FOLDER", "BRANCH", "TITLE").join("  ")), ...rows];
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
      if (rows.push({ ...listed.info, branch: repositories.branchOf(listed) ?? null }) > end) break;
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
