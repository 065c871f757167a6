// The one browser that all tests of the page share, and their ways to look at it.
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { launchBrowser, openTab } from "../../support/browser.ts";
import { tempMachine } from "../../support/home.ts";
import { startUi } from "../../ui/running.ts";
import { writeShowcase } from "../../ui/showcase.ts";

export let browser;
beforeAll(async () => {
  browser = await launchBrowser();
});
afterAll(() => browser.close());

export const eventually = (read) => expect.poll(read, { timeout: 30_000 });

/** Every tab must end without a fault. */
export async function tab(url, options?) {
  const { page, faults, close } = await openTab(browser, url, options);
  onTestFinished(async () => {
    await close();
    expect(faults).toEqual([]);
  });
  return page;
}

/** A tab on a server that is running. */
export async function visit(ui, place = "", options?) {
  const page = await tab(`${ui.url}#/${place}`, options);
  return {
    ui,
    page,
    transcript: page.getByRole("region", { name: "Transcript" }),
    dialog: page.getByRole("dialog"),
    titles: () => page.getByRole("list", { name: "Sessions" }).locator(".entry-title").allTextContents(),
    click: (name, role = "button") => page.getByRole(role, { name }).first().click(),
  };
}

/** A tab on a server of its own. */
export async function open(machine, place = "", options?) {
  const ui = await startUi(machine);
  onTestFinished(ui.stop);
  return { ...(await visit(ui, place, options)), machine };
}

export async function showcase(place = "", options?) {
  const machine = tempMachine();
  const path = await writeShowcase(machine);
  return { ...(await open(machine, place, options)), path };
}

export const isInSight = (locator) =>
  locator.evaluate((element) => {
    const [own, frame] = [element, element.closest(".scroller")].map((box) => box.getBoundingClientRect());
    return own.top >= frame.top && own.top < frame.bottom;
  });

export const unfoldAll = (page) =>
  eventually(() => page.$$eval("details:not([open])", (folds) => folds.map((fold) => (fold.open = true)).length)).toBe(
    0,
  );
