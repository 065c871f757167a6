// The URLs that name a vault, and the storage behind each.
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { Machine } from "../../io/machine.ts";
import { CarryonError } from "../../log/errors.ts";
import { folderStorage } from "./folder.ts";
import { type S3Location, s3Storage } from "./s3.ts";
import { type SshLocation, sshStorage } from "./ssh.ts";
import type { ConnectOptions, VaultStorage } from "./storage.ts";

/** The URL stays out of the message: it may hold a password, or be a key typed in the wrong place. */
const badUrl = (fault: string): CarryonError =>
  new CarryonError({
    code: "usage",
    message: `That is not a vault's address: ${fault}.`,
    remedy: "Give a folder, s3://BUCKET/PREFIX, ssh://USER@HOST/ABSOLUTE/PATH or ssh://HOST/~/PATH.",
  });

const schemeOf = (url: string): string | undefined => /^([a-z][a-z\d+]+):\/\//i.exec(url)?.[1]?.toLowerCase();

function parsed(text: string): URL {
  if (!URL.canParse(text)) throw badUrl("its host or port is malformed");
  const url = new URL(text);
  if (url.password) throw badUrl("it must hold no password");
  if (url.hash) throw badUrl("a # in it must be written %23");
  return url;
}

function decoded(text: string): string {
  let plain: string;
  try {
    plain = decodeURIComponent(text);
  } catch {
    throw badUrl("a % in it must be written %25");
  }
  if (/\p{Cc}/u.test(plain)) throw badUrl("it holds a control character");
  return plain;
}

function sshLocation(text: string): SshLocation {
  const { username, hostname, port, pathname, search } = parsed(text);
  const destination = (username && `${decoded(username)}@`) + hostname.replace(/^\[(.*)\]$/, "$1");
  if (!hostname || !/^[\w:][\w.@:+-]*$/.test(destination)) throw badUrl("its user or host is malformed");
  if (search) throw badUrl("a ? in it must be written %3F");
  const folder = decoded(pathname).replace(/^\/~(\/|$)/, "");
  if (/^\/*$/.test(folder)) throw badUrl("it names no folder on that host");
  return { destination, port: port || undefined, folder };
}

function s3Location(text: string): S3Location {
  const { username, host, pathname, searchParams } = parsed(text);
  if (username || !/^\w[\w.-]*$/.test(host)) throw badUrl("its bucket's name is malformed");
  const { endpoint, region, ...others } = Object.fromEntries(searchParams);
  if (Object.keys(others).length > 0) throw badUrl("its only settings are `endpoint` and `region`");
  if (endpoint !== undefined && !/^https?:$/.test(parsed(endpoint).protocol)) {
    throw badUrl("its endpoint must start with https:// or http://");
  }
  if (region !== undefined && !/^[\w-]+$/.test(region)) throw badUrl("its region is malformed");
  const folders = decoded(pathname).split("/").filter(Boolean);
  return { bucket: host, prefix: folders.map((folder) => `${folder}/`).join(""), endpoint, region };
}

/** The server is written into the URL, so that another shell's variables never send a push elsewhere. */
function s3Url(text: string, { env }: Machine): string {
  const given = s3Location(text);
  const endpoint = given.endpoint ?? (env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL);
  const region = given.region ?? (env.AWS_REGION || env.AWS_DEFAULT_REGION);
  const settings = [endpoint && `endpoint=${endpoint}`, region && `region=${region}`].filter(Boolean).join("&");
  const url = `s3://${given.bucket}${parsed(text).pathname.replace(/\/+$/, "")}${settings && `?${settings}`}`;
  s3Location(url);
  return url;
}

/** What the user typed, as a URL or an absolute path that means the same in any folder and shell. */
export function normalizeUrl(typed: string, machine: Machine): string {
  const text = typed.trim();
  if (text === "") throw badUrl("it is empty");
  if (/AGE-SECRET-KEY-/i.test(text)) throw badUrl("it is a key, which belongs in CARRYON_VAULT_KEY or at the prompt");
  const scheme = schemeOf(text);
  if (scheme === "s3") return s3Url(text, machine);
  if (scheme === "file") return resolve(fileURLToPath(parsed(text)));
  if (scheme === "ssh") {
    sshLocation(text);
    return `ssh${text.slice(3).replace(/\/+$/, "")}`;
  }
  if (scheme !== undefined) throw badUrl(`Carryon has no storage for ${scheme}://`);
  // As a path, `host:folder` would make a vault on this machine, which the user believes to be elsewhere.
  if (/^[^/\\]{2,}:/.test(text)) throw badUrl("for a folder on another host, write ssh://HOST/PATH");
  return /^~($|[/\\])/.test(text) ? resolve(machine.home, text.slice(2)) : resolve(machine.cwd, text);
}

export async function openStorage(url: string, machine: Machine, options: ConnectOptions = {}): Promise<VaultStorage> {
  if (schemeOf(url) === "s3") return s3Storage(url, s3Location(url), machine, options);
  if (schemeOf(url) === "ssh") return sshStorage(url, sshLocation(url), machine, options);
  return folderStorage(url);
}
