import type { VNode } from "preact";
import type { ListEntry, SessionListing } from "../../src/server/ui/protocol.ts";
import { agentTitle, fileName } from "../shared/format.ts";

export interface Filter {
  text: string;
  agent: string;
  folder: string;
  days: string;
}

export const NO_FILTER: Filter = { text: "", agent: "", folder: "", days: "" };

export const sinceOf = ({ days }: Filter): number | undefined =>
  days ? Date.now() - Number(days) * 86_400_000 : undefined;

const folded = (text: string): string => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

/** By what the list itself shows, which needs no server. Only that can say which sessions are `inFolder`. */
export function matching(sessions: ListEntry[], filter: Filter, inFolder?: Set<string>): ListEntry[] {
  const words = folded(filter.text).split(/\s+/).filter(Boolean);
  const since = sinceOf(filter) ?? -Infinity;
  return sessions.filter(({ id, nativeId, name, title, agent, cwd, branch, machine, updatedAt }) => {
    if ((filter.agent && agent !== filter.agent) || inFolder?.has(id) === false || Date.parse(updatedAt) < since)
      return false;
    const text =
      words.length > 0 ? folded([name, title, agentTitle(agent), fileName(cwd ?? ""), branch, machine].join(" ")) : "";
    return words.every(
      (word) => text.includes(word) || (word.length > 3 && [id, nativeId].some((own) => own.startsWith(word))),
    );
  });
}

function folderOptions(listed: string[], chosen: string): [string, string][] {
  const folders = chosen && !listed.includes(chosen) ? [chosen, ...listed] : listed;
  const uses = new Map<string, number>();
  for (const name of folders.map(fileName)) uses.set(name, (uses.get(name) ?? 0) + 1);
  return folders.map((folder) => [folder, uses.get(fileName(folder)) === 1 ? fileName(folder) : folder]);
}

export function Filters(props: {
  listing?: SessionListing;
  filter: Filter;
  onChange: (filter: Filter) => void;
}): VNode {
  const { listing, filter, onChange } = props;
  const agents = [...new Set([filter.agent, ...(listing?.sessions ?? []).map(({ agent }) => agent)])]
    .filter(Boolean)
    .sort();
  const menus: [keyof Filter, string, [value: string, label: string][]][] = [
    ["agent", "Agent", [["", "All agents"], ...agents.map((agent): [string, string] => [agent, agentTitle(agent)])]],
    ["folder", "Folder", [["", "All folders"], ...folderOptions(listing?.folders ?? [], filter.folder)]],
    [
      "days",
      "Time",
      [
        ["", "Any time"],
        ["1", "24 hours"],
        ["7", "7 days"],
        ["30", "30 days"],
      ],
    ],
  ];
  return (
    <div class="filters">
      {menus.map(([key, label, options]) => (
        <select
          key={key}
          aria-label={label}
          class={filter[key] ? "is-set" : undefined}
          value={filter[key]}
          onChange={(event) => onChange({ ...filter, [key]: event.currentTarget.value })}
        >
          {options.map(([value, name]) => (
            <option key={value} value={value}>
              {name}
            </option>
          ))}
        </select>
      ))}
    </div>
  );
}
