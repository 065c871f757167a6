import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { Hono } from "hono";
import { describe, expect, onTestFinished, test } from "vitest";
import { toJsonLines } from "../../src/io/write-files.ts";
import { sha256 } from "../../src/log/ids.ts";
import { createApi } from "../../src/server/ui/api.ts";
import { guard } from "../../src/server/ui/guard.ts";
import { withWorkspace } from "../../src/sessions/workspace.ts";
import { chain, reply, save, SESSION, user } from "../formats/agents/claude-code/fixtures.ts";
import { carryon, carryonJson } from "../support/cli.ts";
import * as log from "../support/events.ts";
import { tempMachine } from "../support/home.ts";
import { HOSTILE, SVG_HASH } from "./hostile.ts";
import { startUi } from "./running.ts";
import { archive, CHECKOUT, KEY, writeShowcase } from "./showcase.ts";

const indexer = { state: () => ({ revision: 0 }) };

async function started(machine, args?) {
  const ui = await startUi(machine, args);
  onTestFinished(ui.stop);
  return ui;
}

/** `fetch` will not send a Host of our choosing. */
async function answerTo(url: string, headers = {}) {
  const [response] = await once(get(url, { headers }), "response");
  response.resume();
  return response;
}

describe("carryon ui", () => {
  test("answers only with its token, at its own host, to its own origin", async () => {
    const machine = tempMachine();
    const id = await archive(machine, HOSTILE);
    const ui = await started(machine);
    const { port, hostname } = new URL(ui.url);
    expect(hostname).toBe("127.0.0.1");
    for (const path of ["/", "/ui.js", "/api/sessions", `/api/sessions/${id}/artifacts/${SVG_HASH}`]) {
      const answers = await Promise.all([
        answerTo(ui.address(path)),
        answerTo(ui.address(path), { host: `localhost:${port}`, origin: `http://localhost:${port}` }),
        answerTo(ui.origin + path),
        answerTo(`${ui.origin}${path}?token=${ui.token.slice(1)}`),
        answerTo(ui.address(path), { host: `rebound.example:${port}` }),
        answerTo(ui.address(path), { origin: "http://127.0.0.1:1" }),
        answerTo(ui.address(path), { origin: "null" }),
      ]);
      expect(answers.map(({ statusCode }) => statusCode)).toEqual([200, 200, 401, 401, 403, 403, 403]);
      for (const { headers } of answers) {
        expect(headers["content-security-policy"]).toMatch(/^default-src 'none'; script-src 'self';/);
        expect(headers["content-security-policy"]).not.toMatch(/unsafe|\*|https?:/);
        expect(headers).toMatchObject({ "cache-control": "no-store", "referrer-policy": "no-referrer" });
      }
    }

    const foreign = { method: "POST", body: "{}", headers: { origin: "http://other.example" } };
    expect((await fetch(ui.address(`/api/sessions/${id}/forget`), foreign)).status).toBe(403);
    expect((await ui.get("/sessions")).sessions).toHaveLength(1);
    for (const type of ["image/svg+xml", "text/html"]) {
      const { headers } = await answerTo(ui.address(`/api/sessions/${id}/artifacts/${SVG_HASH}`, { type }));
      expect(headers).toMatchObject({
        "content-type": "application/octet-stream",
        "content-disposition": "attachment",
      });
    }
  });

  test("the ticket that a browser is started with works once", async () => {
    const app = new Hono()
      .use(guard({ port: 7420, token: "key", ticket: "once" }))
      .onError((error, context) => context.text(error.message, 401));
    const visit = () => app.request("/?ticket=once", { headers: { host: "127.0.0.1:7420" } });
    expect((await visit()).headers.get("location")).toBe("/?token=key");
    expect(await (await visit()).text()).toMatch(/token is missing/);
  });

  test("names the cause of a bad request, reads no file by its path, and stops cleanly", async () => {
    const machine = tempMachine();
    const path = await writeShowcase(machine);
    const ui = await started(machine, [SESSION.slice(0, 8)]);
    expect(new URL(ui.url).hash).toBe(`#/${CHECKOUT}`);
    const preview = async (body) => (await ui.post(`/sessions/${CHECKOUT}/preview`, body)).json();
    const answers = [
      await ui.get(`/sessions/${encodeURIComponent(path)}/rows`),
      await ui.get(`/sessions/${CHECKOUT}/rows`, { count: "many" }),
      await ui.get(`/sessions/${CHECKOUT}/events`, { ids: "nothing" }),
      await preview({ agent: "emacs" }),
      await preview({ agent: "pi", cwd: "/no/such/folder" }),
      await preview({ agent: "x".repeat(100_000) }),
    ];
    expect(answers.map(({ error }) => error.code)).toEqual([
      "session_not_found",
      "usage",
      "event_not_found",
      "usage",
      "folder_not_found",
      "body_too_large",
    ]);
    expect((await preview({ agent: "pi", cwd: "~/shop" })).ledger).not.toEqual([]);
    expect(existsSync(join(machine.home, ".pi"))).toBe(false);
    expect(carryonJson(machine, ["ui", "--port", new URL(ui.url).port]).error.message).toMatch(
      /another program is using it/,
    );
    expect(await ui.stop()).toEqual({ status: 0, errors: "" });
    expect((await started(machine)).token).not.toBe(ui.token);
  });

  test("a long session's end comes from the archive, unless its file has changed since", async () => {
    const machine = tempMachine();
    const turns = Array.from({ length: 700 }, (_, turn) => [user(`ask ${turn}`), reply(`answer ${turn}`)]).flat();
    const write = (records) =>
      save(join(machine.home, `.claude/projects/-shop/${SESSION}.jsonl`), toJsonLines(chain(records)));
    const opened = () =>
      withWorkspace(machine, "read", async (workspace) => {
        const api = createApi({ workspace, indexer });
        const rows = async (query) => (await api.request(`/sessions/${CHECKOUT}/rows${query}`)).json();
        return [await rows("?quick=true"), await rows("")];
      });
    write(turns);
    carryon(machine, ["sync"]);
    const [quick, whole] = await opened();
    expect([quick.isProvisional, whole.isProvisional, whole.total]).toEqual([true, undefined, 1400]);
    expect(quick.rows).toEqual(whole.rows);

    write([...turns, user("one more")]);
    const [fresh] = await opened();
    expect([fresh.isProvisional, fresh.total]).toEqual([undefined, 1401]);
  });

  test("the audit of a session with large files is the command's, and other requests do not wait for it", async () => {
    const machine = tempMachine();
    const bytes = Buffer.alloc(5_000_001, "%PDF");
    const id = await archive(machine, {
      title: "Large",
      events: [log.user({ type: "artifact", mediaType: "application/pdf", sha256: sha256(bytes) })],
      artifacts: new Map([[sha256(bytes), bytes]]),
    });
    const ui = await started(machine);
    await ui.get(`/sessions/${id}/rows`);
    const audit = ui.get(`/sessions/${id}/audit`);
    expect(await Promise.race([audit, ui.get(`/sessions/${id}/rows`)])).toHaveProperty("rows");
    expect((await audit).tests).toEqual(carryonJson(machine, ["audit", id]).tests);
  });

  test("a string that is forgotten elsewhere goes from an open session", async () => {
    const machine = tempMachine();
    await writeShowcase(machine);
    const ui = await started(machine);
    const shown = async () => JSON.stringify(await ui.get(`/sessions/${CHECKOUT}/rows`));
    await ui.indexed();
    expect(await shown()).toContain(KEY);
    expect(carryon(machine, ["forget", "--text", KEY, "--yes"]).status).toBe(0);
    await expect.poll(shown, { timeout: 10_000 }).not.toContain(KEY);
    expect(await shown()).toContain("GITHUB_TOKEN=");
  });
});

