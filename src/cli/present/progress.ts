const REDRAW_MS = 100;
const QUIET_MS = 300;
const CELLS = 24;

/** `performance` takes a millisecond to load. */
const elapsedMs = (): number => process.uptime() * 1000;

/** Runs `work` with a bar on standard error, if that is a terminal and the work is not over at once. */
export async function withProgress<Result>(
  label: string,
  work: (progress: (done: number, total: number) => void) => Promise<Result> | Result,
): Promise<Result> {
  let next = elapsedMs() + QUIET_MS;
  let width = 0;
  try {
    // Drawn by the work itself: a timer would not fire while the database is busy.
    return await work((done, total) => {
      if (elapsedMs() < next || !process.stderr.isTTY || process.env.TERM === "dumb") return;
      next = elapsedMs() + REDRAW_MS;
      const bar = "█".repeat(Math.floor((CELLS * done) / total)).padEnd(CELLS, "░");
      // A command may count one thing and then another, which makes the line shorter.
      const line = `${label} ${bar} ${done}/${total}`.padEnd(width).slice(0, (process.stderr.columns || 80) - 1);
      process.stderr.write(`\r${line}`);
      width = line.length;
    });
  } finally {
    if (width > 0) process.stderr.write("\r\x1b[K");
  }
}
