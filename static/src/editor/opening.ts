import type { EditorView } from "@codemirror/view";
import { findAll } from "../dom";
import { type Destination, go } from "../navigation";
import type { CodeEditor } from "./code-editor";

/** Shows a file, and gives its editor once that has the text. */
export async function openEditor(
  path: string,
  at: Pick<Destination, "line" | "inDraft"> = {},
): Promise<EditorView | undefined> {
  go({ file: path, ...at });
  const file = findAll<CodeEditor>("code-editor").find((each) => each.path === path);
  await file?.reveal();
  return file?.shown;
}
