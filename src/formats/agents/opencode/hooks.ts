import { join } from "node:path";
import {
  type CarryonCommand,
  type Hooks,
  mcpServer,
  parseCall,
  PLUGIN_MOMENTS,
  pluginSource,
  type Setting,
} from "../common/hooks.ts";
import { type AppProfile, configFolder } from "./app.ts";
import { PLUGIN_V2 } from "./v2/plugin.ts";

const PLUGIN = `
const Carryon = async ({ directory }) => {
  const subAgents = new Set();
  const windows = new Map();
  // By message id: text that every later request repeats there, so that the provider's cache holds.
  const additions = new Map();
  let saving;
  const ask = (moment, session, use) =>
    subAgents.has(session) ? undefined : carryon({ hook_event_name: moment, session_id: session, cwd: directory, ...use });
  const partFor = ({ id, sessionID }, text) => ({
    id: "prt_" + id.slice(4) + "carryon",
    sessionID,
    messageID: id,
    type: "text",
    synthetic: true,
    text,
  });

  async function addition({ info, parts }, last, reply) {
    if (parts.some(({ type }) => type === "compaction")) return reply && ask("compacted", info.sessionID);
    if (info !== last || !reply || reply.summary) return undefined;
    const { input, output, cache } = reply.tokens;
    const tokens = input + output + cache.read + cache.write;
    return ask("step", info.sessionID, { tokens, model: reply.modelID, window: windows.get(reply.modelID) });
  }

  return {
    async event({ event: { type, properties } }) {
      if (type === "session.created" && properties.info.parentID) subAgents.add(properties.info.id);
      if (type === "session.idle") await (saving = ask("save", properties.sessionID));
    },
    // OpenCode does not wait for events, and may exit right after a turn.
    dispose: async () => void (await saving),
    async "chat.params"({ model }) {
      windows.set(model.id, model.limit?.context);
    },
    async "chat.message"({ sessionID }, { message, parts }) {
      const text = await ask("prompt", sessionID);
      if (text) parts.push(partFor(message, text));
    },
    async "experimental.chat.messages.transform"(_input, { messages }) {
      const prompts = messages.filter(({ info }) => info.role === "user");
      const reply = messages.findLast(({ info }) => info.tokens?.input > 0 || info.summary === true)?.info;
      for (const prompt of prompts) {
        const { info, parts } = prompt;
        if (!additions.get(info.id)) additions.set(info.id, await addition(prompt, prompts.at(-1).info, reply));
        if (additions.get(info.id)) parts.push(partFor(info, additions.get(info.id)));
      }
    },
  };
};
`;

function setUp(
  { name, hasVersion2 }: AppProfile,
  carryon: CarryonCommand,
  plugin: string,
  settingsFile: string,
): Setting[] {
  const { command, args, env } = mcpServer(carryon);
  const server = { type: "local", command: [command, ...args], ...(env && { environment: env }) };
  return [
    {
      kind: "file",
      path: plugin,
      text: pluginSource(name, carryon, PLUGIN + (hasVersion2 ? PLUGIN_V2 : "export { Carryon };\n")),
    },
    { kind: "json", path: settingsFile, at: ["mcp", "carryon"], value: server },
  ];
}

export const hooks = (app: AppProfile): Hooks => ({
  settings: (carryon) =>
    setUp(app, carryon, `${app.projectFolders.at(-1)}/plugins/carryon.js`, `${app.settingsNames[0]}.json`),
  userSettings(carryon, machine) {
    const folder = configFolder({ ...machine, app });
    return setUp(app, carryon, join(folder, "plugins", "carryon.js"), join(folder, `${app.settingsNames[0]}.json`));
  },
  parse: (input) => parseCall(input, PLUGIN_MOMENTS),
});
