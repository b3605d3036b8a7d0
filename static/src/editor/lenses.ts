// The rows of links above a node's or an evaluator's code. The server renders each row.
import { type EditorState, MapMode, StateEffect, StateField, type Text } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, keymap, WidgetType } from "@codemirror/view";
import { findAll } from "../dom";
import { toast } from "../prompts";

export interface Lenses {
  rows: { line: number; html: string }[];
  /** False while the code doesn't parse. The rows that are there then stay. */
  certain: boolean;
}

/** `at` is the line's first character that isn't a space. The row goes wherever that goes. */
interface Placed {
  at: number;
  html: string;
}

const STEPS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 };

export const setLenses = StateEffect.define<Lenses>();

const placed = StateField.define<Placed[]>({
  create: () => [],
  update(rows, { changes, effects, newDoc }) {
    for (const effect of effects) {
      if (effect.is(setLenses)) return updated(rows, effect.value, newDoc);
    }
    if (changes.empty) return rows;
    return rows.flatMap(({ at, html }) => {
      const moved = changes.mapPos(at, 1, MapMode.TrackAfter);
      return moved === null ? [] : [{ at: moved, html }];
    });
  },
  provide: (field) => EditorView.decorations.compute([field], decorations),
});

export const lenses = [placed, keymap.of([{ key: "Mod-.", run: focusLens }])];

/** Moves the focus to the nearest row above the cursor, else to the first one. */
export function focusLens(editor: EditorView): boolean {
  const { doc, selection } = editor.state;
  const rows = editor.state.field(placed, false) ?? [];
  const row = rows.findLast(({ at }) => at <= doc.lineAt(selection.main.head).to) ?? rows[0];
  if (!row) {
    toast("No saved node or evaluator is defined in this file.");
    return true;
  }
  const { from } = doc.lineAt(row.at);
  editor.dispatch({ effects: EditorView.scrollIntoView(from, { yMargin: 40 }) });
  requestAnimationFrame(() => {
    const drawn = findAll(".lens", editor.contentDOM).find((dom) => editor.posAtDOM(dom) === from);
    drawn?.querySelector("button")?.focus();
  });
  return true;
}

function updated(old: Placed[], { rows, certain }: Lenses, doc: Text): Placed[] {
  const kept = certain ? [] : old;
  const added = rows
    .filter(({ html }) => !kept.some((row) => row.html === html))
    .map(({ line, html }) => ({ at: doc.line(line).from + indent(doc.line(line)), html }));
  return [...kept, ...added].sort((one, other) => one.at - other.at);
}

function indent({ text }: { text: string }): number {
  return text.length - text.trimStart().length;
}

function decorations(state: EditorState): DecorationSet {
  const widgets = state.field(placed).map(({ at, html }) => {
    const line = state.doc.lineAt(at);
    const widget = new Row(html, line.text.slice(0, indent(line)));
    return Decoration.widget({ widget, block: true, side: -1 }).range(line.from);
  });
  return Decoration.set(widgets);
}

class Row extends WidgetType {
  constructor(
    private readonly html: string,
    private readonly indentation: string,
  ) {
    super();
  }

  get estimatedHeight(): number {
    return 20;
  }

  eq(other: Row): boolean {
    return other.html === this.html && other.indentation === this.indentation;
  }

  toDOM(editor: EditorView): HTMLElement {
    const row = document.createElement("div");
    row.className = "lens";
    row.role = "toolbar";
    row.ariaLabel = "Links for the code below";
    row.dataset.indent = this.indentation;
    row.innerHTML = this.html;
    row.addEventListener("keydown", (event) => {
      const buttons = findAll("button", row);
      const step = STEPS[event.key];
      const index = buttons.indexOf(event.target as HTMLElement);
      if (step) buttons.at((index + step) % buttons.length)?.focus();
      else if (["Escape", "ArrowUp", "ArrowDown"].includes(event.key)) editor.focus();
      else return;
      event.preventDefault();
    });
    return row;
  }
}
