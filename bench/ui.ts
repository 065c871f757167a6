import { launchBrowser, openTab } from "../test/support/browser.ts";
import { startUi } from "../test/ui/running.ts";
import { homeWith } from "./data/long-session.ts";
import { CLI, interleaved, median, reportRatio, timeNode } from "./support.ts";

const ROUNDS = 5;

// Runs in the page: the time from the click until the frame that shows each of these has been drawn.
const clickAndWatch = (selectors: string[]) => {
  const start = performance.now();
  document.querySelector(".entry").click();
  const drawn = (selector) =>
    new Promise((resolve) => {
      const look = () =>
        document.querySelector(selector)
          ? setTimeout(() => resolve(performance.now() - start))
          : requestAnimationFrame(look);
      requestAnimationFrame(look);
    });
  return Promise.all(selectors.map(drawn));
};

/** A new server and a new tab each time, so that neither has seen the session. */
async function open(browser, { events, id, machine }) {
  const ui = await startUi(machine, [], CLI);
  try {
    await ui.indexed();
    const { page, close } = await openTab(browser, ui.url);
    await page.locator(".entry").waitFor();
    const times = await page.evaluate(clickAndWatch, [".row", ".chart", ".audit .badge"]);
    await close();
    const details = await ui.get(`/sessions/${id}/details`);
    if (details.events < events) throw new Error(`The session has only ${details.events} events.`);
    return times;
  } finally {
    await ui.stop();
  }
}

const [small, large] = [homeWith(200), homeWith(20_000)];
const browser = await launchBrowser();
const rounds = [];
try {
  for (let round = 0; round < ROUNDS; round++) rounds.push([await open(browser, small), await open(browser, large)]);
} finally {
  await browser.close();
}

const stages = [
  ["20,000 events, until the transcript is drawn", 2],
  ["  then its chart and sub-agents"],
  ["  then its audit"],
];
for (const [stage, [what, target]] of stages.entries()) {
  const [smallMs, largeMs] = [0, 1].map((size) => median(rounds.map((round) => round[size][stage])));
  reportRatio(what, largeMs, "200 events", smallMs, target);
}
const [show] = interleaved(ROUNDS, () => timeNode([CLI, "show", large.id], large.machine.home));
reportRatio("From the click until that audit is drawn", median(rounds.map(([, times]) => times[2])), "show", show, 1);
reportRatio("  of which after the chart", median(rounds.map(([, times]) => times[2] - times[1])), "show", show);
