import { asObjects, asString } from "../../../log/json.ts";
import { defineTools, patchActions, type Tools, type ToolSpec } from "../common/tools.ts";

const fileTools = (path: string[]): Record<string, ToolSpec> => ({
  read: { kind: "read", path, offset: "offset", limit: "limit", portable: true },
  write: { kind: "write", path, content: "content", portable: true },
  edit: { kind: "edit", path, before: "oldString", after: "newString", everywhere: "replaceAll", portable: true },
});
const shell: ToolSpec = { kind: "shell", command: "command", cwd: "workdir", portable: true };

/** What a foreign call becomes in OpenCode 2. */
export const toolsV2: Tools = defineTools({ shell, ...fileTools(["path"]) });

/** Reads the calls of both generations, and writes OpenCode 1's. */
export const tools: Tools = defineTools({
  bash: { ...shell, description: "description" },
  shell,
  ...fileTools(["filePath", "path"]),
  multiedit: { kind: "edit", path: "filePath" },
  "patch apply_patch": {
    kind: "edit",
    actions({ patchText }) {
      const actions = patchActions(asString(patchText) ?? "");
      return actions.length > 0 ? actions : [{ kind: "edit" }];
    },
  },
  "glob grep list": { kind: "search", subject: "pattern", path: "path" },
  "websearch codesearch": { kind: "search", subject: "query" },
  webfetch: { kind: "fetch", subject: "url" },
  "task subagent": { kind: "delegate", subject: "prompt" },
  todowrite: { kind: "plan", steps: ["todos", "content"], stepFields: () => ({ priority: "medium" }) },
  batch: {
    kind: "other",
    actions: (input) =>
      asObjects(input.tool_calls).flatMap(({ tool, parameters }) => tools.actionsOf(asString(tool) ?? "", parameters)),
  },
});
