// CodeMirror steps over a string's three closing quotes at one key, so typing all three adds two.
import { syntaxTree } from "@codemirror/language";
import { Prec } from "@codemirror/state";
import { EditorView } from "@codemirror/view";

const TRIPLE_QUOTED = /^[a-z]*("""|''')[\s\S]*\1$/i;

export const steppingOverTripleQuotes = Prec.high(
  EditorView.inputHandler.of((editor, from, to, typed) => {
    const { state } = editor;
    if (from !== to || state.selection.ranges.length > 1 || editor.compositionStarted) return false;
    const string = syntaxTree(state).resolveInner(from, 1);
    if (!string.name.endsWith("String") || from < string.to - 3 || from >= string.to) return false;
    const quotes = TRIPLE_QUOTED.exec(state.sliceDoc(string.from, string.to))?.[1];
    if (quotes !== typed.repeat(3)) return false;
    editor.dispatch({ selection: { anchor: from + 1 }, scrollIntoView: true });
    return true;
  }),
);
