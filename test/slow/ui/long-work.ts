// These tests share one server. Those that write come last.
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { withWorkspace } from "../../../src/sessions/workspace.ts";
import { PHONE, seriousViolations } from "../../support/browser.ts";
import * as log from "../../support/events.ts";
import { LONG_WORK, writeLongWork } from "../../ui/long-work.ts";
import { startUi } from "../../ui/running.ts";
import { archive, writeShowcase } from "../../ui/showcase.ts";
import { eventually, isInSight, visit } from "./tabs.ts";

/** The first row in sight, and where it lies. */
const placeOf = (page) =>
  page.evaluate(() => {
    const top = document.querySelector(".scroller")?.getBoundingClientRect().top;
    const row = [...document.querySelectorAll(".row")].find((one) => one.getBoundingClientRect().bottom > top);
    return row && [row.id, Math.round(row.getBoundingClientRect().top - top)];
  });

/** The marked words that nothing covers and no box has scrolled away. */
const marksInSight = (page) =>
  page.evaluate(() =>
    [...(CSS.highlights.get("hit") ?? [])].flatMap((range) => {
      const { x, y, height } = range.getClientRects()[0] ?? { x: -1, y: -1, height: 0 };
      const seen = document.elementFromPoint(x + 1, y + height / 2);
      return seen?.contains(range.startContainer)
        ? [range.startContainer.textContent.slice(range.startOffset, range.endOffset)]
        : [];
    }),
  );

/** Waits for the frame in which the page hears of it. */
const scrollBy = (transcript, pixels) =>
  transcript.evaluate(
    (scroller, top) =>
      new Promise((resolve) => {
        scroller.addEventListener("scroll", () => resolve(), { once: true });
        scroller.scrollBy(0, top);
      }),
    pixels,
  );

async function openHit(page, words) {
  await page.getByRole("searchbox").fill(words);
  await page
    .locator(".entry mark", { hasText: words.split(" ").at(-1) })
    .first()
    .click();
}

/** Keeps requests waiting until the result is called. */
async function hold(page, address) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  await page.route(address, (route) => released.then(() => route.continue()));
  return release;
}

