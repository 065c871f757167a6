import type { ComponentChildren, VNode } from "preact";
import { useContext } from "preact/hooks";
import { isPicture } from "../../../src/formats/documents/html/rows.ts";
import { oneLine } from "../../../src/log/text.ts";
import type { ArtifactPart, Citation, Issuer, Part, SealedPart } from "../../../src/log/types.ts";
import { agentTitle, bytes } from "../format.ts";
import { Icon } from "../icon.tsx";
import { Code } from "./code.tsx";
import { FileExcerpt } from "./file-excerpt.tsx";
import { Fold } from "./fold.tsx";
import { hasMatch } from "./hit.ts";
import { Markdown, Outbound } from "./markdown.tsx";
import { HostContext, RowContext } from "./context.ts";

/** Something that the model saw or wrote, and the log cannot show. */
export const Gap = ({ title, children }: { title: string; children?: ComponentChildren }): VNode => (
  <div class="gap">
    <Icon name="lock" />
    <p>
      <strong>{title}</strong> {children}
    </p>
  </div>
);

const SEALED_TITLES: Record<SealedPart["kind"], string> = {
  signature: "Sealed reasoning.",
  reasoning: "Sealed reasoning.",
  compaction: "Sealed summary.",
  delegation: "Sealed message between agents.",
  search: "Sealed search results.",
  other: "Sealed content.",
};

const PROVIDERS = new Map([
  ["openai", "OpenAI"],
  ["anthropic", "Anthropic"],
  ["google", "Google"],
]);

export const issuerName = ({ provider, endpoint, agent }: Issuer): string =>
  PROVIDERS.get(provider ?? "") ?? provider ?? endpoint ?? (agent ? `${agentTitle(agent)}'s provider` : "its issuer");

export const Sealed = ({ part }: { part: SealedPart }): VNode => (
  <Gap title={SEALED_TITLES[part.kind]}>Only {issuerName(part.issuer)} can read it.</Gap>
);

export function Artifact({ part }: { part: ArtifactPart }): VNode {
  const url = useContext(HostContext).artifactUrl?.(part);
  const { hit } = useContext(RowContext);
  const name = part.name ?? (part.mediaType.startsWith("image/") ? "Image" : "File");
  if (url && isPicture(part)) return <img class="picture" src={url} alt={name} />;
  const facts = [part.mediaType, part.size !== undefined && bytes(part.size), !url && "not in the log"];
  return (
    <>
      <p class="attachment">
        <Icon name="file" />
        {url ? (
          <a href={url} download={name}>
            {name}
          </a>
        ) : (
          <Outbound url={part.url}>{name}</Outbound>
        )}
        <span class="muted">{facts.filter(Boolean).join(" · ")}</span>
      </p>
      {url && hit && /^text\/|json$/.test(part.mediaType) && <FileExcerpt url={url} hit={hit} />}
    </>
  );
}

export const Sources = ({ sources }: { sources: Citation[] }): VNode => (
  <ol class="sources">
    {sources.map(({ url, title, quote }, index) => (
      <li key={index}>
        <Outbound url={url}>{title || url || "Source"}</Outbound>
        {quote && <blockquote>{quote}</blockquote>}
      </li>
    ))}
  </ol>
);

interface PartProps {
  part: Part;
  /** All the parts of its event. */
  among: Part[];
  /** Text is a program's output, not Markdown. */
  isOutput?: boolean;
}

/** Any part but a call, which needs its outcome. */
export function PlainPart({ part, among, isOutput }: PartProps): VNode | null {
  const { hit } = useContext(RowContext);
  switch (part.type) {
    case "text":
      if (!part.text.trim()) return null;
      return (
        <>
          {isOutput ? <Code text={part.text} /> : <Markdown text={part.text} />}
          {!!part.citations?.length && <Sources sources={part.citations} />}
        </>
      );
    case "reasoning": {
      const label = part.form === "summary" ? "Summary of reasoning" : "Reasoning";
      return (
        <Fold
          icon="thought"
          kind="light"
          label={label}
          subject={oneLine(part.text, 160).replaceAll("**", "")}
          hasHit={hasMatch(part.text, hit)}
        >
          <Markdown text={part.text} />
        </Fold>
      );
    }
    case "artifact":
      return <Artifact part={part} />;
    case "sealed": {
      // A signature over reasoning that can be read hides nothing, and one gap stands for a run of the same.
      const isSignature = part.kind === "signature" && among.some(({ type }) => type === "reasoning");
      const before = among[among.indexOf(part) - 1];
      return isSignature || (before?.type === "sealed" && before.kind === part.kind) ? null : <Sealed part={part} />;
    }
    case "tool-call":
      return <Code text={`${part.name} ${JSON.stringify(part.input)}`} />;
  }
}

export const Parts = ({ parts, isOutput }: { parts: Part[]; isOutput?: boolean }): VNode => (
  <>
    {parts.map((part, index) => (
      <PlainPart key={index} part={part} among={parts} isOutput={isOutput} />
    ))}
  </>
);

/** Any JSON, with the strings of an object as they are, so that they can be read and copied. */
export function Fields({ value }: { value: unknown }): VNode {
  if (typeof value !== "object" || value === null || Array.isArray(value)) {
    return typeof value === "string" ? (
      <Code text={value} />
    ) : (
      <Code text={JSON.stringify(value, null, 2) ?? ""} language="json" />
    );
  }
  const fields = Object.entries(value as Record<string, unknown>).filter(([, field]) => field !== undefined);
  return (
    <dl class="fields">
      {fields.map(([key, field]) => {
        const text = typeof field === "string" ? field : JSON.stringify(field, null, 2);
        const language = typeof field === "string" ? undefined : "json";
        return (
          <div key={key}>
            <dt>{key}</dt>
            <dd>{text.includes("\n") ? <Code text={text} language={language} /> : text}</dd>
          </div>
        );
      })}
    </dl>
  );
}
