import { rmSync } from "node:fs";
import { join } from "node:path";
import { writeClaudeSession } from "./data/claude-session.ts";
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

const MB = 1e6;

/** Each move starts with no archive, which is the slowest case. */
function moveOf(bytes: number, firstOutput = 0) {
  const home = newHome();
  const { id, path } = writeClaudeSession(home, bytes, textSource(1), firstOutput);
  const job = {
    peak: 0,
    floor: () => floorOf([path]),
    move() {
      for (const folder of [".local", ".codex"]) rmSync(join(home, folder), { recursive: true, force: true });
      const { ms, megabytes } = measureNode([CLI, "continue", id, "--in", "codex", "--json"], home);
      job.peak = Math.max(job.peak, megabytes);
      return ms;
    },
  };
  return job;
}

function measureSmall() {
  const small = moveOf(2 * MB);
  const [bare, version, smallMs] = interleaved(
    15,
    bareNode,
    () => timeNode([CLI, "--version"]),
    () => small.move(),
  );
  reportRatio("carryon --version", version, "node -e 0", bare, 2);
  reportRatio("move of 2 MB", smallMs, "node -e 0", bare, 6);
}

function measureLarge() {
  const large = moveOf(100 * MB);
  const [floor, largeMs] = interleaved(3, large.floor, () => large.move());
  reportRatio("move of 100 MB", largeMs, "the floor", floor, 5);
  reportLimit("  its peak memory", large.peak, "MB", 600);
}

function measureLine() {
  const line = moveOf(0, 50 * MB);
  const [floor, lineMs] = interleaved(3, line.floor, () => line.move());
  reportRatio("move of a 50 MB line", lineMs, "the floor", floor);
  reportLimit("  its peak memory", line.peak, "MB", 1500);
}

function measureHuge() {
  const [large, huge] = [moveOf(100 * MB), moveOf(1000 * MB)];
  const hugeMs = huge.move();
  reportRatio("move of 1 GB", hugeMs, "the floor", huge.floor());
  reportRatio("  a tenth of that", hugeMs / 10, "the move of 100 MB", large.move(), 1.25);
  reportLimit("  its peak memory", huge.peak, "MB", 1500);
}

const PARTS = { small: measureSmall, large: measureLarge, line: measureLine, huge: measureHuge };

for (const name of process.env.MOVE_PARTS?.split(",") ?? Object.keys(PARTS)) PARTS[name]();
