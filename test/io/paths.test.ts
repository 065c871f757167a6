import { mkdirSync, symlinkSync } from "node:fs";
import { join, posix } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { entryForFolder } from "../../src/formats/agents/common/settings.ts";
import { requireAgent } from "../../src/formats/agents/registry.ts";
import { isInside, isSamePath, pathInside, pathKey, plainPath, realPath } from "../../src/io/paths.ts";
import { tempFolder } from "../support/home.ts";

const SHOP = "C:\\Users\\Dev\\Work\\Shop";

test.each([
  ["win32", SHOP, "c:\\users\\dev\\work\\shop"],
  ["win32", SHOP, "C:/Users/Dev/Work/Shop/"],
  ["win32", SHOP, `\\\\?\\${SHOP}`],
  ["win32", SHOP, "C:\\Users\\Dev\\Work\\Blog\\..\\Shop"],
  ["win32", "\\\\server\\share\\Shop", "\\\\?\\UNC\\Server\\Share\\shop"],
  ["win32", "\\\\server\\share\\Shop", "//server/share/shop"],
  ["win32", "C:\\", "c:/"],
  ["linux", SHOP, "c:/users/dev/work/shop"],
  ["linux", "/mnt/c/Users/Dev/Shop", "/mnt/c/users/dev/shop"],
  ["linux", "/home/dev/shop", "/home/dev//shop/"],
  ["darwin", "/Users/Dev/Caf\u00e9", "/users/dev/cafe\u0301"],
] as const)("on %s, %s is %s", (platform, one, other) => {
  expect(isSamePath(one, other, platform)).toBe(true);
});

test.each([
  ["linux", "/home/dev/Shop", "/home/dev/shop"],
  ["linux", "/home/dev/caf\u00e9", "/home/dev/cafe\u0301"],
  ["linux", "/home/dev/a\\b", "/home/dev/a/b"],
  ["linux", "/mnt/data/Shop", "/mnt/data/shop"],
  ["win32", "C:\\caf\u00e9", "C:\\cafe\u0301"],
  ["win32", "C:\\Shop", "D:\\Shop"],
  ["win32", "\\\\server\\shop", "\\server\\shop"],
  ["win32", "\\\\server\\share", "\\\\stranger\\..\\server\\share"],
] as const)("on %s, %s is not %s", (platform, one, other) => {
  expect(isSamePath(one, other, platform)).toBe(false);
});

test("a path inside a folder keeps its own spelling, and a longer name is not inside", () => {
  expect(pathInside("c:\\users\\dev\\work\\shop", `\\\\?\\${SHOP}\\Src\\Cart.js`, "win32")).toBe("Src/Cart.js");
  expect(pathInside("/Users/\u0130/caf\u00e9", "/users/\u0130/cafe\u0301/A", "darwin")).toBe("A");
  expect(pathInside("C:\\", SHOP, "win32")).toBe("Users/Dev/Work/Shop");
  expect(pathInside("/", "/shop", "linux")).toBe("shop");
  expect(pathInside("/shop", "/shop/", "linux")).toBe("");
  for (const path of ["/shop-two", "/shop/../blog", "shop", "/"]) expect(isInside("/shop", path, "linux")).toBe(false);
});

test("an agent's settings for a folder are found under its own spelling of it", () => {
  for (const key of [SHOP.toLowerCase(), SHOP.replaceAll("\\", "/"), `\\\\?\\${SHOP}`])
    expect(entryForFolder({ [`${SHOP}s`]: "trusted", [key]: "untrusted" }, SHOP)).toBe("untrusted");
  expect(entryForFolder({ "/Shop": "trusted" }, "/blog")).toBeUndefined();
});

test("links are followed, also on the way to a file that is gone", () => {
  const folder = tempFolder();
  mkdirSync(join(folder, "private/tmp"), { recursive: true });
  symlinkSync("private/tmp", join(folder, "tmp"));
  expect(realPath(join(folder, "tmp/gone/cart.js"))).toBe(join(folder, "private/tmp/gone/cart.js"));
  expect(isSamePath(join(folder, "tmp/gone"), join(folder, "private/tmp/gone"))).toBe(true);
});

test("every agent's spelling of a Windows folder has one key, and holds the same files", () => {
  const names = fc.array(fc.stringMatching(/^[A-Za-z][A-Za-zÉé ]{0,6}$/), { minLength: 1, maxLength: 4 });
  const property = fc.property(names, names, (folder, rest) => {
    const path = `D:\\${folder.join("\\")}`;
    for (const spelling of [path.toLowerCase(), path.replaceAll("\\", "/"), `\\\\?\\${path}`, `${path}\\`]) {
      expect(pathKey(spelling, "win32")).toBe(pathKey(path, "win32"));
      expect(pathInside(spelling, `${path}\\${rest.join("\\")}`, "win32")).toBe(rest.join("/"));
    }
  });
  fc.assert(property, { seed: 1 });
});

test("on Windows Cline follows HOME, and other agents the user's profile", () => {
  const machine = { home: "/profile", cwd: "/", env: { HOME: "/home" }, platform: "win32" };
  expect(["cline", "codex"].map((name) => requireAgent(name).root(machine))).toEqual([
    "/home/.cline/data/sessions",
    "/profile/.codex",
  ]);
});

test("a plain path is the normal one, whether or not it needed a change", () => {
  const path = fc.string({ unit: fc.constantFrom("/", "/", ".", ".", "a") });
  fc.assert(
    fc.property(path, (text) => plainPath(text, "linux") === posix.normalize(text).replace(/(?<=.)\/$/, "")),
    { seed: 1, numRuns: 2000 },
  );
});
