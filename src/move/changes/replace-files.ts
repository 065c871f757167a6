import {
  copyFileSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { fileError } from "../../io/file-errors.ts";
import { type Temporary, temporaryFolderIn } from "../../io/temporary-files.ts";
import { renameFile } from "../../io/write-files.ts";
import { entryAt, foldersAbove, obstacleAbove } from "./safe-paths.ts";

/**
 * Removes some files of a work tree and puts others in place, all or none. `prepare` makes the new ones under the
 * folder that it is given. Each is replaced in one step, so even a kill leaves every file either old or new.
 */
export function replaceFiles(root: string, removed: string[], written: string[], prepare: (to: string) => void): void {
  const undo: (() => void)[] = [];
  let staging: Temporary | undefined;
  let current = "";
  try {
    // Inside the work tree, since a rename cannot cross file systems.
    staging = temporaryFolderIn(root);
    const folder = staging.path;
    writeFileSync(join(folder, ".gitignore"), "*\n");
    prepare(join(folder, "new"));
    const backUp = (path: string): void => {
      const [place, copy] = [join(root, path), join(folder, String(undo.length))];
      const stats = entryAt(root, path);
      if (stats?.isSymbolicLink()) symlinkSync(readlinkSync(place), copy);
      else if (stats) copyFileSync(place, copy);
      undo.push(() => (stats ? renameFile(copy, place) : rmSync(place, { force: true })));
    };
    for (current of removed) {
      backUp(current);
      rmSync(join(root, current));
      for (const above of foldersAbove(current)
        .map((name) => join(root, name))
        .reverse()) {
        if (readdirSync(above).length > 0 || above === process.cwd()) break;
        rmdirSync(above);
        undo.push(() => mkdirSync(above));
      }
    }
    for (current of written) {
      // Checked again here: where case does not count, a link that was just written may be on the way.
      if (obstacleAbove(root, current) !== undefined) throw new Error("a link or a file is in the way");
      for (const above of foldersAbove(current).filter((name) => !entryAt(root, name))) {
        mkdirSync(join(root, above));
        undo.push(() => rmdirSync(join(root, above)));
      }
      backUp(current);
      renameFile(join(folder, "new", current), join(root, current));
    }
  } catch (error) {
    // If undoing fails too, the staging folder stays, with the old files in it.
    staging?.keep();
    for (const step of undo.reverse()) step();
    staging?.remove();
    throw fileError(error, "write", join(root, current));
  }
  staging.remove();
}
