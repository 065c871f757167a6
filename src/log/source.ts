/** One file that a session was read from. Its size is fixed when it is opened, though an agent may still append. */
export interface SourceFile {
  /** With `/`, relative to the agent's root folder. Absolute for a file that lies outside it. */
  path: string;
  size: number;
  mtimeMs: number;
  /** Made from what the agent keeps elsewhere, such as a session's folder. It is not on disk. */
  isDerived?: true;
  /** The bytes in order. Each call starts again. With `"reuse"`, a chunk is valid only until the next. */
  chunks(memory?: "reuse"): Iterable<Uint8Array>;
}

/** Everything that a reader needs, on disk or in the archive alike. The first file is the session's own. */
export interface Source {
  format: string;
  files: [SourceFile, ...SourceFile[]];
}

export const bytesOf = (file: SourceFile): Buffer => Buffer.concat([...file.chunks()]);

export function memoryFile(path: string, content: string | Uint8Array, mtimeMs = 0): SourceFile {
  const bytes = typeof content === "string" ? Buffer.from(content) : content;
  return { path, size: bytes.length, mtimeMs, chunks: () => [bytes] };
}

export const derivedFile = (path: string, value: unknown): SourceFile => ({
  ...memoryFile(path, JSON.stringify(value)),
  isDerived: true,
});
