import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, onTestFinished, test } from "vitest";
import { toJsonLines } from "../../src/io/write-files.ts";
import { chain, reply, save, SESSION, user } from "../formats/agents/claude-code/fixtures.ts";
import { openTab, PHONE, seriousViolations } from "../support/browser.ts";
import { carryon, carryonJson } from "../support/cli.ts";
import * as log from "../support/events.ts";
import { tempMachine } from "../support/home.ts";
import { HOSTILE, MARKUP } from "../ui/hostile.ts";
import { startUi } from "../ui/running.ts";
import { archive, CHECKOUT, KEY, SEALED } from "../ui/showcase.ts";
import { browser, eventually, isInSight, open, showcase, tab, unfoldAll } from "./ui/tabs.ts";
import { longWorkSuite } from "./ui/long-work.ts";

describe("finding a session", () => {
  test("filters, searches titles and transcripts, and opens a hit inside a sub-agent's folded call", async () => {
    const { page, titles, transcript, click } = await showcase();
    await eventually(titles).toHaveLength(7);
    expect(await seriousViolations(page)).toEqual([]);
    await page.getByLabel("Agent").selectOption("codex");
    await eventually(titles).toEqual(["Why is the nightly import slow?", "Rate limits for the public API"]);
    await page.getByLabel("Time").selectOption("7");
    await eventually(titles).toEqual(["Why is the nightly import slow?"]);
    await page.getByLabel("Folder").selectOption({ label: "storefront" });
    await click("Show all sessions");

    await page.getByRole("searchbox").fill("dutch");
    await eventually(titles).toEqual(["Translate the returns page into Dutch"]);
    await page.getByRole("searchbox").fill("toFixed");
    await page.locator("mark", { hasText: "toFixed" }).click();
    await transcript.getByText("src/total.ts:15").waitFor();
    await page.locator(".detour", { hasText: "Sub-agent Explore" }).waitFor();
    expect(await seriousViolations(page)).toEqual([]);
  });

  test("an empty machine says what to do, shows its first session unasked, and says when Carryon stops", async () => {
    const { page, machine, titles, ui } = await open(tempMachine());
    await page.getByRole("main").getByText("carryon doctor").waitFor();
    expect(await seriousViolations(page)).toEqual([]);
    const records = toJsonLines(chain([user("Hello there"), reply("Hello.")]));
    save(
      join(machine.home, `.claude/projects/-shop/${SESSION}.jsonl`),
      `\ufeff${records.replace("\n", "\r\n{broken\r\n")}`,
    );
    await eventually(titles).toEqual(["Hello there"]);
    await page.keyboard.press("]");
    await page.getByText("Some lines could not be read.").waitFor();
    await page.goto(`${ui.url}#/gone`);
    await page.getByText("There is no such session.").waitFor();
    await ui.stop();
    await page.getByRole("alert").getByText("Carryon has stopped.").waitFor();
  });
});

