import { tmpdir } from "node:os";
import { join } from "node:path";
import { writeAtif } from "../../formats/documents/atif/write.ts";
import { temporaryFolderIn } from "../../io/temporary-files.ts";
import type { BundledSession } from "../../formats/documents/bundle/contents.ts";
import { stepsOf, wellFormedJson } from "../../formats/documents/common/steps.ts";
import { writeMarkdown } from "../../formats/documents/markdown/write.ts";
import { SftWriter } from "../../formats/documents/sft/write.ts";
import { writeDatabase } from "../../formats/documents/sqlite/write.ts";
import type { ApiName } from "../../formats/providers/common/api.ts";
import { API_NAMES } from "../../formats/providers/registry.ts";
import { lastTarget, renderRequest } from "../../formats/providers/render.ts";
import { fileError } from "../../io/file-errors.ts";
import { diskFile } from "../../io/read-files.ts";
import { CarryonError } from "../../log/errors.ts";
import { batched, counted } from "../../log/text.ts";
import type { LedgerLine } from "../../log/types.ts";
import { changesIn } from "../../sessions/changes.ts";
import { readWithinLimit } from "../../sessions/load.ts";
import { readerFor, titleOfReader } from "../../sessions/readers.ts";
import { archivedSource } from "../../store/source-blocks.ts";
import { bytesToScan, cleanChanges, projectStateOf, withoutStoredChanges, withProjectState } from "./bundle-changes.ts";
import type { ExportFormat, ExportJob, OutputChunks } from "./export.ts";
import { redactedSession, wholeSession, withEarlier, withoutSecrets } from "./gather-bundle.ts";
import { documentOf, type SessionToExport, sessionsOf } from "./outgoing.ts";

const PLACEHOLDER_MODEL = "MODEL";

const nothingToExport = (message: string): CarryonError =>
  new CarryonError({ code: "empty_session", message, remedy: "Choose another session, or loosen the filters." });

async function* bundle(job: ExportJob): OutputChunks {
  const { writeBundle } = await import("../../formats/documents/bundle/write.ts");
  const { machine, options } = job;
  const now = machine.now();
  const redacted = !!options.redact;
  const strip = (session: BundledSession): BundledSession => withoutStoredChanges(session, now.toISOString());
  for await (const outgoing of job.sessions()) {
    const { store, session } = outgoing;
    const loaded = await withEarlier(store, session);
    const state = await projectStateOf({ machine, store }, [session, ...loaded.slice(1)], options.changes !== false);
    const whole = redacted
      ? []
      : (await Promise.all(loaded.map((one) => wholeSession(store, one, job.scrubber)))).map(strip);
    const sources = whole.flatMap((one) => one.sources.map(({ source }) => source));
    const scanned = { ...session, events: [], artifacts: bytesToScan(state.changes) };
    const cleaner = await job.cleaner([...new Set([...loaded, ...sessionsOf(outgoing), scanned])], sources);
    const cleaned = redacted
      ? (await Promise.all(loaded.map((one) => redactedSession(store, one, cleaner)))).map(strip)
      : await withoutSecrets(whole, cleaner);
    const reason = redacted ? "--redact would alter it" : "it holds a likely secret, which --keep-secrets exports";
    const changes = state.changes && { ...state.changes, ...cleanChanges(state.changes, cleaner, reason) };
    job.changedFiles = changes?.files.map(({ path }) => path) ?? [];
    job.warn(
      ...state.warnings,
      ...(changes?.leftOut ?? []).map((file) => `The change to ${file.path} stays behind: ${file.reason}.`),
    );
    const sessions = cleaned.map((one, index) =>
      index === 0 ? withProjectState(one, { ...state, changes }, cleaner) : one,
    );
    const transcript = writeMarkdown(documentOf(outgoing, cleaner), {
      titleOf: titleOfReader,
      artifactFolder: "artifacts",
    });
    yield* await writeBundle({ redacted, sessions }, transcript, now);
  }
}

async function* markdown(job: ExportJob): OutputChunks {
  for await (const document of job.documents()) yield* batched(writeMarkdown(document, { titleOf: titleOfReader }));
}

