// A page is named from the checkout's root, or by an absolute path.
import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { ROOT } from "../client/examples.ts";
import { inlineTokensOf, tokensOf } from "./pages.ts";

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

export function linksIn(page: string) {
  return inlineTokensOf(page).flatMap((token) => {
    const target = token.attrGet("href") ?? token.attrGet("src");
    if (target === null || URL.canParse(target)) return [];
    const [file, anchor] = decodeURI(target).split("#");
    return { target, path: file ? join(dirname(page), file) : page, anchor };
  });
}

/** Those that lead to no file, or to a heading that it lacks. */
export const brokenLinksIn = (page: string) =>
  linksIn(page)
    .filter(({ path, anchor }) => !existsSync(resolve(ROOT, path)) || (anchor && !anchorsOf(path).includes(anchor)))
    .map(({ target }) => target);
