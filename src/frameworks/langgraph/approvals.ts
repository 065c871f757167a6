import type { RunnableConfig } from "@langchain/core/runnables";
import type { ToolCall } from "../common/options.ts";
import type { Sessions } from "../common/sessions.ts";

/** Interrupts the graph while a call waits for a person. The interrupt's value is `{ approval }`. */
export async function waitForApproval(
  sessions: Sessions,
  threadId: string,
  call: ToolCall,
  config: RunnableConfig | undefined,
): Promise<void> {
  // A tool that is invoked outside a graph has nothing to interrupt.
  if (!config?.metadata?.langgraph_node) return;
  const approval = await sessions.approvalFor(threadId, call);
  if (!approval) return;
  const { interrupt } = await import("@langchain/langgraph");
  // `interrupt` returns each earlier resume value, then throws. None of those values counts as an approval.
  for (;;) interrupt({ approval });
}
