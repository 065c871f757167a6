import type { Bucket } from "../bucket.ts";
import type { TenantPool } from "./database.ts";

/** One tenant's rows in one database, and its objects in the bucket. */
export interface PgScope {
  db: TenantPool;
  tenant: string;
  bucket: Bucket | undefined;
}
