// Running each of thirty rules over a whole history takes longer than reading it. So one pass looks for clues: text
// that every match of a rule must hold. A rule then runs only on the texts that hold a clue of its kind.

/**
 * What stands just before a punctuation mark, in any letter case, by that mark and by the kind of secret. Looking back
 * from a few marks is five times quicker than trying each pattern everywhere.
 */
const BEFORE_MARK: Record<string, Record<string, RegExp>> = {
  _: {
    "1password": /ops/,
    docker: /dckr_pat/,
    figma: /figd/,
    github: /gh[pousr]|github_pat/,
    grafana: /glc|glsa/,
    groq: /gsk/,
    huggingface: /hf/,
    linear: /lin_api/,
    notion: /ntn/,
    npm: /npm/,
    shopify: /shp../,
    stripe: /k_live|k_test|whsec/,
    vercel: /vc[piark]/,
  },
  "-": {
    anthropic: /sk-ant/,
    "api-key": /\bsk/,
    gitlab: /glpat/,
    npm: /:x-oauth/,
    openai: /sk(?=-[\w-]{20})/,
    "private-key": /-(?=-BEGIN)/,
    slack: /xox.|xapp/,
  },
  "\\.": { google: /ya29/, "hashicorp-vault": /hv[sbr]/, jwt: /(?=\.eyJ)/, sendgrid: /SG/, slack: /hooks\.slack/ },
  "[:=]": {
    aws: /access_?key["']?\s*/,
    credential: /(?:secret|token|passw(?:or)?d|key)\\?["']? ?/,
    password: /(?=:\/\/[^\s:/@]{0,100}:)/,
    token: /Authorization/,
  },
};

/** For the keys that need have no punctuation. */
const WORDS = Object.entries({ AKIA: "aws", ASIA: "aws", AIza: "google", "Bearer ": "token", dapi: "databricks" });

const marks = Object.entries(BEFORE_MARK);
const anyOf = (clues: Record<string, RegExp>): string =>
  Array.from(Object.values(clues), ({ source }) => source).join("|");
const anyClue = new RegExp(`[_.:=-](?<=${marks.map(([mark, clues]) => `(?:${anyOf(clues)})${mark}`).join("|")})`, "gi");
const eachClue = marks.flatMap(([mark, clues]) =>
  Object.entries(clues).map(([kind, { source }]) => ({
    kind,
    endsHere: new RegExp(`(?<=(?:${source})${mark})`, "iy"),
  })),
);

/** The kinds of secret that a text may hold. It holds none of any other kind. */
export function possibleKinds(text: string): Set<string> | undefined {
  let kinds: Set<string> | undefined;
  for (const [word, kind] of WORDS) if (text.includes(word)) (kinds ??= new Set()).add(kind);
  for (anyClue.lastIndex = 0; anyClue.test(text); ) {
    for (const { kind, endsHere } of eachClue) {
      endsHere.lastIndex = anyClue.lastIndex;
      if (!kinds?.has(kind) && endsHere.test(text)) (kinds ??= new Set()).add(kind);
    }
  }
  return kinds;
}
