const { existsSync, readdirSync, readFileSync } = require("node:fs");
const path = require("node:path");

// The layers of docs/architecture.md. A folder imports from the rows above its own, and from the
// neighbours in its own row that are named here.
const rows = [
  { log: [] },
  { context: [] },
  {
    io: [],
    store: ["io"],
    "formats/agents": ["io"],
    "formats/providers": ["io", "formats/agents"],
    "formats/documents": ["io"],
  },
  {
    sessions: [],
    move: ["sessions"],
    relay: ["sessions", "move"],
    archive: ["sessions", "move"],
    client: ["sessions", "move"],
    gateway: ["sessions", "move", "client"],
    audit: ["sessions", "move", "archive"],
    continuity: ["sessions", "move", "archive", "client"],
    vault: ["sessions", "move", "archive"],
    governance: ["sessions", "client"],
  },
  { server: [], mcp: [], frameworks: ["server"], cli: ["server", "mcp"] },
];

// An agent whose definition says `forkOf` may import that agent's code.
const agents = path.join(__dirname, "src/formats/agents");
const forks = readdirSync(agents).flatMap((name) => {
  const index = path.join(agents, name, "index.ts");
  const parent = existsSync(index) && /forkOf: "([\w-]+)"/.exec(readFileSync(index, "utf8"))?.[1];
  return parent ? [[name, parent]] : [];
});

const anyOf = (folders) => `^src/(${folders.join("|")})/`;

const layerRules = rows.flatMap((row, index) => {
  const above = rows.slice(0, index).flatMap(Object.keys);
  return Object.entries(row).map(([folder, neighbours]) => ({
    name: `layer-${folder.replace("/", "-")}`,
    severity: "error",
    from: { path: anyOf([folder]) },
    to: { path: "^src/", pathNot: anyOf([folder, ...neighbours, ...above]) },
  }));
});

module.exports = {
  forbidden: [
    ...layerRules,
    { name: "no-cycles", severity: "error", from: {}, to: { circular: true } },
    {
      name: "every-folder-has-a-row",
      severity: "error",
      from: { path: "^src/[^/]+/", pathNot: anyOf(rows.flatMap(Object.keys)) },
      to: {},
    },
    {
      name: "model-and-folds-do-no-io",
      severity: "error",
      from: { path: anyOf(["log", "context"]) },
      to: { dependencyTypes: ["core"], pathNot: "^(node:)?(crypto|path)$" },
    },
    {
      name: "only-the-store-knows-its-tables",
      severity: "error",
      from: { pathNot: "^src/store/" },
      to: { path: "^src/store/(sqlite|postgres)/", pathNot: "^src/store/postgres/postgres-store\\.ts$" },
    },
    {
      // The formats read and write other programs' databases.
      name: "only-the-store-and-formats-run-sql",
      severity: "error",
      from: { path: "^src/", pathNot: "^src/(store/|formats/|io/sqlite\\.ts$)" },
      to: { path: "^src/io/sqlite\\.ts$|^(node:)?sqlite$|node_modules/pg/" },
    },
    {
      name: "no-format-knows-another",
      severity: "error",
      from: { path: "^src/formats/([^/]+)/([^/]+)/", pathNot: anyOf(forks.map(([fork]) => `formats/agents/${fork}`)) },
      to: { path: "^src/formats/[^/]+/[^/]+/", pathNot: "^src/formats/$1/($2|common)/" },
    },
    ...forks.map(([fork, parent]) => ({
      name: `${fork}-knows-only-its-parent`,
      severity: "error",
      from: { path: `^src/formats/agents/${fork}/` },
      to: { path: "^src/formats/[^/]+/[^/]+/", pathNot: `^src/formats/agents/(${fork}|${parent}|common)/` },
    })),
    {
      name: "only-the-registry-knows-an-agent",
      severity: "error",
      from: { path: "^src/", pathNot: "^src/(formats/agents|frameworks/claude-agent)/" },
      to: { path: "^src/formats/agents/[^/]+/", pathNot: "^src/formats/agents/common/" },
    },
  ],
  options: { doNotFollow: { path: "node_modules" }, tsPreCompilationDeps: true },
};
