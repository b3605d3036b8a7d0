import type { EditorView } from "@codemirror/view";
import { findAll } from "../dom";
import { go } from "../navigation";
import type { CodeEditor } from "./code-editor";

/** Shows a file, and gives its editor once that has the text. */
export async function openEditor(path: string, savedLine?: number): Promise<EditorView | undefined> {
  go({ file: path, line: savedLine });
  const file = findAll<CodeEditor>("code-editor").find((each) => each.path === path);
  await file?.reveal();
  return file?.shown;
}
