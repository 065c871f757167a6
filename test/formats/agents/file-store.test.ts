import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { fileStore } from "../../../src/formats/agents/common/file-store.ts";
import { tempMachine } from "../../support/home.ts";

function storeWith(sessionFile: string, sideFiles: string[] = []) {
  const machine = tempMachine();
  const store = fileStore({ root: ({ cwd }) => cwd, sessionFile, sideFiles })({ name: "test", title: "Test" });
  function write(...paths: string[]) {
    for (const path of paths.map((name) => join(machine.cwd, name))) {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, "{}\n", { flag: "a" });
    }
    return store.find(machine);
  }
  return write;
}

test.each([
  ["chats/*/{id}.jsonl", ["chats/shop/a.b.jsonl", "chats/shop/c.json", "chats/d.jsonl"]],
  ["{id}/logs/*/main.jsonl", ["a.b/logs/today/main.jsonl", "c/logs/main.jsonl"]],
  ["{id}/{id}.json", ["a.b/a.b.json", "a.b/aXb.json", "c/d.json"]],
])("%s finds only the files that fit it, each with its id", (sessionFile, paths) => {
  expect(storeWith(sessionFile)(...paths).map(({ nativeId }) => nativeId)).toEqual(["a.b"]);
});

test.each([
  ["{id}/**", "chats/a$&/agents/one.jsonl"],
  ["{id}.settings.json", "chats/a$&.settings.json"],
  ["../notes/{id}/**", "notes/a$&/one.md"],
])("a session changes when a side file at %s appears or grows, and its neighbour does not", (side, path) => {
  const write = storeWith("chats/{id}.jsonl", [side]);
  const rounds = [write("chats/a$&.jsonl", "chats/b.jsonl"), write(path), write(path)];
  const versions = [0, 1].map((at) => new Set(rounds.map((found) => found[at].fingerprint)).size);
  expect(versions).toEqual([3, 1]);
});
