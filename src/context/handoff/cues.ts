// Words that hint at what a sentence is. They only sort and rank: a sentence without one is still kept.

const anyOf = (words: string, unspaced = ""): RegExp =>
  new RegExp(
    [`(?<![\\p{L}\\p{N}])(?:${words.trim().split(/,\s+/).join("|")})(?![\\p{L}\\p{N}])`, unspaced]
      .filter(Boolean)
      .join("|"),
    "iu",
  );

/** "Leave it alone" is a rule, and "leave a note" a request. */
const LEAVE = "leave(?! (?:me )?an? (?:note|comment|message|summary))";

/** Common in rules, and as common elsewhere. */
export const MILD_RULE = anyOf(
  `only, without, keep, ${LEAVE}, stop, instead, no more, ensure, required?, rules?, important, remember, prefer,
   ^(?:please )?use, from now on, going forward, stick (?:to|with), at most, at least, ^no, should not, shouldn['’]?t`,
);

export const RULE = anyOf(
  `never, always, must, mustn['’]?t, don['’]?t(?! know| see| think| understand| get| have), do not, avoid, make sure,
   not allowed, forbidden, off.limits, constraints?, under no circumstances,
   nunca, jamás, siempre, debes?, deben, evita, solo, sólo, sin, prohibido, no (?:toques|uses|cambies|modifiques),
   não, sempre, deve, apenas, sem, jamais, toujours, doit, dois, pas, sans, uniquement, interdit,
   nie, niemals, nicht, kein\\p{L}*, immer, muss, darf, nur, ohne, mai, non(?!-), devi, senza,
   nooit, niet, altijd, geen, moet, nigdy, zawsze, tylko, aldrig, inte, ikke, alltid, nikdy, vždy, älä, aina,
   asla, sakın, sadece, jangan, harus, selalu, không, đừng, phải, luôn,
   не, нельзя, никогда, всегда, только, без, долж\\p{L}+, обязательно, ніколи, завжди, μην?, ποτέ, πάντα,
   لا, يجب, أبدا, دائما, فقط, نباید, هرگز, אל, אסור, תמיד, मत, नहीं, हमेशा`,
  "不要|不能|不得|不许|不准|不可|禁止|必须|必須|务必|只能|一定|千万|别|切勿|请勿|ないで|なければ|必ず|絶対|いけない|いけません|ないこと|のみ|마세요|지 마|말 것|반드시|절대|금지|항상|ห้าม|อย่า|ต้อง",
);

