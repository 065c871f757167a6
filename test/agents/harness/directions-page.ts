import type { Item } from "../../support/mock/index.ts";
import { versionsTable } from "../../support/versions-table.ts";
import type { Driver } from "./drivers.ts";
import { type Expected, ofKind, outOfPlace, resultOf, sealsIn } from "./history.ts";
import { CALLS, ordersOf, showsFailure, THOUGHTS, withSourceImages } from "./story.ts";

export interface Direction {
  source: Driver;
  target: Driver;
  /** What the source's own model was last sent. */
  seen: Item[];
  /** What the target's model is sent after the move. */
  sent: Item[];
}

const share = (part: number, whole: number) => `${part} of ${whole}`;

function arrived({ source, sent, seen }: Direction, kind: Expected["kind"]) {
  const orders = ordersOf(source);
  const lost = new Set(orders.flatMap((order) => outOfPlace(withSourceImages(sent, seen, source), order)));
  const wanted = [...new Set(orders.flat())].filter((expected) => expected.kind === kind);
  return share(wanted.filter((expected) => !lost.has(expected)).length, wanted.length);
}

function reasoning({ seen, sent }: Direction) {
  const holders = sent.filter((item) => THOUGHTS.some((thought) => item.text.includes(thought)));
  if (holders.length === 0) return "archived";
  return holders.every((item) => item.seal && sealsIn(seen).includes(item.seal)) ? "signed" : "as text";
}

const toolNames = ({ sent }: Direction) =>
  [...new Set(ofKind(sent, "call").map((call) => `\`${call.name}\``))].join(", ");

const COLUMNS: Record<string, (direction: Direction) => string> = {
  From: ({ source }) => source.title,
  To: ({ target }) => target.title,
  Texts: (direction) => arrived(direction, "text"),
  Calls: (direction) => arrived(direction, "call"),
  Results: ({ sent }) => {
    const whole = CALLS.filter(({ input, lines }) => {
      const result = resultOf(sent, input);
      return result && outOfPlace([result], [{ texts: lines }]).length === 0;
    });
    return share(whole.length, CALLS.length);
  },
  Images: (direction) => arrived(direction, "image"),
  Failure: ({ sent }) => (showsFailure(sent) ? "marked" : "output only"),
  Reasoning: reasoning,
  "Tool names": toolNames,
};

const row = (cells: string[]) => `| ${cells.join(" | ")} |`;

export const directionsPage = (directions: Direction[]) => `# Tested agents, and what a move carries

${versionsTable()}

An agent that is proved in the real program is run in the tests, as a source and as a target. One that is read from files
only is a source, known from files that others published. \`carryon doctor\` warns of a version newer than these.

## What arrives

Each real agent records the same two turns against a mock model: text in several scripts, reasoning, two parallel
commands of which one fails, a file read, a file written, an attached image and an image that a tool returns.
Carryon moves that session, the real target resumes it, and the table counts what is in the request that the
target sends. No live provider is involved. Each agent is a source once and a target once here. Every other direction
runs through the writers and readers in \`npm test\`, and in the real programs on demand.

${row(Object.keys(COLUMNS))}
${row(Object.keys(COLUMNS).map(() => "---"))}
${directions.map((direction) => row(Object.values(COLUMNS).map((cell) => cell(direction)))).join("\n")}

A move into the same agent makes a repaired copy, which leaves signatures out. A session that comes back from
another agent has its own signed reasoning again.

| Column | Meaning |
| --- | --- |
| Texts, Calls | The user's and the model's messages, and the tool calls, that arrive in their order. |
| Results | Results that answer their own call and hold every line of its output. |
| Images | Images that arrive with the same pixels, or as the source's own model had them. Gemini CLI, Cline and Kimi Code attach none to a prompt in these tests, so their sessions have one fewer. |
| Failure | \`marked\`: the failed command has an error flag or its exit code. \`output only\`: it has what it printed, which is all that OpenCode shows its own model. |
| Reasoning | \`signed\`: sent with its original signature. \`as text\`: sent without one. \`archived\`: kept in the archive, and not sent. |
| Tool names | The names under which the calls arrive. |

\`npm run test:agents\` generates this page and fails if it differs. To rewrite it, set \`CARRYON_UPDATE_DOCS=1\`.
The versions come from \`src/formats/agents/common/tested-versions.json\`. For what the suite needs, and for
trying each agent's newest release, see \`test/agents/README.md\`.
`;
