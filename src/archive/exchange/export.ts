import type { SessionDocument } from "../../formats/documents/common/document.ts";
import type { Machine } from "../../io/machine.ts";
import type { Source } from "../../log/source.ts";
import { counted } from "../../log/text.ts";
import type { LoadedSession } from "../../sessions/load.ts";
import type { Workspace } from "../../sessions/workspace.ts";
import { forgottenIn } from "../../store/archive.ts";
import type { Scrubber } from "../../store/scrub/scrubber.ts";
import { type Cleaner, cleanerFor, documentOf, type SessionToExport, sessionsOf } from "./outgoing.ts";

export interface ExportOptions {
  /** Besides likely secrets, removes home paths, the user's private instructions and data that cannot be scanned. */
  redact?: boolean;
  keepSecrets?: boolean;
  /** False leaves the uncommitted changes out of a bundle. */
  changes?: boolean;
  model?: string;
  baseUrl?: string;
  /** In tokens, for a request. */
  budget?: number;
  dialect?: "openai" | "trl";
  reasoningKey?: string;
  /** The name of the file that is being written, for a format with files beside it. */
  fileName?: string;
}

export type OutputChunks = Iterable<string | Uint8Array> | AsyncIterable<string | Uint8Array>;

/** A row of the table in export-formats.ts. */
export interface ExportFormat {
  /** With its dot. */
  extension: string;
  kind: "text" | "json" | "binary";
  /** Whether it takes more than one session. */
  many?: boolean;
  write(job: ExportJob): OutputChunks;
}

/** One run of `export`. It gives a format the cleaned sessions, and collects warnings for the user. */
export class ExportJob {
  readonly machine: Machine;
  readonly options: ExportOptions;
  readonly scrubber: Scrubber | undefined;
  /** The sessions that were taken. */
  readonly exported: LoadedSession["info"][] = [];
  /** By path from the output's folder. */
  readonly sideFiles = new Map<string, Uint8Array>();
  /** The files whose uncommitted changes were taken. */
  changedFiles: string[] = [];
  readonly #workspace: Workspace;
  readonly #sessions: AsyncIterable<SessionToExport>;
  readonly #warnings: string[] = [];
  readonly #secrets = new Set<string>();
  #unreadFiles = 0;

  constructor(workspace: Workspace, sessions: AsyncIterable<SessionToExport>, options: ExportOptions) {
    this.#workspace = workspace;
    this.machine = workspace.machine;
    this.#sessions = sessions;
    this.options = options;
    this.scrubber = forgottenIn(workspace.store).scrubber;
  }

  /** How many distinct secrets were replaced. */
  get secrets(): number {
    return this.#secrets.size;
  }

  get warnings(): string[] {
    const unread = `Only text can be redacted: check the ${counted(this.#unreadFiles, "image or binary file")} yourself.`;
    return this.#unreadFiles > 0 ? [...this.#warnings, unread] : this.#warnings;
  }

  warn(...warnings: string[]): void {
    this.#warnings.push(...warnings);
  }

  /** The sessions before cleaning. A format that uses this must clean them itself. */
  async *sessions(): AsyncGenerator<SessionToExport> {
    for await (const outgoing of this.#sessions) {
      if (outgoing.session.options.untruncated !== "all")
        throw new Error("An export needs sessions loaded with WHOLE.");
      this.exported.push(outgoing.session.info);
      yield outgoing;
    }
  }

  async cleaner(sessions: LoadedSession[], sources?: Source[]): Promise<Cleaner> {
    const { redact, keepSecrets } = this.options;
    const withheld = redact ? { redactFor: this.#workspace } : { keepSecrets, sources };
    const cleaner = await cleanerFor(sessions, { scrubber: this.scrubber, ...withheld });
    for (const { value } of cleaner.redaction?.secrets ?? []) this.#secrets.add(value);
    if (redact) this.#unreadFiles += cleaner.redaction?.unreadFiles ?? 0;
    return cleaner;
  }

  async document(outgoing: SessionToExport): Promise<SessionDocument> {
    return documentOf(outgoing, await this.cleaner(sessionsOf(outgoing)));
  }

  async *documents(): AsyncGenerator<SessionDocument> {
    for await (const outgoing of this.sessions()) yield await this.document(outgoing);
  }
}
