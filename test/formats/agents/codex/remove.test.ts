import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { codex } from "../../../../src/formats/agents/codex/index.ts";
import { openDatabase } from "../../../../src/io/sqlite.ts";
import { tempMachine } from "../../../support/home.ts";

test("a removal that the index refuses changes no row, and leaves Codex free to write", async () => {
  const machine = tempMachine();
  mkdirSync(codex.root(machine), { recursive: true });
  const index = openDatabase(join(codex.root(machine), "state_5.sqlite"));
  index.exec(`CREATE TABLE threads (id TEXT); CREATE TABLE goals (thread_id TEXT);
    INSERT INTO threads VALUES ('a'); INSERT INTO goals VALUES ('a');
    CREATE TRIGGER kept BEFORE DELETE ON threads BEGIN SELECT RAISE(ABORT, 'refused'); END`);
  const found = { nativeId: "a", path: "", updatedMs: 0, fingerprint: "" };
  await expect(codex.remove(found, machine)).rejects.toMatchObject({ code: "agent_busy" });
  index.exec("PRAGMA busy_timeout = 0; INSERT INTO goals VALUES ('b')");
  expect(index.prepare("SELECT thread_id FROM goals").all()).toEqual([{ thread_id: "a" }, { thread_id: "b" }]);
  index.close();
});
