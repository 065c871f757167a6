import { expect, test } from "vitest";
import { findSecrets, redactor } from "../../src/context/secrets.ts";
import { call, reply, result, user } from "../support/events.ts";
import { prepared } from "./support.ts";

// Made at run time, so that no scanner mistakes this file for a leak.
const noise = (length) => "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7".repeat(9).slice(0, length);

test.each([
  ["sk-ant-api03-", 40, "KEY"],
  ["sk-proj-", 48, "KEY"],
  ["ghp_", 36, "git clone https://KEY@example.com/x"],
  ["glpat-", 20, "KEY"],
  ["xoxb-1234-", 24, "KEY"],
  ["AIza", 35, "https://example.com/?key=KEY&x=1"],
  ["", 40, "aws_secret_access_key = KEY"],
  ["", 30, "Authorization: Bearer KEY"],
  ["", 8, "postgres://app:KEY@db/shop"],
  ["", 20, 'export DB_PASSWORD="KEY"'],
  ["", 120, "-----BEGIN RSA PRIVATE KEY-----\nKEY\n-----END RSA PRIVATE KEY-----"],
])("a secret %s… of %i characters in %j is replaced", (prefix, length, context) => {
  const text = `before ${context
    .replace("KEY\n", "@@\n")
    .replace(/(?<!PRIVATE )KEY/, "@@")
    .replace("@@", prefix + noise(length))} after`;
  const redacted = redactor(findSecrets([text]))(text);
  expect(redacted).not.toContain(noise(8));
  expect(redacted).toMatch(/^before [^]*\[REDACTED:[\w-]+\][^]* after$/);
});

test("ordinary code and prose raise no alarm", () => {
  const texts = [
    "const token = await readToken2(request);",
    "password: process.env.DB_PASSWORD",
    "the task-list-is-long-and-has-2-parts",
    "https://user:${PASSWORD}@example.com",
    "commit 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b",
    "max_tokens: 128000",
  ];
  expect(findSecrets(texts)).toEqual([]);
});

test("redaction reaches calls and results, and a secret goes also where nothing gives it away", async () => {
  const value = noise(24);
  const bodies = [
    user(`use ${value}`),
    reply(call("a", "http", { headers: { api_key: value } })),
    result("a", `sent ${value}`),
  ];
  const { turns, ledger } = await prepared(bodies, { redact: (texts) => redactor(findSecrets(texts)) });
  expect(JSON.stringify(turns)).not.toContain(value);
  expect(ledger.map(({ fate, reason }) => `${fate}: ${reason}`)).toEqual(
    Array(3).fill("shortened: secrets were replaced"),
  );
});
