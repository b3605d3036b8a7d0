// After each pause in typing, the server looks the draft over: for mistakes, and for its lenses.
import { type Diagnostic, lintKeymap, previousDiagnostic, setDiagnostics } from "@codemirror/lint";
import type { Extension, Text } from "@codemirror/state";
import { EditorView, keymap, ViewPlugin, type ViewUpdate } from "@codemirror/view";
import type { Refusal } from "./files";
import { askServer } from "./help";
import { type Lenses, setLenses } from "./lenses";

interface Finding {
  severity: "error" | "warning";
  message: string;
  code: string;
  line: number;
  start: number;
  end: number;
}

interface Review {
  policy: boolean;
  /** Whether the text passes the checks of a save. */
  savable: boolean;
  findings: Finding[];
  lenses: Lenses;
}

interface Subject {
  path: string;
  showPolicy: (isPolicy: boolean) => void;
  whenSavable: () => void;
}

const PAUSE_MS = 350;

/** All open files take turns, on one connection. */
let turn: Promise<unknown> = Promise.resolve();

class Reviewer {
  private timer?: number;
  private waiting = false;
  private closed = false;

  constructor(
    private readonly editor: EditorView,
    private readonly subject: Subject,
  ) {
    this.schedule(0);
  }

  update({ docChanged }: ViewUpdate): void {
    if (docChanged) this.schedule(PAUSE_MS);
  }

  destroy(): void {
    this.closed = true;
  }

  schedule(delay: number): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      // Without the server, the marks stay as they are until it is back.
      if (!this.waiting) turn = turn.then(() => this.review()).catch(() => {});
      this.waiting = true;
    }, delay);
  }

  private async review(): Promise<void> {
    this.waiting = false;
    const { editor, subject } = this;
    if (this.closed || this.waitsForComposition()) return;
    const { doc } = editor.state;
    const review = await askServer<Review>("review", { path: subject.path, text: doc.toString() });
    if (this.closed) return;
    subject.showPolicy(review.policy);
    if (editor.state.doc !== doc || this.waitsForComposition()) return;
    const marks = review.findings.map((finding) => diagnostic(doc, finding));
    const effects = setLenses.of(review.lenses);
    editor.dispatch(setDiagnostics(editor.state, marks), { effects });
    if (review.savable) subject.whenSavable();
  }

  /** Redrawing the line that is being composed could end the composition. */
  private waitsForComposition(): boolean {
    if (this.editor.compositionStarted) this.schedule(PAUSE_MS);
    return this.editor.compositionStarted;
  }
}

const reviewer = ViewPlugin.define((editor, subject: Subject) => new Reviewer(editor, subject));

export function reviewing(subject: Subject): Extension {
  const keys = [...lintKeymap, { key: "Shift-F8", run: previousDiagnostic }];
  return [reviewer.of(subject), keymap.of(keys)];
}

export function reviewAgain(editor?: EditorView): void {
  editor?.plugin(reviewer)?.schedule(0);
}

/** Shows the line for which a save was refused. The next review narrows the mark, or clears it. */
export function markRefusal(editor: EditorView | undefined, { line, message }: Refusal): void {
  if (!editor || !line) return;
  const { state } = editor;
  const refused = state.doc.line(Math.min(line, state.doc.lines));
  const marks: Diagnostic[] = [{ from: refused.from, to: refused.to, severity: "error", message }];
  const effects = EditorView.scrollIntoView(refused.from, { y: "center" });
  editor.dispatch(setDiagnostics(state, marks), { effects });
}

function diagnostic(doc: Text, { severity, message, code, line, start, end }: Finding): Diagnostic {
  const { from } = doc.line(line);
  return { severity, message, source: code || undefined, from: from + start, to: from + end };
}