async function* html(job: ExportJob): OutputChunks {
  const { writeHtml } = await import("../../formats/documents/html/index.ts");
  for await (const document of job.documents()) yield* batched(writeHtml(document, changesIn(document.info.agent)));
}

/** Only the source says which version of its agent wrote it. */
async function agentVersionOf({ store, session }: SessionToExport): Promise<string | undefined> {
  const source = session.onDisk?.source ?? archivedSource(store, session.info.id);
  const reader = source && (await readerFor(source.format));
  const version = source && reader && readWithinLimit(reader, source).summary.version;
  return version && /^[\w.+-]{1,40}$/.test(version) ? version : undefined;
}

async function* atif(job: ExportJob): OutputChunks {
  const { fileName } = job.options;
  for await (const outgoing of job.sessions()) {
    const document = await job.document(outgoing);
    if (stepsOf(document.branch).length === 0)
      throw nothingToExport(`Session ${document.info.id} holds no conversation.`);
    const mediaFolder = fileName && `${fileName.replace(/\.json$/, "")}.media`;
    const { trajectory, media } = writeAtif(document, { mediaFolder, agentVersion: await agentVersionOf(outgoing) });
    for (const [path, bytes] of media) job.sideFiles.set(path, bytes);
    yield `${wellFormedJson(trajectory, 2)}\n`;
  }
}

async function* sft(job: ExportJob): OutputChunks {
  const writer = new SftWriter(job.options);
  for await (const document of job.documents()) yield* writer.lines(document);
  if (writer.examples === 0) throw nothingToExport("There is no reply to train on.");
  job.warn(...writer.gaps());
}

async function* sqlite(job: ExportJob): OutputChunks {
  const folder = temporaryFolderIn(tmpdir());
  const path = join(folder.path, "export.db");
  try {
    await writeDatabase(path, job.documents());
    yield* diskFile(path).chunks();
  } catch (error) {
    throw fileError(error, "write", path);
  } finally {
    folder.remove();
  }
}

const lossesIn = (ledger: LedgerLine[]): string[] =>
  ledger
    .filter(({ fate }) => fate === "archived" || fate === "shortened")
    .map(
      ({ what, fate, count, reason }) =>
        `${fate === "archived" ? "Not sent" : "Shortened"}: ${counted(count, what)} (${reason}).`,
    );

function request(api: ApiName): ExportFormat {
  async function* write(job: ExportJob): OutputChunks {
    const { model: asked, baseUrl, budget } = job.options;
    for await (const { branch, artifacts, info } of job.documents()) {
      if (stepsOf(branch).length === 0) throw nothingToExport(`Session ${info.id} holds no conversation.`);
      const history = { branch, rest: [] };
      const last = lastTarget(history, api);
      const model = asked ?? last?.model ?? PLACEHOLDER_MODEL;
      if (model === PLACEHOLDER_MODEL)
        job.warn(`No model was named, so the request says "${model}". Give one with --model.`);
      const target = { api, model, baseUrl: baseUrl ?? last?.baseUrl };
      const withoutSeals = job.secrets > 0 ? "secrets were replaced, so its issuer would refuse it" : undefined;
      const { body, ledger, warnings } = await renderRequest(history, { target, artifacts, budget, withoutSeals });
      job.warn(...warnings, ...lossesIn(ledger));
      yield `${JSON.stringify(body, null, 2)}\n`;
    }
  }
  return { extension: ".json", kind: "json", write };
}

/** A new format is one row here. */
export const EXPORT_FORMATS: ReadonlyMap<string, ExportFormat> = new Map<string, ExportFormat>([
  ["bundle", { extension: ".carryon", kind: "binary", write: bundle }],
  ["markdown", { extension: ".md", kind: "text", write: markdown }],
  ["html", { extension: ".html", kind: "text", write: html }],
  ["atif", { extension: ".json", kind: "json", write: atif }],
  ["sft", { extension: ".jsonl", kind: "text", many: true, write: sft }],
  ["sqlite", { extension: ".db", kind: "binary", many: true, write: sqlite }],
  ...API_NAMES.map((api): [string, ExportFormat] => [api, request(api)]),
]);