describe("reading", () => {
  test("draws Markdown, code, diffs, images, folded calls, branches and links", async () => {
    const { page, transcript, click } = await showcase(CHECKOUT);
    await transcript.getByRole("cell", { name: "€59.98" }).waitFor();
    expect(await transcript.locator("pre .hljs-keyword").allTextContents()).toEqual(["const"]);
    expect(await transcript.locator("ins").count()).toBe(2);
    expect(await transcript.locator("del").textContent()).toContain("Math.round");
    await eventually(() => transcript.getByRole("img").evaluate((image) => image.naturalWidth)).toBe(240);

    expect(await transcript.locator("pre", { hasText: "3 mismatched" }).count()).toBe(0);
    await transcript.locator("summary", { hasText: "exit 1" }).click();
    await eventually(() => transcript.locator("pre").allTextContents()).toContain(
      "Exit code 1\n412 orders, 3 mismatched",
    );
    await click("Result", "link");
    await page.reload();
    await eventually(() => isInSight(transcript.locator(".target pre", { hasText: "3 mismatched" }))).toBe(true);

    await click("Just subtract a cent", "link");
    await transcript.getByText("That would hide the fault").waitFor();
    expect(await transcript.getByRole("table").count()).toBe(0);
    await click("Back to the live branch", "link");
    await transcript.getByRole("table").waitFor();
    await unfoldAll(page);
    expect(await seriousViolations(page)).toEqual([]);
    await page.emulateMedia({ colorScheme: "dark" });
    expect(await seriousViolations(page)).toEqual([]);
  });

  test("the chart leads to a compaction beside what it replaced, and the tree to each sub-agent", async () => {
    const { page, transcript, click } = await showcase(CHECKOUT);
    await page.getByText("peak 163k · 1 compaction").waitFor();
    await page.getByLabel("Compaction 1").locator("circle").click();
    const card = transcript.locator(".target .compaction");
    const [before, after] = [
      card.getByText("Checkout totals are a cent off"),
      card.getByText("Totals are one cent too high"),
    ];
    const [left, right] = [await before.boundingBox(), await after.boundingBox()];
    expect(right.x).toBeGreaterThan(left.x + left.width);
    await before.click();
    await eventually(() => isInSight(transcript.locator(".target").getByRole("img"))).toBe(true);

    const tree = page.getByRole("region", { name: "Sub-agents" }).getByRole("listitem");
    expect(await tree.evaluateAll((items) => items.map((item) => item.ariaLevel))).toEqual(["1", "2"]);
    await tree.getByText("Researcher").click();
    await transcript.getByText("Its manual says").waitFor();
    await click("Back to its parent", "link");
    await transcript.locator(".target", { hasText: "Task for Researcher" }).waitFor();
  });

  test("what is sealed is a gap, and the audit card agrees with the command and leads to it", async () => {
    const { page, machine, transcript } = await showcase(SEALED, { colorScheme: "dark" });
    await eventually(() => transcript.locator(".gap strong").allTextContents()).toEqual([
      "Sealed reasoning.",
      "Withheld by the provider:",
      "Sealed summary.",
    ]);
    await transcript.getByText("their passages. Only OpenAI can read that.").waitFor();
    const card = page.getByRole("region", { name: "Audit" });
    const { tests } = carryonJson(machine, ["audit", SEALED]);
    await eventually(() => card.locator(".badge").allTextContents()).toEqual(Object.values(tests));
    await card.getByText("Inspection", { exact: true }).click();
    await card.locator(".finding", { hasText: "Rule 6" }).getByRole("link").first().click();
    await transcript.locator(".target .compaction").waitFor();
    expect(await seriousViolations(page)).toEqual([]);
  });

  test("a long session is read a window at a time, from a link or either end, and long text on request", async () => {
    const machine = tempMachine();
    const events = Array.from({ length: 1500 }, (_, turn) => [
      log.user(`Ask ${turn}.`),
      log.reply(`Answer ${turn}.`),
    ]).flat();
    const id = await archive(machine, {
      title: "Long",
      events: [...events, log.reply(`${"word ".repeat(5000)}last word`)],
    });
    const { page, transcript, click, ui } = await open(machine, id);
    await transcript.getByText("earlier steps", { exact: false }).and(page.getByRole("button")).waitFor();
    expect(await transcript.getByText("last word").count()).toBe(0);
    await click("Show more");
    await transcript.getByText("last word").waitFor();

    await page.goto(`${ui.url}#/${id}/e1400`);
    await eventually(() => isInSight(transcript.getByText("Ask 700."))).toBe(true);
    for (let page = 0; page < 6; page++) {
      const first = await transcript.locator(".row").first().getAttribute("id");
      await transcript.evaluate((scroller) => scroller.scrollTo(0, 0));
      await eventually(() => transcript.locator(".row").first().getAttribute("id")).not.toBe(first);
      expect(await isInSight(transcript.locator(`#${first}`))).toBe(true);
    }
    expect(await transcript.locator(".row").count()).toBe(300);
    await page.keyboard.press("g");
    await eventually(() => isInSight(transcript.getByText("Ask 0."))).toBe(true);
    await click("Go to the end");
    await transcript.getByText("last word").waitFor();
    await page.goto(`${ui.url}#/${id}/e3000`);
    await page.reload();
    await transcript.getByText("last word").waitFor();
    await page.goto(`${ui.url}#/${id}/nothing`);
    await page.getByText("This session has no event").waitFor();
  });

  test("new turns arrive by themselves, and move only a reader who is at the end", async () => {
    const { page, path, transcript } = await showcase(CHECKOUT);
    let parentUuid = JSON.parse(readFileSync(path, "utf8").trim().split("\n").at(-2)).uuid;
    const say = async (words) => {
      appendFileSync(
        path,
        toJsonLines(chain([user(words, { parentUuid, uuid: words, timestamp: new Date().toISOString() })])),
      );
      parentUuid = words;
      await transcript.getByText(words).waitFor();
      return isInSight(transcript.getByText(words));
    };
    await transcript.getByRole("table").waitFor();
    expect(await say("Now the zeppelin")).toBe(true);
    await page.keyboard.press("g");
    await transcript.locator("summary", { hasText: "exit 1" }).click();
    expect(await say("And the airship")).toBe(false);
    expect(await transcript.locator("pre", { hasText: "3 mismatched" }).count()).toBe(1);
    await page.getByRole("searchbox").fill("airship");
    await page.locator("mark", { hasText: "airship" }).waitFor();
  });
});

