import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../client/examples.ts";
import { inlineTokensOf, PAGES, tokensOf } from "./pages.ts";

/** As GitHub makes them. */
function anchorsOf(page: string) {
  const slugs = tokensOf(page)
    .flatMap((token, index, all) => (all[index - 1]?.type === "heading_open" ? token : []))
    .map(({ children }) => children.map(({ content }) => content).join(""))
    .map((title) =>
      title
        .toLowerCase()
        .replace(/[^\p{L}\p{N} _-]/gu, "")
        .replaceAll(" ", "-"),
    );
  return slugs.map((slug, index) => {
    const repeats = slugs.slice(0, index).filter((earlier) => earlier === slug).length;
    return repeats === 0 ? slug : `${slug}-${repeats}`;
  });
}

function linksIn(page: string) {
  return inlineTokensOf(page).flatMap((token) => {
    const target = token.attrGet("href") ?? token.attrGet("src");
    if (target === null || URL.canParse(target)) return [];
    const [file, anchor] = decodeURI(target).split("#");
    return { target, path: file ? join(dirname(page), file) : page, anchor, title: token.attrGet("title") };
  });
}

test.each(PAGES)("each link in %s leads to a file, and to a heading that it has", (page) => {
  const isBroken = ({ path, anchor }) => !existsSync(join(ROOT, path)) || (anchor && !anchorsOf(path).includes(anchor));
  expect(
    linksIn(page)
      .filter(isBroken)
      .map(({ target }) => target),
  ).toEqual([]);
});

test("every page of docs/ can be reached from the README", () => {
  const reached = new Set(["README.md"]);
  for (const page of reached) for (const { path } of linksIn(page)) if (PAGES.includes(path)) reached.add(path);
  expect(PAGES.filter((page) => page.startsWith("docs/") && !reached.has(page))).toEqual([]);
});

test("each test that the threat model cites is still in its file", () => {
  const cited = linksIn("docs/threat-model.md").filter(({ path }) => path.startsWith("test/"));
  expect(cited).not.toEqual([]);
  expect(cited.filter(({ path, title }) => !title || !readFileSync(join(ROOT, path), "utf8").includes(title))).toEqual(
    [],
  );
});
