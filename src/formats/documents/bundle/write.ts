import { createHash } from "node:crypto";
import { Readable } from "node:stream";
import yazl from "yazl";
import { eventOf, extendHead, firstHead } from "../../../log/chain.ts";
import { CarryonError } from "../../../log/errors.ts";
import { batched } from "../../../log/text.ts";
import { isBomb } from "../common/zip.ts";
import type { Bundle, BundledSession } from "./contents.ts";
import {
  BUNDLE_FORMAT,
  BUNDLE_VERSION,
  MANIFEST,
  MAX_BUNDLE_BYTES,
  type Manifest,
  type ManifestSession,
} from "./manifest.ts";

type ZipFiles = Map<string, Uint8Array[]>;

const encoded = (texts: Iterable<string>): Uint8Array[] => Array.from(batched(texts), (text) => Buffer.from(text));
const sizeOf = (pieces: Uint8Array[]): number => pieces.reduce((sum, { length }) => sum + length, 0);
const hashOf = (pieces: Uint8Array[]): string =>
  pieces.reduce((hash, piece) => hash.update(piece), createHash("sha256")).digest("hex");

function addSession(files: ZipFiles, events: string, session: BundledSession): ManifestSession {
  const { row, journal, artifacts } = session;
  const { lines, ...facts } = session.reading;
  const all = [...lines, ...journal];
  files.set(events, encoded(all.map((line) => `${line}\n`)));
  for (const [hash, bytes] of artifacts) files.set(`artifacts/${hash}`, [bytes]);
  const sources = session.sources.map(({ source, altered }) => ({
    format: source.format,
    altered,
    files: source.files.map((file) => {
      const pieces = [...file.chunks()];
      const sha256 = hashOf(pieces);
      files.set(`sources/${sha256}`, pieces);
      return { path: file.path, mtimeMs: file.mtimeMs, sha256 };
    }),
  }));
  const chain = (own: string[]): { count: number; head: string } => ({
    count: own.length,
    head: extendHead(firstHead(row.header), own),
  });
  const { header, family, title, cwd, updatedAt } = row;
  return {
    header,
    family,
    title,
    cwd,
    updatedAt,
    events,
    reading: { ...chain(lines), ...facts },
    journal: chain(journal),
    subAgents: [...new Set(all.flatMap((line) => (line.includes('"thread":') ? (eventOf(line).thread ?? []) : [])))],
    artifacts: [...artifacts.keys()],
    sources,
  };
}

async function zipped(files: ZipFiles, mtime: Date, compress: boolean): Promise<Uint8Array[]> {
  const zip = new yazl.ZipFile();
  for (const [name, pieces] of files) {
    const options = { mtime, compress, mode: 0o100600, size: sizeOf(pieces) };
    zip.addReadStreamLazy(name, options, (give) => give(null, Readable.from(pieces)));
  }
  zip.end();
  const output: Uint8Array[] = [];
  for await (const piece of zip.outputStream) output.push(piece as Buffer);
  return output;
}

/** The bytes of a `.carryon` file. See docs/bundle.md. */
export async function writeBundle(bundle: Bundle, transcript: Iterable<string>, now: Date): Promise<Uint8Array[]> {
  const contents: ZipFiles = new Map([["transcript.md", encoded(transcript)]]);
  const sessions = bundle.sessions.map((session, index) =>
    addSession(contents, index === 0 ? "events.jsonl" : `earlier/${index}/events.jsonl`, session),
  );
  const manifest: Manifest = {
    format: BUNDLE_FORMAT,
    version: BUNDLE_VERSION,
    createdAt: now.toISOString(),
    redacted: bundle.redacted,
    sessions,
    files: Object.fromEntries([...contents].map(([name, pieces]) => [name, hashOf(pieces)])),
  };
  const files: ZipFiles = new Map([[MANIFEST, encoded([JSON.stringify(manifest, null, 2), "\n"])], ...contents]);
  const size = sizeOf([...files.values()].flat());
  if (size > MAX_BUNDLE_BYTES) {
    throw new CarryonError({
      code: "too_large",
      message: "This session would make a bundle of more than 4 GB unpacked, which is past the limit.",
      remedy: "Add --redact, which leaves the sources out, or copy the agent's own file.",
    });
  }
  const packed = await zipped(files, now, true);
  // A session that repeats itself enough would be taken for a zip bomb.
  return isBomb(sizeOf(packed), size) ? zipped(files, now, false) : packed;
}