describe("export --format html", () => {
  test("holds every branch and sub-agent, and each of its links leads somewhere", async () => {
    const machine = tempMachine();
    await writeShowcase(machine);
    expect(carryon(machine, ["export", CHECKOUT, "-o", "fix.html", "--keep-secrets"]).status).toBe(0);
    const html = readFileSync(join(machine.cwd, "fix.html"), "utf8");
    for (const words of ["Just subtract a cent", "Its manual says", "9f1c2ab Add tax", "data:image/png;base64,", KEY]) {
      expect(html).toContain(words);
    }
    const links = Array.from(html.matchAll(/href="#([^"]+)"/g), ([, anchor]) => anchor);
    expect(links.length).toBeGreaterThan(30);
    expect(links.filter((anchor) => html.split(` id="${anchor}"`).length !== 2)).toEqual([]);

    const redacted = carryon(machine, ["export", CHECKOUT, "--format", "html", "--redact"]).stdout;
    expect(redacted).toContain("GITHUB_TOKEN=");
    expect([KEY, machine.home].filter((secret) => redacted.includes(secret))).toEqual([]);
  });

  test("has no script, no remote source and no sealed bytes, whatever the session says", async () => {
    const machine = tempMachine();
    const { stdout } = carryon(machine, ["export", await archive(machine, HOSTILE), "--format", "html"]);
    expect(stdout).toContain("&lt;script>alert(1)");
    expect(stdout).not.toMatch(/<(script|iframe|base|link)| src="(?!data:image\/png)| href="javascript|SEALED-BYTES/i);
  });
});
