import { isAbsolute, resolve } from "node:path";
import { withCurrentIndex } from "../../archive/search/current-index.ts";
import { type Hit, type SearchOptions, search } from "../../archive/search/search.ts";
import type { Snippet } from "../../archive/search/snippet.ts";
import { groupBy } from "../../log/lists.ts";
import { headOf, tailOf } from "../../log/text.ts";
import { Repositories } from "../../sessions/repositories.ts";
import { type Workspace, withWorkspace } from "../../sessions/workspace.ts";
import type { CommandInput } from "../define.ts";
import { type Filters, isFiltered, type ResolvedFilters, resolveFilters, sessionsMatching } from "../filters.ts";
import { ago, cell } from "../present/format.ts";
import { withProgress } from "../present/progress.ts";
import { paint, print, printJson, terminalSafe, warn, terminalWidth } from "../terminal.ts";

interface Options extends Filters {
  file?: string;
  role?: string;
  limit?: number;
  page?: number;
  exact?: boolean;
}

async function searchOptionsOf(workspace: Workspace, options: Options): Promise<SearchOptions & ResolvedFilters> {
  const { file, role, exact, limit = 20, page = 1 } = options;
  const isFromHere = file !== undefined && (isAbsolute(file) || /^\.\.?[/\\]/.test(file));
  return {
    ...(await resolveFilters(workspace, options)),
    file: isFromHere ? resolve(workspace.machine.cwd, file) : file,
    role,
    exact,
    limit,
    offset: (page - 1) * limit,
  };
}

/** Undefined where neither a project nor a branch narrows the search. */
async function sessionsIn(workspace: Workspace, { folder, branch }: ResolvedFilters): Promise<string[] | undefined> {
  if (folder === undefined && branch === undefined) return undefined;
  const ids: string[] = [];
  const repositories = await Repositories.open(workspace);
  for await (const { id } of sessionsMatching(repositories, { folder, branch }, { archivedOnly: true })) ids.push(id);
  return ids;
}

function nothingFound(options: Options): string {
  if ((options.page ?? 1) > 1) return `There is no page ${options.page}.`;
  if (isFiltered(options) || options.file || options.role) return "Nothing found. Try it without the filters.";
  return options.exact ? "Nothing found. Try it without --exact." : "Nothing found.";
}

/** The part of a snippet that fits on a line, from shortly before its first match. */
function fitSnippet({ snippet, highlights }: Snippet, columns: number): Snippet {
  const first = highlights[0]?.[0] ?? 0;
  const cut = snippet.length > columns && first > columns / 3;
  const rest = cut ? `…${tailOf(snippet, snippet.length - first + Math.floor(columns / 3))}` : snippet;
  const shift = snippet.length - rest.length;
  const line = rest.length > columns ? `${headOf(rest, columns - 1)}…` : rest;
  return { snippet: line, highlights: highlights.map(([start, end]) => [start - shift, end - shift]) };
}

function highlighted({ snippet, highlights }: Snippet): string {
  let done = 0;
  const pieces = highlights.map(([start, end]) => {
    const plain = terminalSafe(snippet.slice(done, start));
    done = end;
    return plain + paint(["bold", "yellow"], terminalSafe(snippet.slice(start, end)));
  });
  return pieces.join("") + terminalSafe(snippet.slice(done));
}

const LOOSER = "Looser matches, with other forms of the words or only some of them:";

/** Each session's hits under its best one. */
function hitLines(hits: Hit[], now: Date): string[] {
  return [...groupBy(hits, ({ session }) => session).values()].flatMap((group) =>
    group.flatMap((hit, index) => {
      const facts = `${hit.agent}, ${ago(hit.at, now)}`;
      const title = cell(
        hit.name ?? hit.title,
        Math.max(20, terminalWidth() - hit.session.length - facts.length - 5),
      ).trimEnd();
      const heading = `${paint("cyan", terminalSafe(hit.session))}  ${paint("bold", title)}  ${paint("dim", terminalSafe(facts))}`;
      const label = terminalSafe(`${hit.event}  ${hit.thread === undefined ? hit.role : "sub-agent"}`).padEnd(19);
      const line = `  ${paint("dim", label)}  ${highlighted(process.stdout.isTTY ? fitSnippet(hit, Math.max(30, terminalWidth() - 23)) : hit)}`;
      return [...(index === 0 ? [heading] : []), line, ...(index === group.length - 1 ? [""] : [])];
    }),
  );
}

export async function run({ args, options, machine }: CommandInput<Options>): Promise<void> {
  // A mistake in a filter shows before the index is brought up to date, which can take a while.
  const wanted = await withWorkspace(machine, "read", (workspace) => searchOptionsOf(workspace, options));
  const { hits, more } = await withProgress("Indexing", (progress) =>
    withCurrentIndex(machine, { progress, warn }, async (workspace) =>
      search(workspace.store, args.join(" "), { ...wanted, sessions: await sessionsIn(workspace, wanted) }),
    ),
  );
  if (options.json) return printJson({ hits, more });
  const [best] = hits;
  if (!best) return print(nothingFound(options));
  const next = more ? `\nFor more, add --page ${(options.page ?? 1) + 1}.` : "";
  const hint = terminalSafe(`Read one with \`carryon show ${best.session} --event ${best.event}\`.${next}`);
  const [exact = [], looser = []] = [false, true].map((kind) =>
    hitLines(
      hits.filter((hit) => hit.looser === kind),
      machine.now(),
    ),
  );
  const heading = looser.length > 0 ? [paint("bold", LOOSER), ""] : [];
  print([...exact, ...heading, ...looser, paint("dim", hint)].join("\n"));
}
