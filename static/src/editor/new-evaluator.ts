// "New evaluator": a snippet at the end of the policy's draft. Saving it is up to the user.
import { snippet } from "@codemirror/autocomplete";
import { isolateHistory } from "@codemirror/commands";
import { EditorView } from "@codemirror/view";
import { closest } from "../dom";
import { toast } from "../prompts";
import type { CodeEditor } from "./code-editor";
import { type Kind, type Names, template } from "./evaluator-templates";
import { askServer, sayWhyNot } from "./help";
import { openEditor } from "./opening";

interface Start extends Names {
  imports: { from: number; to: number; insert: string }[];
}

let busy = false;

export function offerNewEvaluator(): void {
  document.addEventListener("click", (event) => {
    const button = closest(event, "[data-new-evaluator]");
    if (!button || busy || event.detail > 1) return;
    busy = true;
    const kind = (button.dataset.newEvaluator || "function") as Kind;
    const path = button.dataset.policy ?? closest<CodeEditor>(event, "code-editor")?.path;
    newEvaluator(kind, path)
      .catch(sayWhyNot)
      .finally(() => (busy = false));
  });
}

async function newEvaluator(kind: Kind, known?: string): Promise<void> {
  const path = known ?? (await policyPath());
  const editor = await openEditor(path);
  if (!editor) return;
  let doc, start;
  do {
    doc = editor.state.doc;
    start = await askServer<Start>("new-evaluator", { path, kind, text: doc.toString() });
  } while (doc !== editor.state.doc);
  insert(editor, kind, start);
}

async function policyPath(): Promise<string> {
  const { path, created } = await askServer<{ path: string; created: boolean }>("policy", {});
  if (created) toast(`Created ${path}.`);
  return path;
}

function insert(editor: EditorView, kind: Kind, start: Start): void {
  const imported = editor.state.update({ changes: start.imports });
  const text = imported.newDoc.toString();
  const newlines = text.length - text.replace(/\n{1,3}$/, "").length;
  const gap = text ? "\n".repeat(3 - newlines) : "";
  // The snippet takes its indentation from the line that it starts on.
  const spaced = imported.state.update({ changes: { from: text.length, insert: gap } });
  const end = spaced.newDoc.length;
  const dispatch = ({ changes, selection, effects }: typeof spaced) =>
    editor.dispatch({
      changes: imported.changes.compose(spaced.changes).compose(changes),
      selection,
      effects: [...effects, EditorView.scrollIntoView(end, { y: "center" })],
      annotations: isolateHistory.of("full"),
    });
  snippet(template(kind, start))({ state: spaced.state, dispatch }, null, end, end);
  editor.focus();
}
