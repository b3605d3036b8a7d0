// "New evaluator": a snippet at the end of the policy's draft. Saving it is up to the user.
import { snippet } from "@codemirror/autocomplete";
import { isolateHistory } from "@codemirror/commands";
import { EditorView } from "@codemirror/view";
import { closest } from "../dom";
import { toast } from "../prompts";
import type { CodeEditor } from "./code-editor";
import { askServer, sayWhyNot } from "./help";
import { openEditor } from "./opening";

interface Start {
  name: string;
  decorator: string;
  context: string;
  imports: { from: number; to: number; insert: string }[];
}

let busy = false;

export function offerNewEvaluator(): void {
  document.addEventListener("click", (event) => {
    if (!closest(event, "[data-new-evaluator]") || busy || event.detail > 1) return;
    busy = true;
    newEvaluator(closest<CodeEditor>(event, "code-editor")?.path)
      .catch(sayWhyNot)
      .finally(() => (busy = false));
  });
}

async function newEvaluator(known?: string): Promise<void> {
  const path = known ?? (await policyPath());
  const editor = await openEditor(path);
  if (!editor) return;
  let doc, start;
  do {
    doc = editor.state.doc;
    start = await askServer<Start>("new-evaluator", { path, text: doc.toString() });
  } while (doc !== editor.state.doc);
  insert(editor, start);
}

async function policyPath(): Promise<string> {
  const { path, created } = await askServer<{ path: string; created: boolean }>("policy", {});
  if (created) toast(`Created ${path}.`);
  return path;
}

function insert(editor: EditorView, start: Start): void {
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
  snippet(template(start))({ state: spaced.state, dispatch }, null, end, end);
  editor.focus();
}

/** Until its body is written it evaluates nothing, which is neither a pass nor a failure. */
function template({ name, decorator, context }: Start): string {
  return [
    `@${decorator}("#{1:${name}}", threshold=#{2:0.5})`,
    `def #{1:${name}}(context: ${context}) -> float | None:`,
    `\t"""#{3:A score from 0.0 to 1.0, or None when there is nothing to evaluate.}"""`,
    "\t#{4:return None}",
    "",
  ].join("\n");
}