/** The mild cues that seldom correct a single step, and the firm ones. */
export const STANDING_RULE = new RegExp(
  `${RULE.source}|${
    anyOf(
      `^(?:(?:please|also|and) )*(?:only|keep|${LEAVE}|use|stop \\p{L}+ing), only use, use only, no more, ensure, required?, rules?,
       important, remember, prefer, from now on, going forward, stick (?:to|with), at most, at least, should not,
       shouldn['’]?t, ^no (?!need|it|that|this|the|I)\\p{L}+`,
    ).source
  }`,
  "iu",
);

/** A sentence that opens so is a rule and nothing else. */
export const RULE_OPENING =
  /^(?:(?:no|ok|okay|and|but|also|please|remember|from now on)[,:]? )*(?:never|always|do not|don['’]?t(?! know| see| think| understand| get| have| you)|avoid|under no circumstances|nunca|siempre|sempre|niemals|никогда|всегда) |^(?:不要|禁止|切勿|请勿)/iu;

/** A sentence that needs the one before it. */
export const REFERS_BACK = anyOf("it, them, they, this, these, those, that one, ^that, that\\W*$");

/** A message made only of these words says nothing but "go on", "hello" or "thanks". */
export const FILLER_WORDS = new Set(
  `go on ahead carry continue resume proceed keep going next step steps do it that this so now then and the with from
  where we you left off stopped were pick up finish all rest remaining task work working please pls lets let us just again
  yes yeah yep y sure ok okay k alright right fine good great nice cool perfect looks sounds lgtm done thanks thank thx
  hi hello hey morning there no nope
  continúa continua continuar continuez sigue siguiente adelante vale sí si gracias hola por favor dale pode seguir sim
  obrigado obrigada olá oui merci bonjour suite vas daccord weiter mach bitte ja danke hallo vai avanti grazie ciao
  продолжай продолжи продолжить дальше далее да ок давай спасибо привет пожалуйста dalej kontynuuj devam et lanjut`.split(
    /\s+/,
  ),
);

export const UNSPACED_FILLER =
  /请?(?:继续|繼續)吧?|下一步|好的|谢谢|你好|(?:続けて|続きを?|お願いします)(?:ください)?|次へ|はい|ありがとう|계속(?:해\s?(?:줘|주세요)?)?|다음/g;

export const CONTINUATION =
  /^(?:(?:ok|okay|yes|hi|good|great|thanks|now|please|let['’]?s)[,.!]? )*(?:(?:continue|go on|carry on|keep going|resume (?:work|the task|where|from)|proceed|go ahead|pick up (?:where|from)|finish (?:it|up|the (?:rest|remaining|task|work))|contin[uú]a|sigue|(?:mach )?weiter|продолж\p{L}+)(?![\p{L}-])|请?(?:继续|繼續)|続[けき]|계속)/iu;

export const NEW_TASK =
  /(?:^|[.!。！\n,] ?)\s{0,4}(?:(?:ok|now|a) ){0,2}(?:(?:new|different|unrelated) (?:task|topic|goal)|nueva tarea|nova tarefa|nouvelle tâche|neue aufgabe|новая задача|新任务|新しいタスク|새 작업) ?(?:[:：.。,!]|[—–-] |$)/iu;

export const WHY = anyOf(
  `why, what['’]?s (?:wrong|causing), what (?:is wrong|is causing|causes|caused), root cause, diagnose, investigate,
   por qué, por que, pourquoi, warum, perché, почему`,
  "为什么|为何|なぜ|왜",
);

export const ROOT_CAUSE = anyOf(
  `root cause, caused by, culprit, the (?:real |actual |underlying )?cause (?:is|was|of),
   la causa, a causa, la cause, ursache, причин[аеу]`,
  "原因|根因|원인",
);

export const CAUSE = anyOf(
  `the (?:\\p{L}+ )?(?:bug|problem|issue|reason|failure|crash|leak)(?: here| with .{1,60})? (?:is|was|lies|comes|came),
   turn(?:s|ed) out, stems? from, (?:that['’]?s|that is|this is|which is) why, (?:this|that|which) (?:explains|causes|caused),
   (?:I|we) (?:found|discovered|learned|confirmed) that,
   (?:fail\\p{L}*|breaks?|broken?|crash\\p{L}*|happen\\p{L}*|occur\\p{L}*|hangs?|wrong|flaky|slow|\\p{L}+n['’]t work)\\b.{0,120}\\b(?:because|due to),
   (?:is|are|was|were) (?:\\p{L}+ )?\\**(?:causing|ignoring), failed on, indicates`,
);

/** A plain statement of what some named piece of code lacks. */
export const DEFECT = /`[^`\n]{1,80}`.{0,60}?\b(?:(?:does|do|is|are|was)(?:n['’]t| not)|never|(?:is|are) missing)\b/i;

/** Says that the cause is known, and leaves it to the next sentences. */
export const FOUND_IT = anyOf(
  `found (?:it|the (?:\\p{L}+ )?(?:bug|cause|problem|issue)), (?:see|t?here['’]s|that['’]s) the (?:bug|cause|problem|issue),
   the (?:bug|cause|problem|issue) is clear, issues? found, ^aha?(?=!)`,
);

/** Says what the agent will do, look for or suspect, not what it knows. */
export const INTENTION =
  /^\W*(?:(?:now|first|next|but|so),? )?(?:let me|let['’]s|I['’]ll|I will|I need to|I['’]m (?!sure|confident)|we need to|to find|if |wait\b|my guess)/i;

export const CHOICE = anyOf(
  `decided, decision(?::| is| was), chose, opted, settled on, ruled out, (?:I|we) rejected,
   go(?:ing)? with(?! (?:it|that|this|those|the (?:first|second|third|last|other)|option)\\b),
   (?:I|we)(?:['’]ll| will|['’]m|['’]re)? (?:use|using|used|keep|kept|store|switch|switched|pick|picked)\\b.{1,200}\\b(?:because|instead of|rather than|since),
   (?:tried|attempted)\\b.{1,200}\\bbut,
   decidí, decidimos, elegí, decidi, escolhi, décidé, choisi, entschieden, deciso, scelto, решил[аи]?, выбрал[аи]?`,
  "决定|选择了|決定|ことにし|採用|결정",
);

export const BLOCKED = anyOf(
  `blocked (?:on|by), blocker, (?:can['’]?t|cannot|unable to) (?:proceed|continue|finish), waiting (?:for|on), need you to`,
);

export const NEXT = anyOf(
  `^\\W*next, next steps?, still (?:need|needs|have) to, remains? to, remaining, todo, left to do, then I['’]ll`,
  "下一步|接下来|次は|次に",
);

const ENGLISH = anyOf(
  "the, and, this, that, with, you, it, of, are, what, can, please, now, why, how, should, not, when, " +
    "to, for, from, into, we, my, be, add, fix, write, make, create, update, remove, implement, run",
);

/** Prose that is not English, where the lack of a cue says little. Paths and pasted output are not prose. */
export function isForeignProse(text: string): boolean {
  const words = text.split(/\s+/);
  const plain = words.filter((word) => /^[\p{L}\p{M}'’]+\p{P}?$/u.test(word));
  const isLatinProse = plain.length >= 3 && plain.length >= 0.75 * words.length && !ENGLISH.test(text);
  return isLatinProse || /(?:(?!\p{Script=Latin})\p{L}\p{M}*){3}/u.test(text);
}

export const reasonIn = (sentence: string): string | undefined =>
  /\b(?:because|since|so that|porque|parce que|weil)\s+(.{3,400}?)[.!]?$/i.exec(sentence)?.[1];

export const rejectedIn = (sentence: string): string | undefined =>
  /\b(?:instead of|rather than|ruled out|rejected|tried)\s+(.{2,200}?)(?:[,;:]|[.!]?$| because | since | but )/i.exec(
    sentence,
  )?.[1];
