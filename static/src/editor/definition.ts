// Going to a definition. One that is outside the project shows as an excerpt under the text.
import { EditorState, type Extension, type Line, StateEffect, StateField } from "@codemirror/state";
import { EditorView, keymap, lineNumbers, type Panel, showPanel } from "@codemirror/view";
import { find, fromTemplate } from "../dom";
import { toast } from "../prompts";
import { askJedi, type Definition, sayWhyNot } from "./help";
import { openEditor } from "./opening";
import { editorSetup } from "./setup";

const setPeek = StateEffect.define<Definition | null>();
const peeked = StateField.define<Definition | null>({
  create: () => null,
  update: (shown, { effects }) =>
    effects.reduce((last, effect) => (effect.is(setPeek) ? effect.value : last), shown),
  provide: (field) => showPanel.from(field, (found) => found && ((editor) => peek(editor, found))),
});

export function definitions(path: string): Extension {
  return [
    peeked,
    keymap.of([
      { key: "F12", run: (editor) => goToDefinition(path, editor) },
      { key: "Escape", run: closePeek },
    ]),
    EditorView.clickAddsSelectionRange.of((event) => event.altKey),
    EditorView.domEventHandlers({
      click(event, editor) {
        const asked = (event.ctrlKey || event.metaKey) && editor.state.selection.main.empty;
        return asked && goToDefinition(path, editor);
      },
    }),
  ];
}

export function goToDefinition(path: string, editor: EditorView): boolean {
  const { state } = editor;
  const word = state.wordAt(state.selection.main.head);
  if (!word) {
    toast("Put the cursor on a name to go to its definition.");
    return true;
  }
  askJedi("definition", path, state, word.to).then(({ definition }) => {
    const { doc, selection } = editor.state;
    if (doc !== state.doc || !selection.eq(state.selection) || !editor.hasFocus) return;
    if (definition?.path) void open(definition.path, definition, definition.path === path);
    else if (definition) editor.dispatch({ effects: setPeek.of(definition) });
    else toast(`No definition of ${state.sliceDoc(word.from, word.to)} was found.`);
  }, sayWhyNot);
  return true;
}

async function open(path: string, definition: Definition, inDraft: boolean): Promise<void> {
  const editor = await openEditor(path, { line: definition.line, inDraft });
  if (editor) moveTo(editor, definition, editor.state.doc.lineAt(editor.state.selection.main.head));
}

function moveTo(editor: EditorView, { name }: Definition, line: Line): void {
  const word = name.slice(name.lastIndexOf(".") + 1);
  const words = [...line.text.matchAll(/\p{ID_Continue}+/gu)];
  const anchor = line.from + (words.find(([each]) => each === word)?.index ?? 0);
  const effects = EditorView.scrollIntoView(anchor, { y: "center" });
  editor.dispatch({ selection: { anchor }, effects });
}

function closePeek(editor: EditorView): boolean {
  if (!editor.state.field(peeked)) return false;
  editor.dispatch({ effects: setPeek.of(null) });
  editor.focus();
  return true;
}

function peek(editor: EditorView, { name, file, line, excerpt }: Definition): Panel {
  const dom = find(".peek", fromTemplate("peek-template"));
  const place = file ? `${file}:${line}` : "It has no source file";
  find("strong", dom).textContent = name;
  find("bdi", dom).textContent = find("small", dom).title = place;
  find(".hint", dom).hidden = Boolean(excerpt);
  find("button", dom).addEventListener("click", () => closePeek(editor));
  dom.addEventListener("keydown", ({ key }) => key === "Escape" && closePeek(editor));
  if (!excerpt) return { dom };
  const source = new EditorView({
    parent: dom,
    doc: excerpt,
    extensions: [
      editorSetup("excerpt.py", excerpt, `Excerpt of ${name}`),
      lineNumbers({ formatNumber: (number) => String(number + line - 1) }),
      EditorState.readOnly.of(true),
    ],
  });
  // A panel is mounted in the middle of an update, when the focus mustn't move.
  const mount = () => queueMicrotask(() => source.focus());
  return { dom, mount, destroy: () => source.destroy() };
}
