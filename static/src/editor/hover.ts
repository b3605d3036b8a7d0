// A name's signature and docstring, as plain text.
import type { Extension } from "@codemirror/state";
import {
  activateHover,
  closeHoverTooltips,
  EditorView,
  hasHoverTooltips,
  hoverTooltip,
  keymap,
  type Tooltip,
} from "@codemirror/view";
import { find, fromTemplate } from "../dom";
import { toast } from "../prompts";
import { askJedi, type Description, sayWhyNot } from "./help";
import { isProse } from "./setup";

export function described({ signature, doc }: Description): HTMLElement {
  const box = find(".description", fromTemplate("description-template"));
  find("code", box).textContent = signature;
  find("p", box).textContent = doc;
  return box;
}

/** CodeMirror drops a pending tooltip at any update, so a key fetches its own first. */
let fetched: Tooltip | undefined;

export function hover(path: string): Extension {
  return [
    hoverTooltip((editor, at) => fetched ?? tooltipAt(path, editor, at).catch(() => null), {
      hideOnChange: true,
    }),
    keymap.of([
      { key: "Mod-i", run: (editor) => showHover(path, editor) },
      { key: "Escape", run: closeHover },
    ]),
  ];
}

export function showHover(path: string, editor: EditorView): boolean {
  const { head } = editor.state.selection.main;
  tooltipAt(path, editor, head).then((tooltip) => {
    if (editor.state.selection.main.head !== head) return;
    if (!tooltip) return toast("Nothing is known about what is at the cursor.");
    fetched = tooltip;
    activateHover(editor, tooltip.pos, 1, { until: (next) => next.docChanged || !!next.selection });
    fetched = undefined;
    editor.dispatch({ effects: EditorView.announce.of(tooltip.create(editor).dom.innerText) });
  }, sayWhyNot);
  return true;
}

async function tooltipAt(path: string, editor: EditorView, at: number): Promise<Tooltip | null> {
  const { state } = editor;
  const word = state.wordAt(at);
  if (!word || editor.compositionStarted || isProse(state, word.to)) return null;
  const { description } = await askJedi("hover", path, state, word.to);
  if (!description || editor.state.doc !== state.doc) return null;
  return { pos: word.from, end: word.to, create: () => ({ dom: described(description) }) };
}

function closeHover(editor: EditorView): boolean {
  if (!hasHoverTooltips(editor.state)) return false;
  editor.dispatch({ effects: closeHoverTooltips });
  return true;
}
