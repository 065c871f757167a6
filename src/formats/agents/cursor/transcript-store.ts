import { basename, dirname, join, sep } from "node:path";
import type { Machine } from "../../../io/machine.ts";
import { diskFile, entriesOf, filesUnder, statOf } from "../../../io/read-files.ts";
import { asString } from "../../../log/json.ts";
import { derivedFile, type Source } from "../../../log/source.ts";
import type { FoundSession } from "../common/agent.ts";
import { foundFile, liesIn } from "../common/file-store.ts";
import { jsonAt } from "../common/settings.ts";
import { DETAILS_FILE } from "./read-transcript.ts";

const FOLDER = "agent-transcripts";

/** Only a transcript in a folder of its own has sub-agents. */
const subAgentsOf = (path: string): string[] =>
  basename(path) === `${basename(dirname(path))}.jsonl`
    ? filesUnder(join(dirname(path), "subagents")).filter(
        (file) => file.endsWith(".jsonl") && liesIn(dirname(path), file),
      )
    : [];

/** Those whose id is not `known`. Of one session's transcripts, the newest form comes first. */
export function transcriptsIn(root: string, known: Set<string>): FoundSession[] {
  return entriesOf(join(root, "projects")).flatMap((project) => {
    const folder = join(root, "projects", project.name, FOLDER);
    const ids = new Set(entriesOf(folder).map(({ name }) => name.replace(/\.(jsonl|txt)$/, "")));
    return [...ids].flatMap((id) => {
      if (known.has(id)) return [];
      const path = [join(id, `${id}.jsonl`), `${id}.jsonl`, `${id}.txt`].map((name) => join(folder, name)).find(statOf);
      return (path && foundFile(path, id, subAgentsOf(path))) || [];
    });
  });
}

const slugOf = (name: string): string => name.replace(/[^A-Za-z\d]+/g, "-").replace(/^-|-$/g, "");

/** The folders that a slug may stand for. A slug has `-` for every separator, so the disk must be searched. */
function foldersNamed(slug: string, folder: string): string[] {
  if (slug === "") return [folder];
  try {
    return entriesOf(folder).flatMap((entry) => {
      const part = slugOf(entry.name);
      const path = join(folder, entry.name);
      const fits = part !== "" && `${slug}-`.startsWith(`${part}-`) && statOf(path)?.isDirectory();
      return fits ? foldersNamed(slug.slice(part.length + 1), path) : [];
    });
  } catch {
    // A folder that may not be listed holds no project of this user's.
    return [];
  }
}

function projectOf(project: string, { platform }: Machine): string | undefined {
  const trusted = asString(jsonAt(join(project, ".workspace-trusted")).workspacePath);
  if (trusted !== undefined) return trusted;
  const slug = slugOf(basename(project));
  const folders =
    platform === "win32" ? foldersNamed(slug.slice(2), `${slug.charAt(0)}:${sep}`) : foldersNamed(slug, sep);
  return folders.length === 1 ? folders[0] : undefined;
}

export function transcriptFiles(path: string, root: string, machine: Machine): Source["files"] {
  const folder = [dirname(path), dirname(dirname(path))].find((above) => basename(above) === FOLDER);
  const { birthtimeMs = 0, mtimeMs = 0 } = statOf(path) ?? {};
  const details = {
    cwd: folder && projectOf(dirname(folder), machine),
    createdAt: Math.min(birthtimeMs || mtimeMs, mtimeMs),
  };
  const subAgents = subAgentsOf(path).map((file) => diskFile(file, root));
  return [diskFile(path, root), ...subAgents, derivedFile(DETAILS_FILE, details)];
}
