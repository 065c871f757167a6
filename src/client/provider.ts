import type { Machine } from "../io/machine.ts";
import { loadArchived } from "../sessions/load.ts";
import { noSuchSession } from "../store/errors.ts";
import type { ArchiveStore } from "../store/archive.ts";
import type { NewSession } from "../store/store.ts";
import {
  checkToolsAndFallbacks,
  type BoundModel,
  newAgentLoop,
  registerModel,
  settingsOf,
  setupEvents,
} from "./agent-loop.ts";
import { storeOf } from "./archive.ts";
import { Endpoint } from "./endpoint.ts";
import { recipientOf } from "./recipients.ts";
import {
  type NewSessionOptions,
  emptySession,
  canResumeInPlace,
  sessionFromSource,
  sessionFromTranscript,
} from "./new-session.ts";
import { checkOptions, invalidOption } from "./option-checks.ts";
import { PROVIDER_OPTIONS, SESSION_OPTIONS } from "./options.ts";
import { directNetwork } from "./public-pages.ts";
import { instructionRevisions } from "./replace-instructions.ts";
import { SessionLog } from "./session-log.ts";
import { LiveSession } from "./session.ts";
import { readTranscript } from "./transcript.ts";
import type { Provider, ProviderOptions, Session, SessionOptions } from "./types.ts";

export async function openSession(
  store: ArchiveStore,
  model: BoundModel,
  row: NewSession,
  options: SessionOptions,
): Promise<Session> {
  const log = await SessionLog.open(store, model.endpoint.machine, row);
  const agent = newAgentLoop(log, model, options);
  log.recipients.set(undefined, recipientOf(model.endpoint.target));
  const { instructions, replaceInstructions } = options;
  const revisions = replaceInstructions ? instructionRevisions(log, instructions ?? "") : [];
  await log.append([...revisions, ...setupEvents(agent, revisions.length > 0 ? undefined : instructions)]);
  return new LiveSession(agent);
}

async function archivedRow(setup: NewSessionOptions, id: string): Promise<NewSession> {
  if (typeof id !== "string") throw invalidOption("resume needs a session's id.", "Give `session.id`.");
  const record = await setup.store.session(id);
  if (!record) throw noSuchSession(id);
  if (canResumeInPlace(setup.store, record)) return record;
  return sessionFromSource(setup, await loadArchived(setup.store, id));
}

export function providerOn(machine: Machine, options: ProviderOptions, network = directNetwork): Provider {
  checkOptions("provider", options, PROVIDER_OPTIONS);
  const settings = { ...settingsOf(options), stream: options.stream ?? true };
  const endpoint = new Endpoint(options, machine);
  const open = async (
    given: SessionOptions,
    rowOf: (setup: NewSessionOptions) => Promise<NewSession>,
  ): Promise<Session> => {
    checkOptions("A session", given, SESSION_OPTIONS);
    if (given.replaceInstructions && given.instructions === undefined) {
      throw invalidOption("`replaceInstructions` needs `instructions`.", 'Give the new ones, or "" for none.');
    }
    checkToolsAndFallbacks(given);
    const store = storeOf(given.archive, machine);
    return openSession(
      store,
      model,
      await rowOf({ store, model, title: given.title, budget: given.budget, secrets: given.secrets }),
      given,
    );
  };
  const made: Provider = {
    api: options.api,
    model: options.model,
    start: (given = {}) => open(given, emptySession),
    continueFrom: (transcript, given = {}) =>
      open(given, (setup) => sessionFromTranscript(setup, readTranscript(transcript))),
    resume: (id, given = {}) => open(given, (setup) => archivedRow(setup, id)),
  };
  const model: BoundModel = { provider: made, endpoint, settings, window: options.window, network };
  registerModel(model);
  return made;
}
