// Format, on a case: its draft in canonical form, which one undo takes back. Nothing is saved.
import type { EditorView } from "@codemirror/view";
import { changesBetween } from "./differences";
import { askServer } from "./help";

export const NOT_CANONICAL = "not_canonical";

export async function formatCase(path: string, editor: EditorView): Promise<void> {
  const { doc } = editor.state;
  const text = doc.toString();
  const formatted = await askServer<{ text: string }>("format-case", { path, text });
  if (editor.state.doc !== doc) return;
  editor.dispatch({ changes: changesBetween(text, formatted.text), userEvent: "format" });
}