describe("acting", () => {
  test("Continue in… previews the ledger without writing, then moves, and the line shows both ends", async () => {
    const { page, machine, dialog, transcript, click } = await showcase(CHECKOUT);
    await click("Continue in…");
    await dialog.getByRole("radio", { name: /^Pi\b/ }).check();
    await dialog.getByLabel("Go behind compactions").check();
    await dialog.getByText("1 likely secret").waitFor();
    const { ledger } = carryonJson(machine, ["continue", CHECKOUT, "--in", "pi", "--history", "full", "--dry-run"]);
    for (const { count, what } of ledger)
      expect(await dialog.locator(".ledger").textContent()).toContain(`${count} ${what}`);
    expect(await seriousViolations(page)).toEqual([]);
    await dialog.getByLabel("Project folder").fill("/no/such/folder");
    await dialog.getByRole("alert").getByText("does not exist").waitFor();
    expect(await dialog.getByRole("button", { name: "Continue in Pi" }).isDisabled()).toBe(true);
    expect(existsSync(join(machine.home, ".pi"))).toBe(false);

    await dialog.getByLabel("Project folder").fill("~/shop");
    expect(await dialog.getByLabel("Send likely secrets").isChecked()).toBe(false);
    await click("Continue in Pi");
    const command = await dialog.getByText(`cd ${machine.cwd} && pi `).textContent();
    const [moved] = carryonJson(machine, ["list", "--agent", "pi"]).sessions;
    const copy = carryon(machine, ["show", moved.id, "--json"]).stdout;
    expect([copy.includes("GITHUB_TOKEN"), copy.includes(KEY)]).toEqual([true, false]);
    await click("Read the new session", "link");
    await transcript.getByText("Arrived from Claude Code").waitFor();
    expect(await page.getByRole("region", { name: "Resume" }).locator("code").textContent()).toBe(command);
    const line = page.getByRole("region", { name: "Moves" });
    await eventually(() => line.locator("b").allTextContents()).toEqual(["Claude Code", "Pi"]);
    await line.getByText("Where it began").click();
    await transcript.getByText("Continued in Pi").waitFor();
  });

  test("a step can be continued from, without what came after it", async () => {
    const { machine, dialog, transcript, click } = await showcase(CHECKOUT);
    await transcript.locator(".call summary", { hasText: "exit 1" }).hover();
    await click("Continue from here");
    await click("Continue in Codex");
    await dialog.getByText("codex resume").waitFor();
    const [fork] = carryonJson(machine, ["list", "--agent", "codex"]).sessions;
    const copy = carryon(machine, ["show", fork.id, "--json"]).stdout;
    expect([copy.includes("mismatched"), copy.includes("src/invoice.ts")]).toEqual([true, false]);
  });

  test("an export downloads as one file that works by itself, without scripts", async () => {
    const { page, machine, dialog, click } = await showcase(CHECKOUT);
    await click("Export");
    await dialog.getByLabel("Redact").check();
    const [download] = await Promise.all([page.waitForEvent("download"), click("Download")]);
    await dialog.getByText("1 secret replaced").waitFor();
    expect(await seriousViolations(page)).toEqual([]);
    const file = join(machine.home, download.suggestedFilename());
    await download.saveAs(file);
    expect(readFileSync(file, "utf8")).not.toContain(KEY);

    const plain = await tab(pathToFileURL(file).href, { javaScriptEnabled: false, offline: true });
    await plain.locator("summary", { hasText: "exit 1" }).click();
    await plain.locator("pre", { hasText: "3 mismatched" }).waitFor();
    const phone = await tab(pathToFileURL(file).href, { viewport: PHONE });
    expect(await phone.evaluate("[document.images[0].naturalWidth, document.documentElement.scrollWidth]")).toEqual([
      240,
      PHONE.width,
    ]);
    expect(await seriousViolations(phone)).toEqual([]);
  });

  test("forgetting asks first, says what remains, and takes the session out of the list and the search", async () => {
    const { page, machine, path, dialog, titles, click, ui } = await showcase(CHECKOUT);
    await ui.indexed();
    await click("Forget");
    await dialog.getByText("Fix the one-cent error").waitFor();
    expect(await seriousViolations(page)).toEqual([]);
    await page.keyboard.press("Enter");
    await dialog.waitFor({ state: "detached" });
    expect(carryonJson(machine, ["search", "toFixed"]).hits).toHaveLength(1);

    await click("Forget");
    await click("Forget it");
    await dialog.getByText(path).waitFor();
    await dialog.getByText(`carryon forget ${CHECKOUT} --source`).waitFor();
    await eventually(titles).toHaveLength(6);
    await click("Done");
    expect([carryonJson(machine, ["search", "toFixed"]).hits, existsSync(path)]).toEqual([[], true]);

    await click("nightly import", "link");
    await click("Forget");
    await dialog.getByLabel("Also delete the agent's own files").check();
    await click("Forget it");
    await click("Done");
    expect(carryonJson(machine, ["list", "--agent", "codex"]).sessions).toHaveLength(1);
  });
});

