// Between two versions of a file's text.
import { diff } from "@codemirror/merge";
import { ChangeSet, Text } from "@codemirror/state";

/** Only what differs, so that positions can be carried across. */
export function changesBetween(before: string, after: string): ChangeSet {
  const changes = diff(before, after, { scanLimit: 5000 }).map(({ fromA, toA, fromB, toB }) => ({
    from: fromA,
    to: toA,
    insert: after.slice(fromB, toB),
  }));
  return ChangeSet.of(changes, before.length);
}

/** What `theirs` did to `base`, as changes to `mine`. None if the two touch the same line. */
export function carried(base: string, theirs: string, mine: string): ChangeSet | undefined {
  const [incoming, own] = [changesBetween(base, theirs), changesBetween(base, mine)];
  const lines = Text.of(base.split("\n"));
  let overlaps = false;
  incoming.iterChangedRanges((from, to) => {
    overlaps ||= Boolean(own.touchesRange(lines.lineAt(from).from, lines.lineAt(to).to));
  });
  return overlaps ? undefined : incoming.map(own);
}

/** Where a line of the saved file starts in the draft. Links to code count the saved lines. */
export function startInDraft(saved: string, draft: Text, number: number): number {
  const lines = Text.of(saved.split("\n"));
  const line = lines.line(Math.max(1, Math.min(number, lines.lines)));
  const twins = [...draft.iterLines()].flatMap((text, index) => (text === line.text ? index : []));
  const [only, another] = twins;
  const isUnique = [...lines.iterLines()].filter((text) => text === line.text).length === 1;
  if (isUnique && only !== undefined && another === undefined) return draft.line(only + 1).from;
  const middle = Math.floor((line.from + line.to) / 2);
  return draft.lineAt(changesBetween(saved, draft.toString()).mapPos(middle, 1)).from;
}
