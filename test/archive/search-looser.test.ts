import { expect, test } from "vitest";
import { carryon, carryonJson } from "../support/cli.ts";
import { tempMachine } from "../support/home.ts";
import { claudeSession, hitsFor, synced } from "./support.ts";

const marked = ({ snippet, highlights }) => highlights.map(([start, end]) => snippet.slice(start, end));

test.each([
  ["quantities", "the quantity is off", ["quantity"]],
  ["quantity", "all quantities", ["quantities"]],
  ["running", "it ran, and runs in the runtime", ["ran", "runs"]],
  ["wrote", "Writing it", ["Writing"]],
  ["calculates", "a calculator", ["calculator"]],
  ["colours", "the color", ["color"]],
  ["organised", "its organization", ["organization"]],
  ["cart_totals", "call cartTotal()", ["cartTotal"]],
  ["ошибками", "Это ошибка", ["ошибка"]],
  ["数据库为什么连接失败", "请修复数据库连接的问题", ["数据库连接"]],
  ["데이터를 어디에", "데이터는 여기", ["데이터"]],
  ["where is the model's price", "a price per model", ["price", "model"]],
  ["cats", "a catalogue", undefined],
  ['"quantities"', "the quantity", undefined],
  ["why is the zebra", "why is the cart", undefined],
])("%s is a looser match for %j", async (query, text, words) => {
  const machine = tempMachine();
  claudeSession(machine).user(text);
  const hits = await hitsFor(machine, query);
  expect(hits.map((hit) => [hit.looser, marked(hit)])).toEqual(words ? [[true, words]] : []);
  expect(await hitsFor(machine, query, { exact: true })).toEqual([]);
});

function shop() {
  const machine = tempMachine();
  const cart = claudeSession(machine).user("The cart looks odd").assistant("Its total is wrong: a rounding error");
  const [chat] = [1, 2, 3].map(() => claudeSession(machine, { day: "2026-05-10" }).user("Why is the total so low?"));
  return { machine, cart, chat };
}

const sessionsOf = (hits) => [...new Set(hits.map(({ session }) => session))];

test("a question finds the session with its rare words, though no event has them all", async () => {
  const { machine, cart } = shop();
  const hits = await hitsFor(machine, "why is the cart total incorrect");
  expect(hits.slice(0, 2).map((hit) => [hit.session, hit.looser, marked(hit)])).toEqual([
    [cart.id, true, ["cart"]],
    [cart.id, true, ["total"]],
  ]);
});

test("looser matches keep to the filters and to quoted phrases", async () => {
  const { machine, cart, chat } = shop();
  expect(sessionsOf(await hitsFor(machine, "cart total", { sessions: [chat.id] }))).toEqual([chat.id]);
  expect(await hitsFor(machine, "cart total", { role: "assistant" })).toMatchObject([{ role: "assistant" }]);
  expect(sessionsOf(await hitsFor(machine, '"rounding error" low'))).toEqual([cart.id]);
  expect(await hitsFor(machine, '"error rounding" cart')).toEqual([]);
});

test("with ten events that hold every word, none with only some is shown", async () => {
  const { machine } = shop();
  const many = claudeSession(machine);
  for (let turn = 0; turn < 10; turn++) many.user(`cart total ${turn}`);
  expect(sessionsOf(await hitsFor(machine, "cart total"))).toEqual([many.id]);
});

test("a session that has a hit comes again for other forms of the words, and not for only some of them", async () => {
  const { machine, cart } = shop();
  const found = claudeSession(machine).user("cart total").assistant("a cart").user("a total").user("cart totaled");
  const forms = claudeSession(machine).user("carts total").assistant("one cart").user("one total");
  // A move's copies of those events are not shown in their place.
  await synced(machine);
  carryonJson(machine, ["continue", found.id, "--in", "codex"]);
  const hits = await hitsFor(machine, "cart totals");
  expect(hits.filter(({ looser }) => !looser)).toEqual([]);
  const snippetsIn = (from, { id }) => from.filter(({ session }) => session === id).map(({ snippet }) => snippet);
  expect(snippetsIn(hits, forms)).toEqual(["carts total"]);

  found.user("cart totals");
  const withExact = await hitsFor(machine, "cart totals");
  expect(snippetsIn(withExact, found).toSorted()).toEqual(["cart total", "cart totaled", "cart totals"]);
  expect(sessionsOf(withExact)).toEqual([found.id, forms.id, cart.id]);
});

test("the command shows exact hits first, and says where the looser ones start", () => {
  const { machine } = shop();
  claudeSession(machine).tool("Bash", { command: "make" }, "cart total: 7");
  expect(carryon(machine, ["search", "cart", "total"]).stdout).toMatch(/cart total: 7\n\nLooser matches[^]*looks odd/);
  expect(carryonJson(machine, ["search", "cart", "total", "--exact"]).hits).toMatchObject([{ looser: false }]);
});
