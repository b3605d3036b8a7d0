// CodeMirror, configured. Colours are the page's own, in css/editor.css.
import { closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { python } from "@codemirror/lang-python";
import {
  bracketMatching,
  HighlightStyle,
  indentOnInput,
  indentUnit,
  StreamLanguage,
  syntaxHighlighting,
  syntaxTree,
} from "@codemirror/language";
import { json } from "@codemirror/legacy-modes/mode/javascript";
import { toml } from "@codemirror/legacy-modes/mode/toml";
import { lintGutter } from "@codemirror/lint";
import { highlightSelectionMatches, search, searchKeymap } from "@codemirror/search";
import { EditorState, type Extension } from "@codemirror/state";
import {
  drawSelection,
  EditorView,
  highlightActiveLine,
  highlightActiveLineGutter,
  highlightSpecialChars,
  keymap,
  lineNumbers,
} from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { find } from "../dom";
import { steppingOverTripleQuotes } from "./quotes";

const WORKBENCH_KEYS = ["Mod-Enter", "Ctrl-k"];
const PROSE = ["Comment", "String", "FormatString", "Escape"];

const highlighting = HighlightStyle.define([
  { tag: [tags.keyword, tags.bool, tags.null, tags.atom], class: "token-keyword" },
  { tag: [tags.string, tags.escape], class: "token-string" },
  { tag: tags.number, class: "token-number" },
  { tag: tags.comment, class: "token-comment" },
  {
    tag: [tags.function(tags.variableName), tags.function(tags.propertyName)],
    class: "token-call",
  },
  { tag: [tags.className, tags.meta], class: "token-type" },
]);

/** Left to join the lines itself, Chromium styles them inline, which the CSP forbids. */
const typingOverLines = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, editor) {
    const { state } = editor;
    const { from, to } = state.selection.main;
    if (inputType !== "insertText" || !data || editor.compositionStarted) return false;
    if (state.readOnly || to <= state.doc.lineAt(from).to) return false;
    const typed = () =>
      state.update(state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
    const handlers = state.facet(EditorView.inputHandler);
    if (!handlers.some((handle) => handle(editor, from, to, data, typed))) editor.dispatch(typed());
    return true;
  },
});

function language(path: string): Extension {
  if (path.endsWith(".py")) return [python(), closeBrackets(), steppingOverTripleQuotes];
  if (path.endsWith(".toml")) return StreamLanguage.define(toml);
  if (path.endsWith(".json")) return [StreamLanguage.define(json), EditorView.lineWrapping];
  return EditorView.lineWrapping;
}

/** Whether what precedes this position in Python is a comment or a string's text. */
export function isProse(state: EditorState, position: number): boolean {
  return PROSE.includes(syntaxTree(state).resolveInner(position, -1).name);
}

export function editorSetup(path: string, text: string, label: string): Extension {
  return [
    EditorView.cspNonce.of(find("meta[name=style-nonce]").nonce ?? ""),
    EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
    EditorState.allowMultipleSelections.of(true),
    lintGutter(),
    lineNumbers(),
    highlightActiveLine(),
    highlightActiveLineGutter(),
    highlightSpecialChars(),
    highlightSelectionMatches(),
    drawSelection(),
    typingOverLines,
    history(),
    bracketMatching(),
    indentOnInput(),
    indentUnit.of(text.match(/[:{]\n(\t| {2,4})\S/)?.[1] ?? "    "),
    search({ top: true }),
    syntaxHighlighting(highlighting),
    language(path),
    keymap.of([
      ...closeBracketsKeymap,
      ...defaultKeymap.filter(({ key, mac }) => !WORKBENCH_KEYS.includes(key ?? mac ?? "")),
      ...searchKeymap,
      ...historyKeymap,
      indentWithTab,
    ]),
  ];
}
