// The audit of a session of 20,000 events, beside printing it. bench/ui.ts times the same audit in the page.
import { homeWith } from "./data/long-session.ts";
import { CLI, interleaved, reportRatio, timeNode } from "./support.ts";

const { id, machine } = homeWith(20_000);
const [show, audit] = interleaved(
  7,
  () => timeNode([CLI, "show", id], machine.home),
  () => timeNode([CLI, "audit", id], machine.home),
);
reportRatio("audit of 20,000 events", audit, "show", show, 1);
