import { type BigIntStats, statSync } from "node:fs";
import { basename, dirname, extname, join, resolve } from "node:path";
import { EXPORT_FORMATS } from "../../archive/exchange/export-formats.ts";
import { type ExportFormat, ExportJob, type ExportOptions } from "../../archive/exchange/export.ts";
import { writeOutput } from "../../archive/exchange/write-output.ts";
import { statOf } from "../../io/read-files.ts";
import { CarryonError } from "../../log/errors.ts";
import { counted, oneLine } from "../../log/text.ts";
import { archivePath, withWorkspace } from "../../sessions/workspace.ts";
import type { CommandInput } from "../define.ts";
import { type Filters, isFiltered } from "../filters.ts";
import { bytes, tilde } from "../present/format.ts";
import { print, printJson, printNotice, terminalSafe, printStream, warn } from "../terminal.ts";
import { unknownName, usageError } from "../usage.ts";
import { chosenSessions } from "./export-selection.ts";

interface Options extends ExportOptions, Filters {
  all?: boolean;
  format?: string;
  output?: string;
  json?: boolean;
}

const formatEndingIn = (extension: string): string | undefined =>
  [...EXPORT_FORMATS].find(([, known]) => known.extension === extension)?.[0];

function formatOf({ format, output = "" }: Options): [name: string, format: ExportFormat] {
  const names = [...EXPORT_FORMATS.keys()];
  const extension = extname(output).toLowerCase();
  const name = format?.toLowerCase() ?? (["", ".txt"].includes(extension) ? "markdown" : formatEndingIn(extension));
  if (name === undefined) {
    throw usageError(`The ending ${extension} names no format.`, `Give --format one of: ${names.join(", ")}.`);
  }
  const found = EXPORT_FORMATS.get(name);
  if (!found) throw unknownName("format", name, names, formatEndingIn(`.${name}`));
  return [name, found];
}

/** A mistyped folder must not be created, or the user would not find the export. */
function requireFolderOf(path: string): void {
  if (statOf(dirname(path))) return;
  const message = `The folder ${dirname(path)} does not exist. Nothing was written.`;
  throw new CarryonError({ code: "folder_not_found", message, remedy: "Make it first, or give -o another file." });
}

function checkSelection(args: string[], options: Options, name: string, { many }: ExportFormat): void {
  const isMany = options.all || isFiltered(options);
  if (args.length === 0 && !isMany)
    throw usageError("No session was named.", `Name one, such as \`last\`${many ? ", or add --all" : ""}.`);
  if (args.length > 0 && isMany)
    throw usageError("Sessions were named as well as chosen by a filter.", "Do one or the other.");
  if (many || (args.length === 1 && !isMany)) return;
  const others = [...EXPORT_FORMATS].flatMap(([other, format]) => (format.many ? other : []));
  throw usageError(`The ${name} format holds one session.`, `Name one, or use --format ${others.join(" or ")}.`);
}

function refuseToReplace(path: string, inputs: string[]): void {
  // NTFS's file numbers are too long for a `number`, in which neighbours come out equal.
  const identityOf = (file: string): BigIntStats | undefined => statOf(file) && statSync(file, { bigint: true });
  const target = identityOf(path);
  if (!target || !inputs.map(identityOf).some((input) => input?.ino === target.ino && input.dev === target.dev)) return;
  throw usageError(`${path} is what the export reads from. Nothing was written.`, "Give -o another file.");
}

async function* forTerminal(pieces: ReturnType<ExportFormat["write"]>): AsyncGenerator<string> {
  for await (const piece of pieces) yield terminalSafe(String(piece));
}

export async function run({ args, options, machine }: CommandInput<Options>): Promise<void> {
  const [name, format] = formatOf(options);
  checkSelection(args, options, name, format);
  const { json } = options;
  // Bytes cannot go to a terminal or into JSON.
  const needsFile = format.kind === "binary" && (json || process.stdout.isTTY);
  const stem = args.length === 1 ? basename(args[0] ?? "").replace(/\.\w+$/, "") : "sessions";
  const asked = options.output === "-" ? undefined : options.output;
  const output = asked ?? (needsFile ? stem + format.extension : undefined);
  const path = output === undefined ? undefined : resolve(machine.cwd, output);
  if (path && !asked && statOf(path))
    throw usageError(`${path} exists. Nothing was written.`, "Name the file with -o.");
  if (path) requireFolderOf(path);
  if (path) refuseToReplace(path, [archivePath(machine), ...args.map((arg) => resolve(machine.cwd, arg))]);

  await withWorkspace(machine, "read", async (workspace) => {
    const sessions = chosenSessions(workspace, args, options, (source) => path && refuseToReplace(path, [source]));
    const fileName = path && statOf(path)?.isFile() !== false ? basename(path) : undefined;
    const job = new ExportJob(workspace, sessions, { ...options, fileName });
    const pieces = format.write(job);
    let text: string | undefined;
    if (path) {
      await writeOutput(path, pieces);
      for (const [side, content] of job.sideFiles) await writeOutput(join(dirname(path), side), [content]);
    } else if (json && format.kind === "text") {
      text = "";
      for await (const piece of pieces) text += String(piece);
    } else await printStream(process.stdout.isTTY ? forTerminal(pieces) : pieces);

    const { exported, secrets, warnings, changedFiles: changes } = job;
    const hint = options.redact ? "" : " Add --keep-secrets to export them.";
    if (secrets > 0) warn(`Replaced ${counted(secrets, "likely secret")}.${hint}`);
    for (const warning of warnings) warn(warning);
    if (changes.length > 0 && !json) {
      const heading = `It holds the uncommitted changes to ${counted(changes.length, "file")}, which --no-changes leaves out:`;
      for (const line of [heading, ...changes.map((file) => `  ${file}`)]) printNotice(line);
    }
    if (json && (path || text !== undefined)) {
      printJson({ format: name, path, sessions: exported.map(({ id }) => ({ id })), secrets, changes, warnings, text });
    } else if (path && fileName) {
      const facts = [
        bytes(statOf(path)?.size ?? 0),
        format.many && counted(exported.length, "session"),
        job.sideFiles.size > 0 && `${counted(job.sideFiles.size, "file")} beside it`,
      ];
      // `last` may be another project's session, which the user should see before they send the file.
      const [only] = exported.length === 1 ? exported : [];
      const which = only ? ` It holds "${oneLine(only.name ?? only.title, 60)}".` : "";
      print(terminalSafe(`Wrote ${tilde(path, machine)} (${facts.filter(Boolean).join(", ")}).${which}`));
    }
  });
}
