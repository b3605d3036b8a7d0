// What the palette lists, and in what order.
import { askServer } from "../connection";
import type { Destination } from "../navigation";
import { viewHeader } from "../regions";
import { type Command, commands, enter } from "./commands";
import { fold, matchWords } from "./fuzzy";
import { view } from "../view";

export interface Entry extends Command {
  kind: string;
  icon: string;
  detail: string;
  /** The positions in `name` to highlight. */
  at?: number[];
}

/** As the server lists it. */
export interface Place {
  kind: string;
  icon: string;
  name: string;
  detail: string;
  go: Destination;
}

const MOST_LISTED = 50;
const MOST_OF_A_KIND_UNASKED = 5;
const LINE = /:(\d{1,9})?$/;

export function askForPlaces(): Promise<Place[] | undefined> {
  return askServer("/_ui/palette", viewHeader());
}

export async function askForRuns(typed: string): Promise<Entry[] | undefined> {
  const query = new URLSearchParams({ text: typed.trim() });
  const runs = await askServer<Place[]>(`/_ui/palette/runs?${query}`, viewHeader());
  const words = queryOf(typed).split(/\s+/);
  return runs?.map((run) => ({ ...entryOf(run), at: words.flatMap(spanIn(run.name)) }));
}

/** Best first. `>` asks for commands alone, and `name:12` for a line of a file. */
export function rank(typed: string, places: Place[]): Entry[] {
  const offered = commands().map((each) => ({ kind: "command", icon: "", detail: "", ...each }));
  const query = queryOf(typed);
  if (query.startsWith(">")) return matching(query.slice(1).trim(), offered);
  const entries = [...places.map(entryOf), ...offered];
  if (!query) return firstOfEachKind(entries);
  const found = matching(query, entries);
  const inOpenFile = view.file !== null && query.startsWith(":");
  if ((found.length && !inOpenFile) || !LINE.test(query)) return found;
  const line = Number(query.match(LINE)?.[1]) || null;
  const files = places.filter(
    ({ kind, go }) => kind === "file" && (!inOpenFile || go.file === view.file),
  );
  const lines = files.map((file) => {
    const go = { ...file.go, line, inDraft: true };
    return entryOf({ ...file, detail: line ? `line ${line}` : "", go });
  });
  return matching(query.replace(LINE, ""), lines);
}

function queryOf(typed: string): string {
  return fold(typed.normalize().trim());
}

function entryOf({ go: destination, ...place }: Place): Entry {
  // A Mac may spell a Korean file name in separate letters.
  return { ...place, name: place.name.normalize(), run: () => enter(destination) };
}

function matching(query: string, entries: Entry[]): Entry[] {
  if (!query) return entries.slice(0, MOST_LISTED);
  return entries
    .flatMap((entry) => {
      const match = matchWords(query, entry.name, `${entry.kind} ${entry.detail}`);
      return match ? [{ ...entry, ...match }] : [];
    })
    .sort((one, other) => other.score - one.score || one.name.length - other.name.length)
    .slice(0, MOST_LISTED);
}

function firstOfEachKind(entries: Entry[]): Entry[] {
  const counts = new Map<string, number>();
  return entries.filter(({ kind }) => {
    const count = counts.get(kind) ?? 0;
    counts.set(kind, count + 1);
    return count < MOST_OF_A_KIND_UNASKED;
  });
}

function spanIn(name: string): (word: string) => number[] {
  return (word) => {
    const start = fold(name).indexOf(word);
    return start < 0 ? [] : Array.from({ length: word.length }, (_, index) => start + index);
  };
}
