// Keeps `prepare` out of a packed package. Only an install from git needs it, but npm warns of it in a tarball too.
import { linkSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";

// npm runs `prepack` and `postpack` in the package's folder.
const ORIGINAL = ".cache/package.original.json";
const PACKED = ".cache/package.packed.json";

if (process.argv[2] === "restore") renameSync(ORIGINAL, "package.json");
else {
  const manifest = JSON.parse(readFileSync("package.json", "utf8"));
  delete manifest.scripts.prepare;
  mkdirSync(".cache", { recursive: true });
  rmSync(ORIGINAL, { force: true });
  linkSync("package.json", ORIGINAL);
  writeFileSync(PACKED, `${JSON.stringify(manifest, null, 2)}\n`);
  renameSync(PACKED, "package.json");
}