describe("every way of using it", () => {
  test("the keyboard alone finds, walks, unfolds, continues and changes the theme", async () => {
    const { page, titles, dialog, transcript } = await showcase();
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    const focused = () => page.evaluate("document.activeElement.textContent");
    const background = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
    await eventually(titles).toHaveLength(7);
    await press("/");
    await page.keyboard.type("one-cent");
    await eventually(titles).toHaveLength(1);
    await press("ArrowDown", "Enter");
    await transcript.getByRole("table").waitFor();
    await press("g");
    await eventually(() => transcript.evaluate((scroller) => scroller.scrollTop)).toBe(0);
    await press("j", "j", "j", "j", "k", "o");
    await eventually(focused).toContain("3 mismatched");

    for (const [key, title] of [
      ["c", "Continue in…"],
      ["e", "Export"],
      ["?", "Keyboard"],
    ]) {
      await press(key);
      await dialog.getByRole("heading", { name: title }).waitFor();
      await press("Escape");
      await dialog.waitFor({ state: "detached" });
      expect(await focused()).toContain("3 mismatched");
    }
    expect(await background()).toBe("rgb(255, 255, 255)");
    await press("t");
    await page.reload();
    await eventually(background).toBe("rgb(22, 24, 27)");
  });

  test("a phone shows one pane at a time, and nothing sticks out", async () => {
    const { page, transcript, click, dialog } = await showcase("", { viewport: PHONE, hasTouch: true, isMobile: true });
    const sticksOut = () =>
      page.$$eval("html, .app, .scroller, .inspector, .results, dialog, .dialog-body", (boxes) =>
        boxes.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.className),
      );
    await click("one-cent", "link");
    await transcript.getByRole("table").waitFor();
    expect(await page.getByRole("searchbox").isVisible()).toBe(false);
    await unfoldAll(page);
    expect([await sticksOut(), await seriousViolations(page)]).toEqual([[], []]);
    await click("Overview");
    await click("Researcher", "link");
    await transcript.getByText("Its manual says").waitFor();
    await click("Continue in…");
    await dialog.getByText("Carried").waitFor();
    expect(await sticksOut()).toEqual([]);
    await click("Close");
    await click("All sessions", "link");
    await page.getByRole("searchbox").waitFor();
  });

  test.each(["page", "export"])(
    "HTML and script in a session stay text in the %s, even with no policy",
    async (kind) => {
      const machine = tempMachine();
      const id = await archive(machine, HOSTILE);
      carryon(machine, ["export", id, "-o", "hostile.html"]);
      const options = { bypassCSP: true };
      const page =
        kind === "page"
          ? (await open(machine, id, options)).page
          : await tab(pathToFileURL(join(machine.cwd, "hostile.html")).href, options);
      await page.getByText("deep quote").waitFor();
      if (kind === "page") {
        await page.getByRole("searchbox").fill("onerror");
        await page.locator("mark").first().waitFor();
        await page.getByText("Inspection").waitFor();
      }
      await unfoldAll(page);
      expect(await page.getByRole("heading", { level: 1 }).textContent()).toBe(MARKUP);
      expect(await page.locator("body").textContent()).toMatch(/an instruction in a link definition[^]*deep stress/);
      expect(await page.locator("body :is(script, iframe, style, base, meta, [onerror], [onload])").count()).toBe(0);
      expect(await page.$$eval("img", (images) => images.map((image) => image.naturalWidth))).toEqual([8]);
      const links = await page.$$eval("a", (anchors) => anchors.map((anchor) => anchor.getAttribute("href")));
      expect(
        links.filter(
          (href) => !/^(#|http:\/\/127\.0\.0\.1:9|\/api\/sessions\/|data:application\/octet-stream;)/.test(href),
        ),
      ).toEqual([]);
    },
  );

  test("the policy alone would stop a script and a remote image", async () => {
    const ui = await startUi(tempMachine());
    onTestFinished(ui.stop);
    const { page, close } = await openTab(browser, ui.url);
    onTestFinished(close);
    const refused = await page.evaluate(`new Promise((resolve) => {
      const directives = new Set();
      addEventListener("securitypolicyviolation", (event) => directives.add(event.effectiveDirective).size === 2 && resolve([...directives].sort()));
      try { document.body.innerHTML = "<script>alert(1)</script>"; } catch {}
      new Image().src = "http://127.0.0.1:9/a.png";
    })`);
    expect(refused).toEqual(["img-src", "require-trusted-types-for"]);
  });
});

describe("long work", longWorkSuite);
