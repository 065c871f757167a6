import { crc32 } from "node:zlib";
import yauzl from "yauzl";
import { fileError } from "../../../io/file-errors.ts";
import { CarryonError, messageOf } from "../../../log/errors.ts";
import { asObject } from "../../../log/json.ts";
import { type Container, isMacMetadata, type Member } from "./container.ts";

// Sessions shrink 3 to 30 times, and Deflate can reach 1,032.
const FREE_BYTES = 64 * 2 ** 20;
const MAX_RATIO = 200;
export const MAX_MEMBERS = 500_000;

export const isBomb = (packed: number, unpacked: number): boolean => unpacked > FREE_BYTES + packed * MAX_RATIO;

const refusal = (code: string, path: string, fault: string, remedy: string): CarryonError =>
  new CarryonError({ code, message: `${path} ${fault}.`, remedy });

export const bomb = (path: string, fault: string): CarryonError =>
  refusal("too_large", path, `${fault}, like a zip bomb`, "If you trust it, unpack it and import the folder.");

const damaged = (path: string, fault: string): CarryonError =>
  refusal("damaged_file", path, `is a damaged zip: ${fault}`, "Download or copy the file again.");

function explain(error: unknown, path: string): CarryonError {
  if (error instanceof CarryonError) return error;
  if (asObject(error).syscall) return fileError(error, "read", path);
  const message = messageOf(error);
  if (/^(absolute path|invalid relative path)/.test(message)) {
    const fault = `holds a path that leads outside it (${message.slice(0, 200)})`;
    return refusal("unsafe_path", path, fault, "Do not unpack it. Ask its sender for a new export.");
  }
  if (message.startsWith("too many bytes")) return bomb(path, "holds a file that is larger than it declares");
  if (/encrypt|unsupported compression/.test(message)) {
    const fault = "is encrypted, or compressed with a method other than Deflate";
    return refusal("unknown_format", path, fault, "Unpack it and import the folder.");
  }
  return damaged(path, /end of central directory/i.test(message) ? "it is cut short" : message);
}

function memberOf(zip: yauzl.ZipFile, entry: yauzl.Entry, path: string): Member {
  return {
    name: entry.fileName,
    size: entry.uncompressedSize,
    async *chunks() {
      // yauzl checks a file's size, and leaves its checksum to the caller.
      let checksum = 0;
      try {
        for await (const chunk of (await zip.openReadStreamPromise(entry)) as AsyncIterable<Buffer>) {
          checksum = crc32(chunk, checksum);
          yield chunk;
        }
      } catch (error) {
        throw explain(error, path);
      }
      if (checksum !== entry.crc32) throw damaged(path, `${entry.fileName} fails its checksum`);
    },
  };
}

/** Refuses a harmful zip from its directory alone, and unpacks nothing to the disk. Errors name it as `path`. */
export async function openZip(file: string, path = file): Promise<Container> {
  const zip = await yauzl.openPromise(file, { autoClose: false }).catch((error: unknown) => {
    throw explain(error, path);
  });
  try {
    if (zip.entryCount > MAX_MEMBERS) throw bomb(path, `holds more than ${MAX_MEMBERS.toLocaleString("en-US")} files`);
    const members: Member[] = [];
    for await (const entry of zip.eachEntry()) {
      if (!entry.fileName.endsWith("/") && !isMacMetadata(entry.fileName)) members.push(memberOf(zip, entry, path));
    }
    const unpacked = members.reduce((sum, { size }) => sum + size, 0);
    if (isBomb(zip.fileSize, unpacked)) throw bomb(path, `expands to more than ${MAX_RATIO} times its size`);
    return { path, members, close: () => zip.close() };
  } catch (error) {
    zip.close();
    throw explain(error, path);
  }
}
