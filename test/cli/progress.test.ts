import { afterEach, expect, test, vi } from "vitest";
import { withProgress } from "../../src/cli/present/progress.ts";

const CLEAR = "\r\x1b[K";

/** Stands in for standard error and the clock. */
function screen(stream: object, term = "xterm") {
  const written = [];
  const clock = vi.spyOn(process, "uptime").mockReturnValue(0);
  vi.spyOn(process, "stderr", "get").mockReturnValue({ ...stream, write: (text) => written.push(text) });
  vi.stubEnv("TERM", term);
  return { written, setTime: (ms) => clock.mockReturnValue(ms / 1000) };
}

/** Four steps, of which the first is too early to draw and the third too soon after the second. */
const fourSteps = (setTime) => (progress) => {
  for (const [index, ms] of [100, 300, 350, 400].entries()) {
    setTime(ms);
    progress(index + 1, 4);
  }
  return "result";
};

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

test("the bar appears once the work takes a while, and is cleared after it", async () => {
  const { written, setTime } = screen({ isTTY: true, columns: 80 });
  expect(await withProgress("Archiving", fourSteps(setTime))).toBe("result");
  expect(written).toEqual([
    `\rArchiving ${"█".repeat(12)}${"░".repeat(12)} 2/4`,
    `\rArchiving ${"█".repeat(24)} 4/4`,
    CLEAR,
  ]);
});

test("the bar fits a narrow terminal, and is cleared when the work fails", async () => {
  const { written, setTime } = screen({ isTTY: true, columns: 13 });
  const failing = withProgress("Archiving", (progress) => {
    setTime(300);
    progress(1, 2);
    throw new Error("disk full");
  });
  await expect(failing).rejects.toThrow("disk full");
  expect(written).toEqual(["\rArchiving ██", CLEAR]);
});

test.each([
  ["a pipe", false, "xterm"],
  ["a dumb terminal", true, "dumb"],
])("no bar is drawn on %s", async (_, isTTY, term) => {
  const { written, setTime } = screen({ isTTY }, term);
  await withProgress("Archiving", fourSteps(setTime));
  expect(written).toEqual([]);
});
