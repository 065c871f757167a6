import { asObject, asString, type JsonObject } from "../../../log/json.ts";
import type { ReadingBuilder, Summary } from "../../../log/reading.ts";
import type { Source } from "../../../log/source.ts";
import type { Event } from "../../../log/types.ts";
import type { AppProfile } from "./app.ts";
import { type PermissionRule, recordedMode, rulesInList } from "./permissions.ts";
import { readAssistant } from "./read-assistant.ts";
import { readUser } from "./read-user.ts";
import type { StoredMessage } from "./items.ts";
import { createdAt, recordsOf } from "./records.ts";
import { Summarizer } from "./summary.ts";
import { OpenCodeThread, type SharedState } from "./thread.ts";

const BOOKKEEPING = new Set(["project", "todo", "session_context_epoch", "agent-switched", "model-switched"]);

/** Where a message's header is damaged, its parts still show who spoke. */
function roleOf({ info, parts }: StoredMessage): unknown {
  return info.role ?? (parts.some(({ type }) => type === "step-start" || type === "tool") ? "assistant" : "user");
}

function readMessage(thread: OpenCodeThread, message: StoredMessage): void {
  thread.begin(message.info);
  const role = roleOf(message);
  if (role === "user") readUser(thread, message);
  else if (role === "assistant") readAssistant(thread, message);
  else
    thread.unknown("message", `message/${asString(role) ?? "unknown"}`, { info: message.info, parts: message.parts });
}

const ruleText = ({ action, permission, pattern }: PermissionRule): string =>
  [action, permission, pattern].flatMap((word) => asString(word) || []).join(" ");

/** Completes the delegation to a sub-agent, or makes one if no call in its parent names it. */
function readChild({ reading, delegations }: SharedState, child: string, info: JsonObject, mainId: string): void {
  const thread = info.parentID === mainId ? undefined : asString(info.parentID);
  const delegation =
    delegations.get(child) ??
    reading.add(`${child}/delegation`, createdAt(info), { type: "delegation", child, task: [], thread });
  delegation.name ??= asString(info.agent) ?? asString(info.title);
  delegation.permissions = rulesInList(info.permission).map(ruleText).join(", ") || undefined;
}

export function read(app: AppProfile, source: Source, reading: ReadingBuilder): Summary {
  const { sessionId, revert, items, generation } = recordsOf(source, reading.damaged);
  const files = new Map(source.files.map((file) => [file.path, file]));
  const shared: SharedState = { agent: app.name, reading, files, delegations: new Map(), revertedPart: revert.partID };
  const main = new OpenCodeThread(shared, undefined);
  const threads = new Map([[sessionId, main]]);
  const summarizer = new Summarizer();
  let session: JsonObject = {};
  let agent: string | undefined;
  let forked: Event | undefined;
  for (const item of items) {
    if (item.kind === "message") {
      const thread = threads.get(item.session) ?? new OpenCodeThread(shared, item.session);
      threads.set(item.session, thread);
      if (thread === main) summarizer.add(item);
      // OpenCode 2 names the agent on replies only.
      const namesAgent = item.info.role === "user" || (generation === 2 && item.info.summary !== true);
      if (thread === main && namesAgent) agent = asString(item.info.agent) ?? agent;
      const delegation = shared.delegations.get(item.session);
      if (delegation) delegation.model ??= asString(item.info.modelID);
      readMessage(thread, item);
    } else if (item.kind === "session") {
      reading.bookkeeping("session");
      if (item.session === sessionId) session = item.info;
      else readChild(shared, item.session, item.info, sessionId);
    } else if (item.kind === "fork") {
      if (item.session === sessionId) forked = main.history.at(-1);
      threads.get(item.session)?.rewindTo(item.before);
    } else if (item.kind === "bookkeeping") reading.bookkeeping(item.name);
    else {
      const row = asObject(item.value.row);
      if (BOOKKEEPING.has(asString(row.type) ?? item.table)) reading.bookkeeping(item.table);
      else reading.unknown(`${item.table}/${asString(row.id)}`, row.time_created, item.table, item.value);
    }
  }
  // Where both generations went on with a session, the one that was used last has the live branch.
  if (forked && forked.at > (main.history.at(-1)?.at ?? "")) main.moveLeaf("/fork/back", forked.at, forked.id);
  // What `/undo` hides stays stored until the next prompt deletes it.
  const leaf = main.before(revert.partID ?? revert.messageID);
  if (leaf !== undefined) reading.add(`revert/${leaf}`, undefined, { type: "update", leaf });
  reading.mode = recordedMode(app, asString(session.currentAgent) ?? agent, session);
  return summarizer.summary(sessionId, session);
}
