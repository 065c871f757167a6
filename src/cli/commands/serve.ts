import { resolve } from "node:path";
import { pino } from "pino";
import { isPostgres } from "../../governance/database.ts";
import { issueFirstKey } from "../../governance/keys.ts";
import { openEngine } from "../../governance/library.ts";
import { type PolicyInput, parsePolicy } from "../../governance/policy.ts";
import { readJsoncFile } from "../../io/jsonc.ts";
import { CarryonError } from "../../log/errors.ts";
import { loggable } from "../../server/api/problems.ts";
import { startServer } from "../../server/api/server.ts";
import type { CommandInput } from "../define.ts";
import { stopRequested } from "../signals.ts";
import { paint, print, printJson, terminalSafe } from "../terminal.ts";
import { type DatabaseFlags, databaseFrom } from "./team-options.ts";

interface Options extends DatabaseFlags {
  port: number;
  host: string;
  policy?: string;
  check?: boolean;
  logLevel: string;
}

function readPolicy(path: string): PolicyInput {
  const remedy = "Correct it. The fields are listed in docs/governance.md.";
  const errorFor = (fault: string): Error =>
    new CarryonError({ code: "bad_policy", message: `${path} cannot be used: ${fault}.`, remedy });
  return readJsoncFile(path, errorFor) as PolicyInput;
}

export async function run({ options, machine }: CommandInput<Options>): Promise<void> {
  const policyName = options.policy === undefined ? undefined : resolve(machine.cwd, options.policy);
  const policy = policyName === undefined ? undefined : readPolicy(policyName);
  if (options.check) {
    parsePolicy(policy, policyName);
    return options.json ? printJson({ ok: true }) : print("The policy is valid.");
  }
  const log = pino({ level: options.logLevel, base: undefined }, process.stderr);
  const database = databaseFrom(options, machine);
  const engine = await openEngine({
    ...database,
    policy,
    policyName,
    env: machine.env,
    now: () => machine.now(),
    onError: (error, during) => log.warn({ during, error: loggable(error) }, "background failure"),
  });
  try {
    const stopped = stopRequested();
    const metricsToken = machine.env.CARRYON_METRICS_TOKEN;
    const server = await startServer({
      engine,
      log,
      metricsToken,
      sweepEvery: 1000,
      host: options.host,
      port: options.port,
    });
    try {
      // Only once it listens: a key that was made by a start that failed would never be shown.
      // A service's plain output goes to a log, which is no place for a key.
      const mayShowKey = options.json || process.stdout.isTTY;
      const key = mayShowKey ? (await issueFirstKey(engine, "default"))?.secret : undefined;
      if (options.json) printJson({ url: server.url, console: `${server.url}/console/`, key });
      else {
        const where = isPostgres(database.database) ? "PostgreSQL" : terminalSafe(database.database);
        print(
          `Serving governed sessions at ${server.url}`,
          `Console: ${server.url}/console/`,
          `API: ${server.url}/openapi.json`,
          `Data: ${where}`,
        );
        if (key)
          print("", 'The first API key, for the tenant "default". It is shown only this once:', paint("bold", key));
        if (!mayShowKey) print("Keys: make one with `carryon keys create NAME`, on the same database");
      }
      await stopped;
      log.info("shutting down");
    } finally {
      await server.stop();
    }
  } finally {
    await engine.close();
  }
}
