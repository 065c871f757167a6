// One `ssh` process runs a small loop in the far end's POSIX shell, which every server has. SFTP may be switched off.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import pLimit from "p-limit";
import { errorCode } from "../../io/file-errors.ts";
import type { Machine } from "../../io/machine.ts";
import { oneLine } from "../../log/text.ts";
import { type ConnectOptions, connectSeconds, MAX_OBJECT_BYTES, type VaultStorage, unavailable } from "./storage.ts";

export interface SshLocation {
  /** `host` or `user@host`. */
  destination: string;
  port?: string;
  /** Absolute, or relative to the home folder. */
  folder: string;
}

const READY = "carryon-ready";

// The folder and the names arrive on standard input, so that none is ever read as a command. The script has no quote,
// backslash or `!` that the login shell, which may be fish or csh, would read differently. Any failure ends it.
// A request is `OPERATION SIZE NAME`. An answer is a line with a size, or -1 for no such file, and then that many bytes.
const SCRIPT = `
  umask 077; LC_ALL=C; export LC_ALL; IFS= read -r root; echo; echo ${READY};
  while read -r operation size name; do
    path="$root/$name";
    case $operation in
      list) names=""; if [ -e "$path" ]; then names=$(ls -A "$path/") || exit; fi;
        echo \${#names}; printf %s "$names";;
      get) if [ -f "$path" ]; then exec 3<"$path"; size=$(wc -c <"$path") || exit;
          if [ $size -gt ${MAX_OBJECT_BYTES} ]; then echo 0; else echo $size; cat <&3 || exit; fi;
        elif [ -e "$path" ]; then echo 0; else echo -1; fi;;
      put) draft="\${path%/*}/.\${path##*/}.tmp"; [ -d "\${path%/*}" ] || mkdir -p "\${path%/*}" || exit;
        if head -c $size >"$draft" && [ $(wc -c <"$draft") -eq $size ] && mv -f "$draft" "$path"; then echo 0;
        else rm -f "$draft"; exit 1; fi;;
      remove) rm -f "$path" || exit; echo 0;;
    esac;
  done`.replace(/\s+/g, " ");

/** Reads lines and runs of bytes from a stream. Undefined at its end. */
class StreamReader {
  readonly #chunks: AsyncIterator<Buffer>;
  #rest: Buffer = Buffer.alloc(0);

  constructor(stream: AsyncIterable<Buffer>) {
    this.#chunks = stream[Symbol.asyncIterator]();
  }

  async line(): Promise<string | undefined> {
    while (!this.#rest.includes("\n")) {
      const next = await this.#chunks.next();
      if (next.done || this.#rest.length > 65_536) return undefined;
      this.#rest = Buffer.concat([this.#rest, next.value]);
    }
    return (await this.bytes(this.#rest.indexOf("\n") + 1))?.toString().trim();
  }

  async bytes(size: number): Promise<Buffer | undefined> {
    const pieces: Buffer[] = [];
    for (let missing = size; ; ) {
      pieces.push(this.#rest.subarray(0, missing));
      const taken = Math.min(missing, this.#rest.length);
      this.#rest = this.#rest.subarray(taken);
      if ((missing -= taken) === 0) return Buffer.concat(pieces);
      const next = await this.#chunks.next();
      if (next.done) return undefined;
      this.#rest = next.value;
    }
  }
}

function startSsh({ destination, port }: SshLocation, machine: Machine, options: ConnectOptions) {
  const settings = [`ConnectTimeout=${connectSeconds(options)}`, "ServerAliveInterval=10", "ClearAllForwardings=yes"];
  // A host's own settings may ask for a terminal or a command, which are meant for logins.
  settings.push("RemoteCommand=none", "PermitLocalCommand=no", ...(options.unattended ? ["BatchMode=yes"] : []));
  const flags = ["-T", "-a", "-x", ...settings.flatMap((setting) => ["-o", setting]), ...(port ? ["-p", port] : [])];
  const { CARRYON_VAULT_KEY: _key, ...env } = machine.env;
  // Windows looks for a program in the working folder first, which may be anyone's clone.
  const cwd = machine.platform === "win32" ? machine.home : undefined;
  return spawn("ssh", [...flags, "--", destination, `sh -c '${SCRIPT}'`], { cwd, env, windowsHide: true });
}

/** Resolves when ssh has ended, with the reason that it gave. */
function reasonForEnd(child: ChildProcessWithoutNullStreams): Promise<string> {
  let output = "";
  child.stderr.on("data", (chunk: Buffer) => (output = (output + chunk.toString()).slice(-2000)));
  // A write to a closed connection shows as the end of the answers.
  child.stdin.on("error", () => {});
  return new Promise((resolve) => {
    child.on("error", (error) => resolve(errorCode(error) === "ENOENT" ? "there is no `ssh` program" : error.message));
    // Not `close`: a shared connection's master process keeps standard error open.
    child.on("exit", () =>
      setTimeout(() => {
        child.stderr.destroy();
        const said = output.trim().split("\n").slice(-2).join(" ");
        resolve(oneLine(said, 300).replace(/\.$/, "") || "the connection was closed");
      }, 20),
    );
  });
}

export async function sshStorage(
  url: string,
  location: SshLocation,
  machine: Machine,
  options: ConnectOptions,
): Promise<VaultStorage> {
  const child = startSsh(location, machine, options);
  const ended = reasonForEnd(child);
  const reader = new StreamReader(child.stdout);
  const close = (): void => void child.kill();
  const fail = async (): Promise<never> => {
    const timer = setTimeout(close, 1000);
    const reason = await ended.finally(() => clearTimeout(timer));
    const remedy = `Check that \`ssh ${location.destination}\` gives a shell, and that the folder has room. Then run the command again.`;
    throw unavailable(url, reason, remedy);
  };

  const answer = async (): Promise<Buffer | undefined> => {
    const size = Number((await reader.line()) ?? (await fail()));
    if (size === -1) return undefined;
    const isSize = Number.isInteger(size) && size >= 0 && size <= MAX_OBJECT_BYTES;
    return (isSize && (await reader.bytes(size))) || fail();
  };
  const writing = pLimit(1);
  const reading = pLimit(1);
  const request = async (operation: string, name: string, bytes?: Uint8Array): Promise<Buffer | undefined> => {
    const sent = await writing(async () => {
      child.stdin.write(`${operation} ${bytes?.length ?? 0} ${name}\n`);
      if (bytes) child.stdin.write(bytes);
      const result = reading(answer);
      // Some `head` programs read past their count, so nothing may follow an upload until it is answered.
      if (bytes) await result;
      return { result };
    });
    return sent.result;
  };

  child.stdin.write(`${location.folder.startsWith("/") ? "" : "./"}${location.folder}\n`);
  // A login script may print something first.
  while (((await reader.line()) ?? (await fail())) !== READY);
  return {
    isPaged: false,
    list: async (folder) => (await request("list", folder))?.toString().split("\n").filter(Boolean) ?? [],
    get: (name) => request("get", name),
    put: async (name, bytes) => {
      await request("put", name, bytes);
    },
    remove: async (name) => {
      await request("remove", name);
    },
    close,
  };
}
