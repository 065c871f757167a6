/**
 * Model-labelled questions about the public corpus, as someone might ask from memory, with the sessions that answer
 * them. They were written before the ranking was, and every second one is kept aside: never tune on those.
 */
const BY_SESSIONS: [sessions: string, questions: string[]][] = [
  [
    "bc8ce431e0f4",
    [
      "how much diesel does a volkswagen van use",
      "that chat about the mileage of an older minibus full of passengers",
      "does a heavy load change how much fuel the van burns",
      "vw litres per hundred kilometres",
    ],
  ],
  [
    "6ff17d7ec362",
    [
      "algorithm for checking whether ranges overlap at a common point",
      "the csharp snippet about intersecting intervals",
      "how did we work out the intersection of several number ranges",
      "finding a value shared by every interval",
    ],
  ],
  [
    "f6f9d369f614 6d6446e430ab",
    [
      "when I asked whether a forest is conscious",
      "how do plants make their food from light",
      "can a pond have feelings",
      "simple explanation of ecosystems",
    ],
  ],
  [
    "f7493bdca31f",
    [
      "the little web tool that calculates what a prompt costs",
      "where did I get rid of the trailing zeroes in the price",
      "adding preset buttons for different models' prices",
      "calculator should recompute while typing",
      "note at the foot of the page warning that pricing could be outdated",
      "two column layout on a wide screen for the token cost page",
    ],
  ],
  [
    "174368f04d8e",
    [
      "refreshing the project instructions file for the nextjs todo app",
      "技術スタックのドキュメントを更新したのはどれ",
      "which session noticed the docs had old tailwind and react versions",
      "プロジェクトの構造を直した時の会話",
    ],
  ],
  [
    "5397e0c4b3ea",
    [
      "spacing under a collapsed details block",
      "css fix for margins on closed disclosure elements",
      "I pasted a screenshot and wanted a gap below the details tag",
      "styling details differently when they aren't opened",
    ],
  ],
  [
    "878f953a838f",
    [
      "showing summed token counts on the index page",
      "when did we add the latest interaction time to the project list",
      "aggregating usage across transcripts for the landing page",
      "changes to the converter so each project reports its total tokens",
    ],
  ],
  [
    "33d53f900d7b",
    [
      "I kept telling it to ask me questions and interrupting",
      "it offered to run the go tests or build the mac app",
      "trying out the multiple choice question tool",
      "what did it suggest testing, something about detecting subagents",
    ],
  ],
  [
    "e9eba54c2e79",
    [
      "experiment with three teammates each in a separate worktree",
      "alice and bob researching and then merging their branches",
      "the time the helpers looked stuck and I asked for a status check",
      "comparing beads with planning mode",
      "who did an octopus merge",
      "parallel research in two rounds by a team of agents",
    ],
  ],
  [
    "3bf4b0bda015",
    [
      "launching several explorers in the background at once",
      "agents told to go slowly while listing structs and go files",
      "counting the places where errors get formatted in the application layer",
      "background job that looked for struct definitions",
    ],
  ],
  [
    "f19771974f92",
    [
      "the browser opened google and got a german cookie popup",
      "took a screenshot of a search engine's home page",
      "why was the privacy dialog not in english",
      "it thought I was located in austria",
    ],
  ],
  [
    "331f9f9116b0",
    [
      "pros and cons of my scheme for organising markdown notes",
      "weaknesses of separating reference docs from working documents",
      "I asked for a balanced view after saying I liked and then disliked a proposal",
      "is the dev docs versus work folder convention worth it",
    ],
  ],
  [
    "8c20e834bf46 22c6a05e09f1",
    [
      "tour of how the log viewer codebase is organised",
      "had haiku explore a repository and summarise its architecture",
      "what are the main modules of the python transcript converter",
      "overview of folders in the tool that has a terminal ui and html rendering",
    ],
  ],
  [
    "6b334019014e",
    [
      "writing a tiny python interpreter in rust",
      "the crate with a lexer and parser that had to stay in its own directory",
      "why does that cargo manifest have an empty workspace section",
      "toy language runtime evaluating scripts, built by codex",
    ],
  ],
  [
    "7533c8e4a4fd 8d7206887c24",
    ["delegating a word count of my notes to a subagent", "scripted walkthrough exercising all the kinds of tools"],
  ],
  [
    "7bb8e3c28898 79549f9f0fd5",
    ["the essay on computer history that I cancelled", "asked for a lengthy piece about how computers evolved"],
  ],
  [
    "bf814664569a",
    ["it was waiting for approval to create a hello file", "making a text file that just says hi from the shell"],
  ],
  [
    "7add6c28b8c7 2bcfe4079165",
    [
      "trivial python script printing one plus one",
      "running hoge failed because python was missing",
      "made a myapp folder with a single script",
      "had to retry with python3 to get the sum printed",
    ],
  ],
  [
    "5d4cc0318cab",
    [
      "chart labels wrapping onto two lines",
      "why was the agent name broken on the team page graph",
      "we widened the y axis and committed it",
      "recharts ticks too narrow",
    ],
  ],
  [
    "9e5d14440f82 8c2eab26a2c8",
    [
      "where does gemini keep its chat logs on disk",
      "location of saved checkpoints and conversation histories",
      "asked the assistant which folder our chats are saved in",
      "the helper ran out of time while investigating session storage",
    ],
  ],
  [
    "0f08b0167b72",
    [
      "counting to a hundred with a remark on every number",
      "it got confused by two contradictory instructions while counting",
    ],
  ],
  [
    "5b07d3bc0398",
    ["wrote a joke into a markdown file then removed it", "create, edit and delete a file of jokes with a footer"],
  ],
  [
    "023f46bd83db",
    [
      "told it to try every tool and leave no changes behind",
      "it refused to call all the tools just one time each",
      "temporary file added and deleted to demo the tools",
      "undoing the writes after a tool audit",
    ],
  ],
  [
    "6c15bb7d3736",
    [
      "greys all looked identical in the vscode terminal",
      "crash on startup caused by a broken custom theme",
      "queued message lines overflowing the terminal width",
      "components not redrawing after switching themes",
      "turning the footer red when the context is nearly full",
      "border colours for the thinking levels were too strong",
      "documenting theming in the readme before releasing",
      "separate colours for a link's text and its url",
      "live reloading a theme file when it's edited",
      "why is truncated text not padded properly",
    ],
  ],
  [
    "86f6665447fd",
    ["poems about programming saved to text files", "changed my mind and wanted limericks rather than haikus"],
  ],
  [
    "1c6d46739689",
    ["asked it to identify an icon and it was openai's", "what was the knot shaped logo in my screenshot"],
  ],
  ["ed871ea363ef", ["small talk where I wanted stories and jokes", "chatgpt telling me a bedtime story"]],
];

export const QUESTIONS = BY_SESSIONS.flatMap(([sessions, questions]) =>
  questions.map((question, index) => ({ question, sessions: sessions.split(" "), isKeptAside: index % 2 === 1 })),
);
