// What helps with one open file, and the parts of its bar that show it.
import { forEachDiagnostic, openLintPanel } from "@codemirror/lint";
import type { EditorState, Extension } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { closest, find, findAll } from "../dom";
import { onViewChange } from "../view";
import type { CodeEditor } from "./code-editor";
import { completion } from "./completion";
import { definitions, goToDefinition } from "./definition";
import { formatCase, NOT_CANONICAL } from "./formatting";
import { sayWhyNot } from "./help";
import { hover, showHover } from "./hover";
import { focusLens } from "./lenses";
import { offerNewEvaluator } from "./new-evaluator";
import { reviewAgain, reviewing } from "./review";

const ACTIONS: Record<string, (editor: EditorView, file: CodeEditor) => unknown> = {
  definition: (editor, { path }) => goToDefinition(path, editor),
  findings: openLintPanel,
  format: (editor, { path }) => formatCase(path, editor).catch(sayWhyNot),
  hover: (editor, { path }) => showHover(path, editor),
  lens: focusLens,
  try(editor, file) {
    const detail = { path: file.path, text: editor.state.doc.toString() };
    file.dispatchEvent(new CustomEvent("try-policy", { bubbles: true, detail }));
  },
};

export function startAssistance(): void {
  offerNewEvaluator();
  document.addEventListener("click", (event) => {
    const file = closest<CodeEditor>(event, "code-editor");
    const action = ACTIONS[closest(event, "[data-action]")?.dataset.action ?? ""];
    if (!action || !file?.shown) return;
    file.shown.focus();
    action(file.shown, file);
  });
  onViewChange((changed) => {
    if (!changed.includes("flow")) return;
    for (const file of findAll<CodeEditor>("code-editor")) reviewAgain(file.shown);
  });
}

export function assistance(file: CodeEditor, whenSavable: () => void): Extension {
  const { path } = file;
  const isPython = path.endsWith(".py");
  for (const button of findAll("[data-python]", file)) button.hidden = !isPython;
  return [
    reviewing({ path, whenSavable, showPolicy: (isPolicy) => showPolicy(file, isPolicy) }),
    EditorView.updateListener.of(({ state, view }) => view === file.shown && count(file, state)),
    isPython ? [completion(path), hover(path), definitions(path)] : [],
  ];
}

function showPolicy(file: CodeEditor, isPolicy: boolean): void {
  for (const button of findAll("[data-policy-only]", file)) button.hidden = !isPolicy;
  write(find("[data-part=reload]", file), isPolicy ? "Reload policy" : "Reload");
}

function count(file: CodeEditor, state: EditorState): void {
  const counts = { error: 0, warning: 0 };
  let needsFormat = false;
  forEachDiagnostic(state, ({ severity, source }) => {
    counts[severity === "error" ? "error" : "warning"]++;
    needsFormat ||= source === NOT_CANONICAL;
  });
  find("[data-action=format]", file).toggleAttribute("hidden", !needsFormat);
  const button = find("[data-action=findings]", file);
  button.toggleAttribute("hidden", counts.error + counts.warning === 0);
  for (const [kind, number] of Object.entries(counts)) {
    write(find(`[data-count=${kind}]`, button), String(number));
  }
}

/** Replacing a label with itself would lose a click that is under way on it. */
function write(element: HTMLElement, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}
