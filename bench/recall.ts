// How often a question in plain words finds its session. RECALL_MISSES=1 lists the misses of the tuning half.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { QUESTIONS } from "./data/questions.ts";
import { CLI, newHome } from "./support.ts";

const PUBLIC = resolve(process.env.CARRYON_CORPUS ?? "../shared/corpus", "public");
const TARGET = 85;

function measure() {
  const env = { HOME: newHome(), PATH: "/usr/bin:/bin" };
  const carryon = (...args: string[]) =>
    JSON.parse(execFileSync(process.execPath, [CLI, ...args, "--json"], { env, encoding: "utf8" }));
  const files = Object.keys(JSON.parse(readFileSync(`${PUBLIC}/facts.json`, "utf8")));
  carryon("import", ...files.sort().map((file) => `${PUBLIC}/${file}`));

  for (const [half, isKeptAside] of Object.entries({ "for tuning": false, "kept aside": true })) {
    const questions = QUESTIONS.filter((question) => question.isKeptAside === isKeptAside);
    const places = questions.map(({ question, sessions }) => {
      const found = new Set<string>(carryon("search", question).hits.map(({ session }) => session));
      const place = [...found].findIndex((session) => sessions.includes(session)) + 1 || Infinity;
      if (place > 3 && !isKeptAside && process.env.RECALL_MISSES) console.log(`  place ${place}: ${question}`);
      return place;
    });
    const within = (last: number) => Math.round((100 * places.filter((place) => place <= last).length) / places.length);
    const verdict = `target ${TARGET}: ${within(3) >= TARGET ? "met" : "MISSED"}`;
    console.log(
      `${questions.length} questions ${half}: ${within(1)}% first, ${within(3)}% in the first three (${verdict})`,
    );
  }
}

if (existsSync(PUBLIC)) measure();
else console.log(`Skipped: there is no corpus at ${PUBLIC}.`);
