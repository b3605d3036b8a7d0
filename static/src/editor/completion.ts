import {
  acceptCompletion,
  autocompletion,
  closeCompletion,
  type Completion,
  type CompletionContext,
  type CompletionResult,
  selectedCompletion,
} from "@codemirror/autocomplete";
import { type Extension, Prec } from "@codemirror/state";
import { EditorView, keymap } from "@codemirror/view";
import { askJedi, noAnswer } from "./help";
import { described } from "./hover";
import { isProse } from "./setup";

const NAME = /[\p{ID_Continue}]*$/u;
const ICONS: Record<string, string> = {
  class: "symbol-class",
  function: "symbol-method",
  keyword: "symbol-keyword",
  module: "symbol-namespace",
  namespace: "symbol-namespace",
  property: "symbol-property",
};

export function completion(path: string): Extension {
  return [
    Prec.highest(keymap.of([{ key: "Enter", run: leaveWhatIsTyped }])),
    autocompletion({
      override: [(context) => complete(path, context)],
      icons: false,
      addToOptions: [{ position: 20, render: icon }],
    }),
    keymap.of([{ key: "Tab", run: acceptCompletion }]),
    EditorView.updateListener.of(({ view }) => letListScroll(view)),
  ];
}

async function complete(
  path: string,
  context: CompletionContext,
): Promise<CompletionResult | null> {
  const { state, pos } = context;
  const line = state.doc.lineAt(pos);
  const before = line.text.slice(0, pos - line.from).slice(-200);
  const typed = NAME.exec(before)?.[0] ?? "";
  const isNumber = /(^|[^\p{ID_Continue}])\d[\w.]*$/u.test(before);
  const invited = context.explicit || ((typed || before.endsWith(".")) && !isNumber);
  // A list would take the Enter that ends a composition.
  if (!invited || context.view?.composing || isProse(state, pos)) return null;

  const asking = new AbortController();
  context.addEventListener("abort", () => asking.abort());
  const answer = await askJedi("completions", path, state, pos, { asking }).catch(noAnswer);
  const info = async ({ label: name }: Completion) => {
    const { description } = await askJedi("detail", path, state, pos, { name }).catch(noAnswer);
    return description ? described(description) : null;
  };
  return {
    from: pos - typed.length,
    options: (answer.completions ?? []).map((each) => ({ ...each, info, boost: rank(each.label) })),
    validFor: (text) =>
      Boolean(answer.complete) && text.startsWith(typed) && NAME.exec(text)?.[0] === text,
  };
}

/** A call's keywords come first, and private names last. */
function rank(label: string): number {
  if (label.startsWith("_")) return label.startsWith("__") ? -99 : -50;
  return label.endsWith("=") ? 10 : 0;
}

function icon({ type = "" }: Completion): HTMLElement {
  const className = `codicon codicon-${ICONS[type] ?? "symbol-variable"}`;
  return Object.assign(document.createElement("i"), { className, ariaHidden: "true" });
}

/** After a name that is typed in full, Enter means a new line. */
function leaveWhatIsTyped(editor: EditorView): boolean {
  const { state } = editor;
  const word = state.wordAt(state.selection.main.head);
  if (word && selectedCompletion(state)?.label === state.sliceDoc(word.from, word.to)) {
    closeCompletion(editor);
  }
  return false;
}

/** A region that scrolls must be able to take the focus. A click on it still mustn't. */
function letListScroll(editor: EditorView): void {
  const list = editor.dom.querySelector<HTMLElement>(".cm-tooltip-autocomplete > ul");
  if (!list) return;
  list.tabIndex = 0;
  list.onmousedown = (event) => event.preventDefault();
}
