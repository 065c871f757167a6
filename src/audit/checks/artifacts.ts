import { partsOf } from "../../log/parts.ts";
import { oneLine } from "../../log/text.ts";
import type { ArtifactPart } from "../../log/types.ts";
import type { Flaw } from "../findings.ts";
import type { AuditedLog } from "./log.ts";

const nameOf = ({ name, mediaType }: ArtifactPart): string => (name ? oneLine(name) : `A file of type ${mediaType}`);

export function* checkArtifacts({ events, artifacts }: AuditedLog): Generator<Flaw> {
  const stored = events.filter((event) => event.type === "remote").filter(({ kind }) => kind === "file");
  const isDownloadable = ({ url = "" }: ArtifactPart): boolean =>
    /^https?:/i.test(url) && !stored.some(({ remoteId }) => url.includes(remoteId));
  const kind = "missing-artifact";
  for (const event of events) {
    for (const part of partsOf(event)) {
      if (part.type !== "artifact" || (part.sha256 !== undefined && artifacts.has(part.sha256))) continue;
      if (event.type === "tool-result" && part === event.spilled) {
        const message = `The side file with a tool's whole output is gone (${nameOf(part)}). The model saw only its preview.`;
        const remedy = "Run `carryon sync` while the agent still has its side files, or keep `sync --watch` running.";
        yield { kind, event: event.id, grades: { export: "fail" }, message, remedy };
      } else if (isDownloadable(part)) {
        const message = `${nameOf(part)} is only linked to, so the log cannot show what the link held then.`;
        const remedy = "Attach a file's bytes instead of its address.";
        yield { kind, event: event.id, grades: { inspection: "partial", replay: "partial" }, message, remedy };
      } else {
        const message = `${nameOf(part)} is named in the log, but its bytes are not there.`;
        const remedy = "Download it while its holder still has it. The library does that by itself.";
        yield { kind, event: event.id, grades: { inspection: "fail", export: "fail" }, message, remedy };
      }
    }
  }
}
