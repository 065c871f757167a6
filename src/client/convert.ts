// The conversion by itself, for programs that keep their own SDK. No network, archive or key is involved.
import { historyOf } from "../context/history.ts";
import type { Api, ReadContext, Reply } from "../formats/providers/common/api.ts";
import { eventsIn } from "../formats/providers/common/sse.ts";
import { issuerOf } from "../formats/providers/common/target.ts";
import { apiNamed } from "../formats/providers/registry.ts";
import { thisMachine } from "../io/machine.ts";
import { CarryonError } from "../log/errors.ts";
import { newEventId } from "../log/ids.ts";
import { asObjects } from "../log/json.ts";
import type { Event } from "../log/types.ts";
import { settingsOf } from "./agent-loop.ts";
import { messageContent } from "./attachments.ts";
import { liveEventIds } from "./compaction.ts";
import { historyWithCopies } from "./copies.ts";
import { withRecipient, recipientOf, renderForRecipient } from "./recipients.ts";
import { newRow } from "./new-session.ts";
import { checkOptions } from "./option-checks.ts";
import { REQUEST_OPTIONS, TRAFFIC } from "./options.ts";
import { parseIfText, readTranscript, type Transcript, transcriptOf } from "./transcript.ts";
import type { ConvertedRequest, RequestOptions, Traffic } from "./types.ts";

/**
 * The request that continues a transcript on any API, with its latest instructions and tools.
 * @example
 * const { body } = await toRequest(await session.export(), { api: "openai-chat", model: "gpt-5", input: "Go on" });
 */
export async function toRequest(transcript: Transcript | string, options: RequestOptions): Promise<ConvertedRequest> {
  checkOptions("toRequest", options, REQUEST_OPTIONS);
  const { api, model, baseUrl, profile, input, budget } = options;
  const { session, events, artifacts } = readTranscript(transcript);
  const target = { api, model, baseUrl, profile };
  if (input !== undefined) {
    const { parts, artifacts: attached } = messageContent(input);
    events.push({
      type: "message",
      role: "user",
      parts,
      id: "input",
      seq: events.length + 1,
      at: "",
      sentTo: recipientOf(target),
    });
    for (const [hash, bytes] of attached) artifacts.set(hash, bytes);
  }
  const history = historyWithCopies(session, events);
  const { body, ledger, warnings } = await renderForRecipient(
    history,
    { target, artifacts, budget, settings: settingsOf(options) },
    options,
  );
  return { body: structuredClone(body), ledger, warnings };
}

function readReply(api: Api, response: unknown, context: ReadContext): Reply {
  const parsed = parseIfText(response);
  if (parsed !== undefined && !Array.isArray(parsed)) return api.readResponse(parsed, context);
  const events = parsed === undefined ? eventsIn(String(response).replace(/^\uFEFF/, "")) : asObjects(parsed);
  const reader = api.readStream(context);
  for (const event of events) reader.push(event);
  return reader.finish();
}

/**
 * A transcript from a request that you made yourself, and optionally its response.
 * @example
 * const session = await model.continueFrom(toTranscript({ api: "openai-chat", request, response }));
 */
export function toTranscript(traffic: Traffic): Transcript {
  checkOptions("toTranscript", traffic, TRAFFIC);
  const api = apiNamed(traffic.api);
  const { header } = newRow(api.name, thisMachine());
  const at = header.createdAt;
  const context = { issuer: issuerOf({ ...traffic, model: traffic.model ?? "" }), at };
  const { request, response } = traffic;
  const asked = api.readRequest(parseIfText(request), context);
  const reply =
    response === undefined ? undefined : readReply(api, response, { ...context, stored: asked.settings.store });
  const earlier = asked.previousId ?? asked.conversationId;
  if (earlier !== undefined) {
    throw new CarryonError({
      code: "history_not_local",
      message: "The request goes on from turns that only the provider holds, so a transcript of it would lack them.",
      remedy: "Rescue them with `carryon import --remote ID --api API`.",
    });
  }
  const events: Event[] = [];
  for (const body of [...asked.events, ...(reply?.events ?? [])]) {
    const event: Event = { ...withRecipient(body, recipientOf(traffic)), id: newEventId(), seq: events.length + 1, at };
    if (event.type === "compaction") event.replaced = liveEventIds(historyOf(header.id, api.name, events).branch);
    events.push(event);
  }
  return transcriptOf(header, events, new Map([...asked.artifacts, ...(reply?.artifacts ?? [])]));
}
