import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { ROOT } from "../client/examples.ts";
import { brokenLinksIn, linksIn } from "./links.ts";
import { inlineTokensOf, PAGES } from "./pages.ts";

test.each(PAGES)("each link in %s leads to a file, and to a heading that it has", (page) => {
  expect(brokenLinksIn(page)).toEqual([]);
});

test("no page of the package links out of it: source and tests are named by their paths", () => {
  const isPacked = (path: string) => ["README.md", "LICENSE", ...manifest.files].includes(path.split("/")[0]);
  const links = PAGES.filter(isPacked).flatMap(linksIn);
  expect(links.filter(({ path }) => !isPacked(path))).toEqual([]);
});

test("each path of the repository that a page names exists", () => {
  const spans = PAGES.flatMap(inlineTokensOf).filter(({ type }) => type === "code_inline");
  // A folder in capitals stands for any name.
  const paths = spans
    .map(({ content }) => content)
    .filter((text) => /^(src|test|scripts)\/[\w./-]+$/.test(text) && !/\/[A-Z]+\//.test(text));
  expect(paths).toContain("src/store/store.ts");
  expect(paths.filter((path) => !existsSync(join(ROOT, path)))).toEqual([]);
});

test("every page of docs/ can be reached from the README", () => {
  const reached = new Set(["README.md"]);
  for (const page of reached) for (const { path } of linksIn(page)) if (PAGES.includes(path)) reached.add(path);
  expect(PAGES.filter((page) => page.startsWith("docs/") && !reached.has(page))).toEqual([]);
});

test("each test that the threat model cites is still in its file", () => {
  const page = readFileSync(join(ROOT, "docs/threat-model.md"), "utf8");
  const cited = [...page.matchAll(/`(test\/[^`]+)`(?:: "([^"]+)")?/g)].map(([, path, title]) => ({ path, title }));
  expect(cited).not.toEqual([]);
  expect(cited.filter(({ path, title }) => !title || !readFileSync(join(ROOT, path), "utf8").includes(title))).toEqual(
    [],
  );
});
