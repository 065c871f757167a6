// OpenAI's Privacy Portal sends a zip of zips, with the chats in one and their files in others.
import { createWriteStream } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { fileError } from "../../../io/file-errors.ts";
import { temporaryFolderIn } from "../../../io/temporary-files.ts";
import { CarryonError } from "../../../log/errors.ts";
import type { Container, Member } from "./container.ts";
import { bomb, isBomb, MAX_MEMBERS, openZip } from "./zip.ts";

const MAX_DEPTH = 3;
const MAX_INNER_ZIPS = 200;

/** A zip is read from its end, so one inside another needs a copy on the disk. It has no name once it is open. */
async function openInner(member: Member, name: string): Promise<Container> {
  if (member.path !== undefined) return openZip(member.path, name);
  const { path: folder, remove } = temporaryFolderIn(tmpdir());
  const copy = join(folder, "inner.zip");
  try {
    await pipeline(member.chunks(), createWriteStream(copy, { mode: 0o600 }));
    const zip = await openZip(copy, name);
    if (process.platform !== "win32") remove();
    const close = (): void => {
      zip.close();
      remove();
    };
    return { ...zip, close };
  } catch (error) {
    remove();
    throw error instanceof CarryonError ? error : fileError(error, "write", copy);
  }
}

/**
 * The container with its wanted zips opened in place, as folders. The limits of one zip hold for all of them together,
 * against the `packed` size. Closing the result leaves `outer` open.
 */
export async function withInnerZips(
  outer: Container,
  packed: number,
  isWanted: (name: string) => boolean,
): Promise<Container> {
  const { path } = outer;
  const opened: Container[] = [];
  const close = (): void => {
    for (const zip of opened) zip.close();
  };
  const members: Member[] = [];
  let unpacked = 0;
  const expand = async (level: Member[], depth: number): Promise<void> => {
    for (const member of level) {
      unpacked += member.size;
      if (isBomb(packed, unpacked) || members.length > MAX_MEMBERS) throw bomb(path, "holds zips that expand too far");
      if (!isWanted(member.name)) {
        members.push(member);
        continue;
      }
      if (depth === MAX_DEPTH) throw bomb(path, `holds zips more than ${MAX_DEPTH} deep`);
      if (opened.length === MAX_INNER_ZIPS) throw bomb(path, `holds more than ${MAX_INNER_ZIPS} zips`);
      const zip = await openInner(member, `${path}/${member.name}`);
      opened.push(zip);
      await expand(
        zip.members.map((inner) => ({ ...inner, name: `${member.name}/${inner.name}` })),
        depth + 1,
      );
    }
  };
  try {
    await expand(outer.members, 0);
    return { path, members, close };
  } catch (error) {
    close();
    throw error;
  }
}
