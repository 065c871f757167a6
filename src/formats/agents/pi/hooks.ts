import { join } from "node:path";
import {
  type CarryonCommand,
  type Hooks,
  mcpSetting,
  parseCall,
  PLUGIN_MOMENTS,
  pluginSource,
  type Setting,
} from "../common/hooks.ts";
import { root } from "./settings.ts";

const EXTENSION = `
export default function (pi) {
  async function ask(moment, context) {
    const use = context.getContextUsage();
    const content = await carryon({
      hook_event_name: moment,
      session_id: context.sessionManager.getSessionId(),
      transcript_path: context.sessionManager.getSessionFile(),
      cwd: context.cwd,
      model: context.model?.id,
      tokens: use?.tokens,
      window: use?.contextWindow,
    });
    return content && { customType: "carryon", content, display: false };
  }
  async function tell(moment, context) {
    const message = await ask(moment, context);
    if (message) pi.sendMessage(message, { deliverAs: "steer" });
  }

  // A message sent after a run's last reply would start another, so it waits for the next prompt.
  let isWorking = false;
  let wasCompacted = false;
  pi.on("before_agent_start", async (_event, context) => {
    const message = await ask(wasCompacted ? "compacted" : "prompt", context);
    wasCompacted = false;
    return message ? { message } : undefined;
  });
  pi.on("turn_end", async (event, context) => {
    isWorking = event.toolResults?.length > 0;
    if (isWorking) await tell("step", context);
  });
  pi.on("session_compact", async (event, context) => {
    if (isWorking || event.willRetry) await tell("compacted", context);
    else wasCompacted = true;
  });
  pi.on("agent_settled", async (_event, context) => {
    isWorking = false;
    await ask("save", context);
    if (wasCompacted) await tell("compacted", context);
    wasCompacted = false;
  });
}
`;

const setUp = (carryon: CarryonCommand, extension: string, serversFile: string): Setting[] => [
  { kind: "file", path: extension, text: pluginSource("pi", carryon, EXTENSION) },
  mcpSetting(carryon, serversFile, { exposure: "direct" }),
];

export const hooks: Hooks = {
  settings: (carryon) => setUp(carryon, ".pi/extensions/carryon.js", ".pi/mcp.json"),
  userSettings: (carryon, machine) =>
    setUp(carryon, join(root(machine), "extensions", "carryon.js"), join(root(machine), "mcp.json")),
  approval: "Trust the project when it asks. Until then it loads neither the extension nor the server.",
  parse: (input) => parseCall(input, PLUGIN_MOMENTS),
};
