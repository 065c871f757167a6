import { type ParseError, type ParseOptions, parse, printParseErrorCode } from "jsonc-parser";
import { readText } from "./read-files.ts";

const VALUE_EXPECTED = 4;

/** JSON in which comments and trailing commas are allowed. It gives what it can, and adds each fault to `errors`. */
export function parseJsonc(text: string, errors?: ParseError[], options: ParseOptions = {}): unknown {
  // Most agents' settings are missing, and the parser is loaded only when it is used.
  if (text === "" && !errors) return undefined;
  try {
    return parse(text, errors, { allowTrailingComma: true, ...options }) as unknown;
  } catch {
    // The parser recurses, so deep nesting overflows its stack.
    errors?.push({ error: VALUE_EXPECTED, offset: 0, length: 0 });
    return undefined;
  }
}

/** Reads a settings file that the user named. `errorFor` is told what is wrong with it. */
export function readJsoncFile(path: string, errorFor: (fault: string) => Error, options?: ParseOptions): unknown {
  const text = readText(path);
  if (text === undefined) throw errorFor("there is no such file");
  const errors: ParseError[] = [];
  const value = parseJsonc(text, errors, options);
  if (!errors[0]) return value;
  const line = text.slice(0, errors[0].offset).split("\n").length;
  throw errorFor(`it is not JSON (${printParseErrorCode(errors[0].error)} on line ${line})`);
}