export function longWorkSuite() {
  let ui;
  beforeAll(async () => {
    const home = realpathSync(mkdtempSync(join(tmpdir(), "carryon-")));
    const machine = {
      home,
      cwd: join(home, "shop"),
      env: { HOME: home },
      platform: process.platform,
      now: () => new Date(),
    };
    mkdirSync(machine.cwd);
    await writeShowcase(machine);
    writeLongWork(machine);
    const pulled = await archive(machine, { title: "Pulled", events: [log.user("Go.")] });
    await withWorkspace(machine, "write", async ({ store: { archive: database } }) =>
      database.transaction(() => database.setOrigin(pulled, { machine: "laptop" })),
    );
    ui = await startUi(machine);
    await ui.indexed();
    return async () => {
      await ui.stop();
      rmSync(home, { recursive: true });
    };
  });

  test("Back, Forward, a reload and a failed request keep the place, the open folds and the search", async () => {
    const { page, transcript, click } = await visit(ui, LONG_WORK);
    await transcript.getByText("Answer 159.").waitFor();
    await openHit(page, "narwhal");
    await eventually(() => marksInSight(page)).toEqual(["narwhal"]);
    await transcript.locator("summary", { hasText: "make all" }).click();
    await transcript.getByText("big.txt", { exact: true }).waitFor();
    await scrollBy(transcript, 77);
    await page.getByRole("searchbox").fill("one-cent");
    const place = await placeOf(page);
    const isBack = async () => {
      await eventually(() => placeOf(page)).toEqual(place);
      await transcript.getByText("big.txt", { exact: true }).waitFor();
    };

    await click("Fix the one-cent", "link");
    await transcript.getByRole("table").waitFor();
    await page.goBack();
    await isBack();
    await page.reload();
    await isBack();
    expect(await page.getByRole("searchbox").inputValue()).toBe("one-cent");
    await page.goBack();
    await eventually(() => isInSight(transcript.getByText("Answer 159."))).toBe(true);
    await page.goForward();
    await isBack();

    await page.route(/\/rows/, (route) => route.fulfill({ status: 500 }));
    await page.keyboard.press("g");
    await page.getByRole("alert").getByText("The server answered 500.").waitFor();
    await isBack();
    await page.unroute(/\/rows/);
    await page.route(/\/rows/, (route) => route.abort(), { times: 1 });
    await click("Try again");
    await eventually(() => isInSight(transcript.getByText("Ask 0.").first())).toBe(true);
    expect(await page.getByRole("alert").count()).toBe(0);
  });

  test("a hit opens at its marked words, in long output, a side file or another form, or else quotes them", async () => {
    const { page, transcript } = await visit(ui);
    await openHit(page, "walrus stranded");
    await eventually(() => marksInSight(page)).toEqual(["walrus", "stranded"]);
    await page.reload();
    await eventually(() => marksInSight(page)).toEqual(["walrus", "stranded"]);
    await openHit(page, "quokka");
    await eventually(() => marksInSight(page)).toEqual(["quokka"]);
    await transcript.getByText("Found at line 59,001").waitFor();
    await page.getByRole("searchbox").fill("stranding");
    await page.getByRole("list", { name: "Looser matches" }).getByText("stranded").click();
    await eventually(() => marksInSight(page)).toEqual(["stranded"]);
    expect(await page.getByRole("list", { name: "In transcripts" }).count()).toBe(0);
    await openHit(page, "axolotl");
    await page.getByRole("status").filter({ hasText: "not shown" }).getByText("axolotl").waitFor();
  });

  test("in a narrow window / brings the search field, and Escape the place that was left", async () => {
    const { page, transcript, dialog } = await visit(ui, LONG_WORK, { viewport: PHONE });
    await page.getByRole("region", { name: "Cost", includeHidden: true }).waitFor({ state: "attached" });
    await scrollBy(transcript, -900);
    const place = await placeOf(page);
    await page.keyboard.type("/cent");
    expect([await page.getByRole("searchbox").inputValue(), await dialog.count()]).toEqual(["cent", 0]);
    await page.getByRole("searchbox").fill("");
    await page.keyboard.press("Escape");
    await eventually(() => placeOf(page)).toEqual(place);
  });

  test("shows a session's git branch, machine, limit and cost, and names it", async () => {
    const { page, transcript, dialog, titles } = await visit(ui, LONG_WORK);
    for (const part of [page.locator(".heading"), page.locator(".entry[aria-current=page]")]) {
      await part.getByText("billing/cents").waitFor();
      await part.getByText("stopped at a limit until 1 Jan 2100, 15:00").waitFor();
    }
    await page.getByRole("link", { name: /Pulled.*From the machine laptop/ }).waitFor();
    await transcript.locator(".limit", { hasText: "until 1 Jan 2100, 15:00" }).waitFor();
    const { cost } = await ui.get(`/sessions/${LONG_WORK}/details`);
    await page
      .getByRole("region", { name: "Cost" })
      .getByText(`$${cost.estimate.toFixed(2)}`)
      .waitFor();
    expect(await seriousViolations(page)).toEqual([]);

    await page.keyboard.press("r");
    await dialog.getByLabel("Name").fill("a/b");
    await page.keyboard.press("Enter");
    await dialog.getByRole("alert").getByText("holds a slash").waitFor();
    await dialog.getByLabel("Name").fill(" cents ");
    await page.keyboard.press("Enter");
    await page.getByRole("heading", { name: "cents", exact: true }).waitFor();
    await eventually(titles).toContain("cents");
  });

  test("an abandoned branch is what moves, with progress and on Enter, and leads back to where it parted", async () => {
    const { page, transcript, dialog, click } = await visit(ui);
    await openHit(page, "floats");
    await eventually(() => transcript.locator(".fork-text").allTextContents()).toEqual(["…floats.", "…integers."]);
    await page.keyboard.press("G");
    await transcript.getByText("Answer 1029.").waitFor();
    await click("Continue in…");
    await dialog.getByRole("heading", { name: "Continue this branch in…" }).waitFor();
    await dialog.getByRole("radio", { name: /^Pi\b/ }).check();
    const release = await hold(page, /\/move/);
    await dialog.getByLabel("Project folder").fill(" ~/shop ");
    await page.keyboard.press("Enter");
    await dialog.getByRole("status").getByText("Writing the new session…").waitFor();
    release();
    await click("Read the new session", "link");
    await transcript.getByText("Arrived from Claude Code").waitFor();
    expect(await transcript.getByText("Answer 1029.").count()).toBe(1);

    await page.goBack();
    await click("Back to the live branch", "link");
    await eventually(() => isInSight(transcript.getByText("and then use integers."))).toBe(true);

    await transcript.getByRole("link", { name: "floats." }).click();
    await page.locator(".detour").waitFor();
    await scrollBy(transcript, -200);
    const shared = await placeOf(page);
    await click("Back to the live branch", "link");
    await page.locator(".detour").waitFor({ state: "detached" });
    expect(await placeOf(page)).toEqual(shared);
  });

  test("Forget shows that it is looking, and links to the forks that remain", async () => {
    const { page, dialog, transcript, click } = await visit(ui);
    const { id } = (await ui.get("/sessions")).sessions.find(({ title }) => title.includes("one-cent"));
    await ui.post(`/sessions/${id}/move`, { agent: "codex" });
    await page.goto(`${ui.url}#/${id}`);
    const release = await hold(page, /\/survey/);
    await click("Forget");
    await dialog.getByRole("status").getByText("Looking for its moves").waitFor();
    release();
    await click("Forget it");
    await dialog.getByRole("link", { name: "Fix the one-cent error" }).click();
    await transcript.locator("summary", { hasText: "Edit src/total.ts" }).waitFor();
  });
}
