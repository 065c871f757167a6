import { join } from "node:path";
import type { Machine } from "../../io/machine.ts";
import { readText } from "../../io/read-files.ts";
import { Bucket, type S3Options } from "../../store/bucket.ts";
import { type ConnectOptions, connectSeconds, MAX_OBJECT_BYTES, type VaultStorage, unavailable } from "./storage.ts";

export interface S3Location {
  bucket: string;
  /** Empty, or ends with `/`. */
  prefix: string;
  endpoint?: string;
  region?: string;
}

type Credentials = Pick<S3Options, "accessKeyId" | "secretAccessKey" | "sessionToken">;

/** From the variables or the file that AWS's own tools read. No metadata service is asked. */
function credentialsOf({ env, home }: Machine): Credentials | undefined {
  const file = readText(env.AWS_SHARED_CREDENTIALS_FILE || join(home, ".aws", "credentials")) ?? "";
  const profile = file.split(/^\s*\[/m).find((section) => section.startsWith(`${env.AWS_PROFILE || "default"}]`));
  const inProfile = (name: string): string | undefined =>
    new RegExp(`^\\s*${name}\\s*=[ \\t]*(\\S+)`, "im").exec(profile ?? "")?.[1];
  const setting = env.AWS_ACCESS_KEY_ID ? (name: string) => env[name]?.trim() || undefined : inProfile;
  const [accessKeyId, secretAccessKey] = [setting("AWS_ACCESS_KEY_ID"), setting("AWS_SECRET_ACCESS_KEY")];
  if (!accessKeyId || !secretAccessKey) return undefined;
  return { accessKeyId, secretAccessKey, sessionToken: setting("AWS_SESSION_TOKEN") };
}

export async function s3Storage(
  url: string,
  { bucket: name, prefix, region = "us-east-1", endpoint = `https://s3.${region}.amazonaws.com` }: S3Location,
  machine: Machine,
  options: ConnectOptions,
): Promise<VaultStorage> {
  const credentials = credentialsOf(machine);
  if (!credentials) {
    const remedy = "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or put them in ~/.aws/credentials.";
    throw unavailable(url, "there are no credentials for S3", remedy);
  }
  const bucket = await Bucket.connect({ endpoint, bucket: name, region, ...credentials });
  // The first request shows whether the server can be reached at all.
  let timeoutMs: number | undefined = connectSeconds(options) * 1000;
  return {
    isPaged: true,
    async list(folder, after) {
      const names = await bucket.list(prefix + (folder && `${folder}/`), after, timeoutMs);
      timeoutMs = undefined;
      return names;
    },
    get: (key) => bucket.get(prefix + key, MAX_OBJECT_BYTES),
    put: (key, bytes) => bucket.put(prefix + key, bytes),
    remove: (key) => bucket.delete(prefix + key),
    close() {},
  };
}
