import type { RemoteFile } from "../formats/providers/common/api.ts";
import { urlOf } from "../formats/providers/common/target.ts";
import { addArtifact } from "../log/artifacts.ts";
import { CarryonError } from "../log/errors.ts";
import { asObject, asObjects, asString } from "../log/json.ts";
import { artifactsOf, contentPartsOf } from "../log/parts.ts";
import type { ArtifactPart, Artifacts, Event, EventBody, Part } from "../log/types.ts";
import type { AgentLoop, TurnRun } from "./agent-loop.ts";
import { Attachment, MAX_FILE_BYTES } from "./attachments.ts";
import { type Endpoint, hasStatus } from "./endpoint.ts";
import { googleName, pathSegment } from "./remote-copies.ts";
import { recordNote, revisionOf } from "./session-log.ts";

const MAX_FILES = 100;

export interface Downloads {
  /** One for each file, without a hash if it could not be had. */
  parts: Map<string, ArtifactPart>;
  artifacts: Artifacts;
  problems: string[];
}

async function fetchFile(
  endpoint: Endpoint,
  file: RemoteFile,
  stores: string[],
  signal?: AbortSignal,
): Promise<Attachment> {
  const { target } = endpoint;
  const get = (resource: string): Promise<Buffer> =>
    endpoint.bytes("GET", urlOf(target, resource), signal, MAX_FILE_BYTES);
  const path = `files/${pathSegment(file.id)}`;
  if (target.api.startsWith("gemini")) {
    return new Attachment(await get(`${googleName("files", file.id)}:download?alt=media`), file.name);
  }
  if (file.container)
    return new Attachment(await get(`containers/${pathSegment(file.container)}/${path}/content`), file.name);
  const about = file.name ? {} : await endpoint.json("GET", urlOf(target, path), signal).catch(() => ({}));
  const name = file.name ?? asString(asObject(about).filename);
  let refusal: unknown;
  try {
    return new Attachment(await get(`${path}/content`), name);
  } catch (error) {
    refusal = error;
  }
  // OpenAI withholds the original of a file that was uploaded for search, but its store gives the text.
  for (const store of hasStatus(refusal, 400, 403, 404) ? stores : []) {
    const url = urlOf(target, `vector_stores/${pathSegment(store)}/${path}/content`);
    const page = await endpoint.json("GET", url, signal).catch(() => ({}));
    const texts = asObjects(asObject(page).data ?? asObject(page).content).flatMap(({ text }) => asString(text) ?? []);
    if (texts.length > 0) return new Attachment(Buffer.from(texts.join("\n")), name, "text/plain");
  }
  throw refusal;
}

/** `stores` are the vector stores that may hold the files. */
export async function download(
  endpoint: Endpoint,
  files: RemoteFile[],
  stores: string[],
  signal?: AbortSignal,
): Promise<Downloads> {
  const downloads: Downloads = { parts: new Map(), artifacts: new Map(), problems: [] };
  for (const [index, file] of files.entries()) {
    const wire = { format: endpoint.api.name, value: { fileId: file.id } };
    const missing = (why: string): ArtifactPart => {
      downloads.problems.push(`The provider's file ${file.id} was not downloaded. ${why}`);
      return { type: "artifact", mediaType: "application/octet-stream", name: file.name ?? file.id };
    };
    try {
      const attachment = index < MAX_FILES && (await fetchFile(endpoint, file, stores, signal));
      const part = attachment
        ? addArtifact(downloads.artifacts, attachment)
        : missing(`The limit is ${MAX_FILES} a reply.`);
      downloads.parts.set(file.id, { ...part, wire });
    } catch (error) {
      if (!(error instanceof CarryonError)) throw error;
      downloads.parts.set(file.id, { ...missing(error.message), wire });
    }
  }
  return downloads;
}

const fileIdOf = ({ wire, url }: ArtifactPart): string | undefined =>
  asString(asObject(wire?.value).fileId) ?? /\/(files\/[\w-]+)/.exec(url ?? "")?.[1];

/** Puts each file where an event names it. The others join the last hosted call, or else the last message. */
export function withFiles<Body extends EventBody>(events: Body[], files: Downloads["parts"]): Body[] {
  const unplaced = new Map(files);
  const fill = (part: Part): Part => {
    const id = part.type === "artifact" && !part.sha256 ? fileIdOf(part) : undefined;
    const file = id === undefined ? undefined : files.get(id);
    unplaced.delete(id ?? "");
    return file?.sha256 && part.type === "artifact" ? { ...part, ...file, name: file.name ?? part.name } : part;
  };
  const change = (event: Body, next: (parts: Part[]) => Part[]): Body => {
    const before = contentPartsOf(event);
    const after = next(before);
    if (after.every((part, index) => part === before[index])) return event;
    return { ...event, [event.type === "hosted-tool" ? "output" : "parts"]: after };
  };
  const filled = events.map((event) => change(event, (parts) => parts.map(fill)));
  const holder =
    filled.findLast(({ type }) => type === "hosted-tool") ?? filled.findLast(({ type }) => type === "message");
  return filled.map((event) => (event === holder ? change(event, (parts) => [...parts, ...unplaced.values()]) : event));
}

/** Saves a reply's files while they exist: a container lasts only minutes. */
export async function downloadFiles(
  agent: AgentLoop,
  run: TurnRun,
  files: RemoteFile[],
  events: Event[],
): Promise<void> {
  if (files.length === 0) return;
  const { log, thread, hosted } = agent;
  const saved = log.branches.live(thread).flatMap(artifactsOf);
  const known = new Set(saved.flatMap((part) => (part.sha256 ? (fileIdOf(part) ?? []) : [])));
  const stores = hosted.flatMap((tool) => (tool.kind === "file-search" ? tool.stores : []));
  const wanted = files.filter(({ id }) => !known.has(id));
  const { parts, artifacts, problems } = await download(run.models[0].endpoint, wanted, stores, run.signal);
  const revised = withFiles(events, parts).filter((event, index) => event !== events[index]);
  for (const problem of problems) run.warn(problem);
  await log.append(
    [...revised.map(revisionOf), ...problems.map((text) => recordNote(text, "download_failed", thread))],
    artifacts,
  );
}
