// Bundles each page, `web/NAME/main.tsx`, to NAME.js and NAME.css, and the HTML export's renderer to document.cjs.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { runInThisContext } from "node:vm";
import { build } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));
const BROWSERS = ["chrome123", "firefox140", "safari17.5"];

/** The options that give the pages each agent's title and colour, from the registries. */
async function agentLabels() {
  const contents = `export * from "./agents/registry.ts"; export * from "./documents/chats.ts";`;
  const stdin = { contents, resolveDir: join(root, "src/formats") };
  const options = { bundle: true, write: false, platform: "node", format: "cjs", mainFields: ["module", "main"] };
  const { outputFiles } = await build({
    ...options,
    stdin,
    define: { "import.meta.url": JSON.stringify(import.meta.url) },
  });
  const module = {};
  runInThisContext(`(module, require) => {${outputFiles[0].text}}`)(module, createRequire(import.meta.url));
  const { AGENTS, TARGETS, CHAT_FORMATS } = module.exports;
  const colors = AGENTS.map(({ name, color }) => `[data-agent="${name}"] { --agent: ${color}; }`).join("\n");
  const addColors = ({ path }) => ({ contents: readFileSync(path, "utf8") + colors, loader: "css" });
  return {
    define: {
      FORMAT_TITLES: JSON.stringify([...AGENTS, ...CHAT_FORMATS].map(({ name, title }) => [name, title])),
      TARGET_TITLES: JSON.stringify(TARGETS.map(({ title }) => title)),
    },
    plugins: [{ name: "agent-colors", setup: (bundler) => bundler.onLoad({ filter: /shared.base\.css$/ }, addColors) }],
  };
}

export async function buildWeb(outdir) {
  const common = {
    ...(await agentLabels()),
    absWorkingDir: root,
    outdir,
    bundle: true,
    minify: true,
    metafile: true,
    logLevel: "warning",
  };
  const pages = readdirSync(join(root, "web"))
    .map((name) => ({ in: `web/${name}/main.tsx`, out: name }))
    .filter((page) => existsSync(join(root, page.in)));
  const results = await Promise.all([
    build({
      ...common,
      entryPoints: [...pages, { in: "web/document/document.css", out: "document" }],
      format: "esm",
      // `turn` runs models and tools in Node, and no page calls it.
      external: ["./src/governance/turn/run.ts"],
      target: BROWSERS,
    }),
    build({
      ...common,
      entryPoints: { document: "web/document/render.tsx" },
      outExtension: { ".js": ".cjs" },
      platform: "node",
      mainFields: ["module", "main"],
      target: "node20.19",
    }),
  ]);
  const merged = (field) => Object.assign({}, ...results.map(({ metafile }) => metafile[field]));
  return { metafile: { inputs: merged("inputs"), outputs: merged("outputs") } };
}
