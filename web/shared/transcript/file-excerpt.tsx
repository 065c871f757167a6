import type { VNode } from "preact";
import type { Snippet } from "../../../src/archive/search/snippet.ts";
import { grouped } from "../../../src/log/text.ts";
import { checked, useResource } from "../api.ts";
import { Loading, Problem } from "../controls.tsx";
import { withoutColours } from "../format.ts";
import { Code } from "./code.tsx";
import { matchesOf, quotedMatch } from "./hit.ts";

const AROUND = 4000;

function excerptOf(text: string, hit: Snippet): { text: string; line: number } | undefined {
  const matches = matchesOf(text, hit);
  const [at] = matches[quotedMatch(text, matches, hit)] ?? [];
  if (at === undefined) return undefined;
  const lineStart = text.indexOf("\n", at - AROUND) + 1;
  const start = at <= AROUND ? 0 : lineStart > 0 && lineStart <= at ? lineStart : at - AROUND;
  let line = 1;
  for (let end = text.indexOf("\n"); end !== -1 && end < at; end = text.indexOf("\n", end + 1)) line++;
  return { text: text.slice(start, at + AROUND) + (at + AROUND < text.length ? "…" : ""), line };
}

/** The part of a text file in which a search found its words, if it did. */
export function FileExcerpt({ url, hit }: { url: string; hit: Snippet }): VNode | null {
  const { value, error, isLoading, retry } = useResource(
    async (signal) => excerptOf(withoutColours(await (await checked(fetch(url, { signal }))).text()), hit),
    [url, hit],
  );
  if (error) return <Problem error={error} onRetry={retry} />;
  if (!value) return isLoading ? <Loading>Looking in the file…</Loading> : null;
  return (
    <>
      <p class="caption">Found at line {grouped(value.line)} of this file:</p>
      <Code text={value.text} />
    </>
  );
}
