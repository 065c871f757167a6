import { realpathSync, statfsSync } from "node:fs";

/** By their numbers in statfs(2). FUSE is not among them, since it may be sshfs or a virtual machine's share. */
const LOCAL_ON_LINUX = new Set(
  Object.values({
    ext: 0xef53,
    xfs: 0x58465342,
    btrfs: 0x9123683e,
    zfs: 0x2fc12fc1,
    f2fs: 0xf2f52010,
    bcachefs: 0xca451a4e,
    ecryptfs: 0xf15f,
    overlay: 0x794c7630,
    tmpfs: 0x01021994,
    ramfs: 0x858458f6,
  }),
);

/** Whether a file is known to be on a disk that no other machine writes to. Any doubt counts as no. */
export function isOnLocalDisk(path: string, platform = process.platform): boolean {
  try {
    // The real path of a file on a mapped drive is its UNC path.
    if (platform === "win32") return /^(\\\\\?\\)?[a-z]:/i.test(realpathSync.native(path));
    const { type } = statfsSync(path);
    // macOS and the BSDs number a file system when they load it, so only the system disk's number is known.
    return platform === "linux" ? LOCAL_ON_LINUX.has(type >>> 0) : type === statfsSync("/").type;
  } catch {
    return false;
  }
}
