// A program of its own: the hook that `holdPrompt` gives Gemini CLI. It ends once the resumed history is loaded.
import { statSync } from "node:fs";
import { basename } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const MAX_WAIT_MS = 50_000;
/** Gemini CLI writes to the session's file a moment before it takes the history into use. */
const MOMENT_MS = 300;

const [session, path = ""] = process.argv.slice(2);
const call = (await json(process.stdin)) as { session_id?: string; transcript_path?: string; timestamp?: string };
const askedMs = Date.parse(call.timestamp ?? "") || Date.now();
const isLoaded = (): boolean => (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) > askedMs - MOMENT_MS;

if (call.session_id === session && basename(call.transcript_path ?? "") !== basename(path)) {
  while (!isLoaded() && Date.now() < askedMs + MAX_WAIT_MS) await sleep(25);
  if (isLoaded()) await sleep(MOMENT_MS);
  else process.stdout.write(JSON.stringify({ decision: "deny", reason: "The history has not loaded. Send it again." }));
}
