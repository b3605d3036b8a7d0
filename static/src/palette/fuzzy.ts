// Finding what was typed in a name, when only some of the name's letters were typed.

export interface Match {
  score: number;
  /** The positions of the letters that matched. */
  at: number[];
}

/** A letter's place in the name, with the points up to it and the letter before it. */
interface Way {
  score: number;
  at: number;
  before?: Way;
}

const POINTS = { letter: 1, first: 10, wordStart: 8, adjacent: 6, gap: -3, whole: 20 };
/** Below this for each letter, the letters are only scattered through the name by chance. */
const LEAST_PER_LETTER = 4;

const WORD_START = /(?<=[^\p{L}\p{N}])[\p{L}\p{N}]|(?<=\p{Ll})\p{Lu}/uy;

/** Each word of the query must be in `name`, or begin a word of `detail`. */
export function matchWords(query: string, name: string, detail: string): Match | null {
  const letters = fold(name);
  const total: Match = { score: query === letters ? POINTS.whole : 0, at: [] };
  for (const [index, word] of query.split(/\s+/).entries()) {
    const way = bestWay(word, name, letters);
    if (!way && !` ${fold(detail)}`.includes(` ${word}`)) return null;
    // A later word often says what kind of thing is meant, as in "cited scores".
    total.score += way?.score ?? (index ? POINTS.wordStart * word.length : 0);
    for (let step = way; step; step = step.before) total.at.push(step.at);
  }
  return total;
}

/** Lower case, with every letter where it was. */
export function fold(text: string): string {
  return text.replaceAll("İ", "i").toLowerCase();
}

/** The best way to find the word's letters in order: at the starts of words, and side by side. */
function bestWay(word: string, name: string, letters: string): Way | undefined {
  let ways: Way[] = [];
  for (const [index, letter] of word.split("").entries()) {
    const earlier = ways;
    ways = [];
    let at = earlier[0]?.at ?? -1;
    while ((at = letters.indexOf(letter, at + 1)) >= 0) {
      const way = index ? bestLink(earlier, at) : { score: 0, at };
      way.score += POINTS.letter + placePoints(name, at);
      ways.push(way);
    }
    if (!ways.length) return undefined;
  }
  const best = ways.reduce((one, other) => (other.score > one.score ? other : one));
  return best.score >= LEAST_PER_LETTER * word.length || letters.includes(word) ? best : undefined;
}

function bestLink(earlier: Way[], at: number): Way {
  let best: Way = { score: -Infinity, at };
  for (const before of earlier) {
    const score = before.score + (before.at === at - 1 ? POINTS.adjacent : POINTS.gap);
    if (before.at < at && score > best.score) best = { score, at, before };
  }
  return best;
}

function placePoints(name: string, at: number): number {
  WORD_START.lastIndex = at;
  return at === 0 ? POINTS.first : WORD_START.test(name) ? POINTS.wordStart : 0;
}
