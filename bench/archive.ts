import { spawnSync } from "node:child_process";
import {
  appendFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { homeOf } from "./data/claude-home.ts";
import { writeClaudeSession } from "./data/claude-session.ts";
import { hasRealSessions, writeRealSessions } from "./data/real-home.ts";
import { textSource } from "./data/text.ts";
import {
  bareNode,
  CLI,
  floorOf,
  interleaved,
  measureNode,
  newHome,
  reportLimit,
  reportRatio,
  timeNode,
} from "./support.ts";

const sizeOf = (paths: string[]) => paths.reduce((sum, path) => sum + statSync(path).size, 0);

function ripgrep(query: string, home: string) {
  const start = performance.now();
  const args = ["--fixed-strings", "--ignore-case", "--count", "--no-ignore", query, join(home, ".claude")];
  const { error, status } = spawnSync("rg", args, { stdio: "ignore" });
  if (error || status === 2) throw new Error("This benchmark needs ripgrep (`rg`) on the PATH.");
  return performance.now() - start;
}

const QUERIES = {
  "a rare word": "wogoxy",
  "a word in most outputs": "await",
  "a phrase": "return undefined",
  "a path": "src/hu/le.ts",
  nothing: "zebrafish",
};

const archiveIn = (home: string) => join(home, ".local/share/carryon");

function firstSync(home: string) {
  rmSync(archiveIn(home), { recursive: true, force: true });
  return measureNode([CLI, "sync"], home);
}

function measureFirstSync(label: string, home: string, paths: string[], target: { ratio: number; percent: number }) {
  const bytes = sizeOf(paths);
  let peak = 0;
  const [floor, first] = interleaved(
    bytes > 5e8 ? 1 : 3,
    () => floorOf(paths),
    () => {
      const { ms, megabytes } = firstSync(home);
      peak = Math.max(peak, megabytes);
      return ms;
    },
  );
  reportRatio(`first sync of ${label}`, first, "the floor", floor, target.ratio);
  reportLimit("  its peak memory", peak, "MB", 500);
  const stored = sizeOf(readdirSync(archiveIn(home)).map((name) => join(archiveIn(home), name)));
  reportLimit("  the archive against the sources", (100 * stored) / bytes, "%", target.percent);
}

function measureGenerated(label: string, bytes: number, sessions: number, searchTarget?: number) {
  const { home, paths } = homeOf(bytes, sessions);
  const command = (...args: string[]) => timeNode([CLI, ...args], home);
  measureFirstSync(label, home, paths, { ratio: 6, percent: 55 });

  const [bare, again, list] = interleaved(
    11,
    bareNode,
    () => command("sync"),
    () => command("list"),
  );
  reportRatio("  a sync with no change", again, "node -e 0", bare, 5);
  reportRatio("  list", list, "node -e 0", bare, 5);
  for (const [what, query] of Object.entries(QUERIES)) {
    const typed = query.includes(" ") ? `"${query}"` : query;
    const [rg, ms] = interleaved(
      7,
      () => ripgrep(query, home),
      () => command("search", typed),
    );
    reportRatio(`  search for ${what}`, ms, "ripgrep", rg, searchTarget);
  }
  rmSync(home, { recursive: true });
}

function measureReal(sessions: number, withImages: boolean) {
  if (!hasRealSessions) return console.log("real sessions: skipped, because ../shared/corpus is absent");
  const home = newHome();
  const paths = writeRealSessions(home, sessions, { withImages });
  const label = `${Math.round(sizeOf(paths) / 1e6)} MB of real sessions ${withImages ? "with" : "without"} images`;
  measureFirstSync(label, home, paths, { ratio: 2.2, percent: 28 });
  rmSync(home, { recursive: true });
}

function measureRealLookups(sessions: number) {
  if (!hasRealSessions) return console.log("real sessions: skipped, because ../shared/corpus is absent");
  const home = newHome();
  writeRealSessions(home, sessions);
  const command = (...args: string[]) => timeNode([CLI, ...args], home);
  const [bareBefore, unsynced] = interleaved(5, bareNode, () => command("list"));
  reportRatio(`list of ${sessions} real sessions before any sync`, unsynced, "node -e 0", bareBefore);
  command("sync");
  const [bare, list, rare, common] = interleaved(
    15,
    bareNode,
    () => command("list"),
    () => command("search", "xdist"),
    () => command("search", "error"),
  );
  reportRatio("  list after it", list, "node -e 0", bare, 2.5);
  reportRatio("  search for a rare word", rare, "node -e 0", bare, 3);
  reportRatio("  search for a common word", common, "node -e 0", bare, 3);
  rmSync(home, { recursive: true });
}

function measureFolders() {
  const [one, hundred] = [1, 100].map((folders) => {
    const home = newHome();
    const text = textSource(1);
    for (let session = 0; session < 3000; session++) {
      const { path } = writeClaudeSession(home, 1, text);
      const folder = `${dirname(path)}-${session % folders}`;
      mkdirSync(folder, { recursive: true });
      renameSync(path, join(folder, basename(path)));
    }
    return () => firstSync(home).ms;
  });
  const [inOne, inHundred] = interleaved(3, one, hundred);
  reportRatio("first sync of 3,000 sessions in one folder", inOne, "in 100 folders", inHundred, 1.1);
}

/** Archives a session of about this many events. Each call then appends a turn, and times the sync. */
function growingSession(events: number) {
  const home = newHome();
  const { path } = writeClaudeSession(home, 4500 * events + 3e6);
  const lines = readFileSync(path, "utf8").split(/(?<=\n)/);
  const isPrompt = (line: string) => line.includes('"message":{"role":"user","content":"');
  const ends = lines.flatMap((line, index) => (index >= events && isPrompt(line) ? index : []));
  writeFileSync(path, lines.slice(0, ends[0]).join(""));
  timeNode([CLI, "sync"], home);
  return () => {
    appendFileSync(path, lines.slice(ends.shift(), ends[0]).join(""));
    return timeNode([CLI, "sync"], home);
  };
}

function measureTurn() {
  const [long, short] = interleaved(9, growingSession(20_000), growingSession(2000));
  reportRatio("sync after one new turn at 20,000 events", long, "at 2,000", short, 1.5);
}

const PARTS = {
  small: () => measureGenerated("100 MB in 200 sessions", 1e8, 200),
  large: () => measureGenerated("1 GB in 2,000 sessions", 1e9, 2000, 0.7),
  real: () => measureReal(532, true),
  text: () => measureReal(880, false),
  lookups: () => measureRealLookups(273),
  folders: measureFolders,
  turn: measureTurn,
};

for (const name of process.env.ARCHIVE_PARTS?.split(",") ?? Object.keys(PARTS)) PARTS[name]();
