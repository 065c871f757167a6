import { join } from "node:path";
import { asNumber, asObject, asObjects, asString } from "../../../log/json.ts";
import {
  type CarryonCommand,
  type Hooks,
  mcpSetting,
  parseCall,
  PLUGIN_MOMENTS,
  pluginSource,
  type Setting,
} from "../common/hooks.ts";
import { staysInside } from "../common/restore.ts";
import { jsonAt } from "../common/settings.ts";
import { clineFolder, COMPACTION_SUFFIX, mcpFile, MESSAGES_SUFFIX, NAME, root } from "./layout.ts";

// A plugin and not Cline's hook files, because nothing that those print at the start of a turn reaches the model.
const PLUGIN = `
let session = {};
const answers = [];

// Cline gives a hook three seconds. An answer that takes longer goes with the next call.
async function ask(moment, { parentAgentId, messages }) {
  if (parentAgentId) return undefined;
  const reply = messages.findLast((message) => message.metrics?.inputTokens);
  const use = moment === "step" && { tokens: reply?.metrics.inputTokens, model: reply?.modelInfo?.id };
  const asked = carryon({ hook_event_name: moment, ...session, ...use }).then((text) => text && answers.push(text));
  await Promise.race([asked, new Promise((resolve) => setTimeout(resolve, 2500).unref())]);
  return answers.length > 0 && moment !== "save" ? { appendContext: answers.splice(0).join("\\n\\n") } : undefined;
}

export default {
  name: "carryon",
  manifest: { capabilities: ["hooks"] },
  setup(_api, context) {
    session = { session_id: context.session?.sessionId, cwd: context.cwd ?? context.workspaceInfo?.rootPath };
  },
  hooks: {
    beforeRun: ({ snapshot }) => ask("prompt", snapshot),
    afterTool: ({ snapshot }) => ask("step", snapshot),
    afterRun: ({ snapshot }) => ask("save", snapshot),
  },
};
`;

const plugin = (carryon: CarryonCommand, path: string): Setting => ({
  kind: "file",
  path,
  text: pluginSource(NAME, carryon, PLUGIN),
});

export const hooks: Hooks = {
  settings: (carryon) => [plugin(carryon, ".cline/plugins/carryon.js")],
  // Cline takes MCP servers only from the user's settings.
  userSettings: (carryon, machine) => [
    plugin(carryon, join(clineFolder(machine), "plugins", "carryon.js")),
    mcpSetting(carryon, mcpFile(machine)),
  ],
  parse: (input) => parseCall(input, PLUGIN_MOMENTS),
  transcriptOf: ({ nativeId }, machine) =>
    staysInside(nativeId) ? join(root(machine), nativeId, nativeId + MESSAGES_SUFFIX) : undefined,
  compactionIn(transcript) {
    const { messages, updated_at } = jsonAt(transcript.slice(0, -MESSAGES_SUFFIX.length) + COMPACTION_SUFFIX);
    return asNumber(asObject(asObjects(messages)[0]?.metadata).generatedAt)?.toString() ?? asString(updated_at);
  },
};
