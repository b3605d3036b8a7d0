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
} from "@codemirror/language";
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

function language(path: string): Extension {
  if (path.endsWith(".py")) return [python(), closeBrackets()];
  if (path.endsWith(".toml")) return StreamLanguage.define(toml);
  return EditorView.lineWrapping;
}

export function editorSetup(path: string, text: string, label: string): Extension {
  return [
    EditorView.cspNonce.of(find("meta[name=style-nonce]").nonce ?? ""),
    EditorView.contentAttributes.of({ "aria-label": label }),
    EditorState.allowMultipleSelections.of(true),
    lintGutter(),
    lineNumbers(),
    highlightActiveLine(),
    highlightActiveLineGutter(),
    highlightSpecialChars(),
    highlightSelectionMatches(),
    drawSelection(),
    history(),
    bracketMatching(),
    indentOnInput(),
    indentUnit.of(text.match(/:\n(\t| {2,4})\S/)?.[1] ?? "    "),
    search({ top: true }),
    syntaxHighlighting(highlighting),
    language(path),
    keymap.of([
      ...closeBracketsKeymap,
      ...defaultKeymap,
      ...searchKeymap,
      ...historyKeymap,
      indentWithTab,
    ]),
  ];
}
