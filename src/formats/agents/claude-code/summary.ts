import { asObject, asString, type JsonObject } from "../../../log/json.ts";
import type { Summary } from "../../../log/reading.ts";
import { ARRIVAL_MARK, isoTime, oneLine } from "../../../log/text.ts";
import { blocksOf } from "../common/anthropic-blocks.ts";
import { isSubagentFile, OWN_FIELD, stemOf } from "./layout.ts";
import { splitByAuthor } from "./user-text.ts";

function typedText(record: JsonObject): string | undefined {
  if (record.type !== "user" || record.isCompactSummary === true) return undefined;
  return blocksOf(asObject(record.message).content)
    .flatMap((block) => splitByAuthor(asString(block.text) ?? "", record))
    .find(({ text, author }) => author === "typed" && text.trim() !== "" && !text.startsWith(`${ARRIVAL_MARK} `))?.text;
}

const titleOf = (value: unknown): string | undefined => oneLine(asString(value) ?? "") || undefined;

export interface SummaryFacts {
  first?: JsonObject;
  sessionId?: string;
  cwd?: string;
  version?: string;
  customTitle?: string;
  generatedTitle?: string;
  firstPrompt?: string;
}

/** Builds a session's summary from its records, so that a list and a full reading agree. */
export class Summarizer {
  /** Set when the file is a sub-agent's own, whose side chain is then the conversation. */
  agentId: string | undefined;
  hasConversation = false;
  readonly facts: SummaryFacts;

  constructor(known: SummaryFacts = {}) {
    this.facts = { ...known };
  }

  get hasPrompt(): boolean {
    return this.facts.firstPrompt !== undefined;
  }

  see(record: JsonObject): void {
    const { facts } = this;
    // Older versions start a resumed session with the earlier one's records, so the last id is the file's own.
    facts.sessionId = asString(record.sessionId) ?? facts.sessionId;
    if (record.type === "custom-title") facts.customTitle = titleOf(record.customTitle);
    if (record.type === "ai-title") facts.generatedTitle = titleOf(record.aiTitle);
    if (record.type === "relocated") facts.cwd = asString(record.relocatedCwd) ?? facts.cwd;
    if (typeof record.uuid !== "string") return;
    if (!facts.first && record.isSidechain === true) this.agentId = asString(record.agentId);
    facts.first ??= { uuid: record.uuid, timestamp: record.timestamp, gitBranch: record.gitBranch };
    // Later records follow the shell as it changes folder.
    facts.cwd ??= asString(record.cwd);
    facts.version = asString(record.version) ?? facts.version;
    if (record.isSidechain === true && this.agentId === undefined) return;
    facts.firstPrompt ??= titleOf(typedText(record));
    const isTurn = record.type === "assistant" || record.isCompactSummary === true || OWN_FIELD in record;
    this.hasConversation ||= this.hasPrompt || isTurn;
  }

  /** `path` is the file's name in its source. In the store, that name is what the agent resumes by. */
  summary(path: string): Summary {
    const { facts } = this;
    const inStore = /^projects\/[^/]+\/[^/]+\.jsonl$/.test(path) && !isSubagentFile(path);
    const branch = asString(facts.first?.gitBranch);
    const recordedId = this.agentId === undefined ? facts.sessionId : `agent-${this.agentId}`;
    return {
      nativeId: (inStore ? undefined : recordedId) ?? stemOf(path),
      familyKey: asString(facts.first?.uuid),
      title: facts.customTitle ?? facts.generatedTitle ?? facts.firstPrompt,
      cwd: facts.cwd,
      // It writes `HEAD` where there is no branch.
      git: branch && branch !== "HEAD" ? { branch } : undefined,
      createdAt: isoTime(facts.first?.timestamp),
      version: facts.version,
    };
  }
}
