// Keeps secrets from reaching a new provider. Each event records the provider that it was sent to, its recipient. In a
// request to any other provider, that event's likely secrets are replaced.
import { isText } from "../context/attachments.ts";
import type { History } from "../context/history.ts";
import { textsOf } from "../context/prepare.ts";
import type { Secret } from "../context/secrets.ts";
import type { Target } from "../formats/providers/common/api.ts";
import { baseUrlOf } from "../formats/providers/common/target.ts";
import { type RenderedRequest, type RenderOptions, renderRequest } from "../formats/providers/render.ts";
import { stringsIn } from "../log/json.ts";
import { contentPartsOf } from "../log/parts.ts";
import type { Artifacts, Event, EventBody } from "../log/types.ts";

export const SECRET_POLICIES = ["replace", "keep"] as const;
export type SecretPolicy = (typeof SECRET_POLICIES)[number];

/** Identifies a provider by API family and base URL. The family counts since one proxy may serve several makers. */
export const recipientOf = (target: Omit<Target, "model">): string =>
  `${target.api.split("-")[0]} ${baseUrlOf(target)}`;

const SENT_TYPES = new Set(["instructions", "message", "tool-result", "hosted-tool", "agent-message", "compaction"]);

/** Marks a new event with the provider that it is meant for. A copy or a revised turn keeps the mark that it had. */
export function withRecipient<Body extends EventBody>(body: Body, recipient: string | undefined): Body {
  const isNew = !body.origin && (body.supersedes === undefined || body.type === "instructions");
  return recipient && isNew && SENT_TYPES.has(body.type) ? { ...body, sentTo: recipient } : body;
}

/** Every string in a value, and the value as JSON, where a field's name may give a secret away. */
export const textsIn = (input: unknown): string[] =>
  textsOf([{ parts: [{ type: "tool-call", id: "", name: "", input, actions: [] }] }]);

function textsOfEvent(event: Event, artifacts: Artifacts): string[] {
  if (event.type === "instructions") return [event.text ?? "", ...textsIn(event.tools)];
  if (event.type === "compaction") return [event.summary ?? ""];
  if (event.type === "native") return textsIn(event.value);
  const parts = contentPartsOf(event);
  const files = parts.flatMap((part) =>
    part.type === "artifact" && isText(part.mediaType)
      ? new TextDecoder().decode(artifacts.get(part.sha256 ?? ""))
      : [],
  );
  const beside = [
    event.type === "hosted-tool" && [event.input, event.evidence],
    parts.map((part) => (part.type === "text" ? part.citations : part.type === "artifact" && part.name)),
  ];
  return [...textsOf([{ parts }]), ...files, ...stringsIn(beside)];
}

const isModelInput = (event: Event): boolean =>
  event.type === "tool-result" || event.type === "instructions" || (event.type === "message" && event.role === "user");

/** Finds the secrets that a recipient has not seen. Scans each event once, and skips those that were sent to it. */
export class SecretScan {
  readonly #recipients = new Map<string, { scanned: WeakSet<Event>; found: Map<string, Secret> }>();

  /** `beside` is whatever else the request would hold. */
  async newTo(target: Target, { branch }: History, artifacts: Artifacts, beside: string[] = []): Promise<Secret[]> {
    const recipient = recipientOf(target);
    const state = this.#recipients.get(recipient) ?? {
      scanned: new WeakSet<Event>(),
      found: new Map<string, Secret>(),
    };
    this.#recipients.set(recipient, state);
    const events = branch.map(({ event }) => event);
    const unscanned = events.filter((event) => event.sentTo !== recipient && !state.scanned.has(event));
    const texts = [...unscanned.flatMap((event) => textsOfEvent(event, artifacts)), ...beside];
    if (texts.length > 0) {
      const { findSecrets } = await import("../context/secrets.ts");
      for (const secret of findSecrets(texts)) state.found.set(secret.value, secret);
      for (const event of unscanned) state.scanned.add(event);
    }
    if (state.found.size === 0) return [];
    // A secret that the user or a tool already gave this recipient need not be hidden from it.
    const own = events.filter((event) => event.sentTo === recipient && isModelInput(event));
    const known = own.flatMap((event) => textsOfEvent(event, artifacts)).join("\n");
    return [...state.found.values()].filter(({ value }) => !known.includes(value));
  }
}

/** Renders a request with these secrets replaced, and warns of it. */
export async function renderReplacing(
  secrets: Secret[],
  options: RenderOptions,
  render: (options: RenderOptions) => Promise<RenderedRequest>,
): Promise<RenderedRequest> {
  if (secrets.length === 0) return render(options);
  const { redactor } = await import("../context/secrets.ts");
  const rendered = await render({ ...options, redact: redactor(secrets) });
  if (!hasReplaced(rendered.ledger)) return rendered;
  const kinds = [...new Set(secrets.map(({ kind }) => kind))].join(", ");
  const { host } = new URL(baseUrlOf(options.target));
  const remedy = 'To send them, give --keep-secrets, or secrets: "keep".';
  const warning = `Likely secrets (${kinds}) were replaced in what goes to ${host}, which has not had them. ${remedy}`;
  return { ...rendered, warnings: [...rendered.warnings, warning] };
}

export const hasReplaced = (ledger: RenderedRequest["ledger"]): boolean =>
  ledger.some(({ reason }) => reason === "secrets were replaced");

/** Renders one request, without the secrets that its target has not had. */
export async function renderForRecipient(
  history: History,
  options: RenderOptions,
  { secrets, scan = new SecretScan() }: { secrets?: SecretPolicy; scan?: SecretScan },
  render = (chosen: RenderOptions): Promise<RenderedRequest> => renderRequest(history, chosen),
): Promise<RenderedRequest> {
  const found = secrets === "keep" ? [] : await scan.newTo(options.target, history, options.artifacts);
  return renderReplacing(found, options, render);
}
