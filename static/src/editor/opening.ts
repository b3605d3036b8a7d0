// Opening a file at a line. The server counts the saved file's lines, which a draft may have moved.
import type { EditorView } from "@codemirror/view";
import { closest, findAll } from "../dom";
import { type Destination, go } from "../navigation";
import { view } from "../view";
import type { CodeEditor } from "./code-editor";

/** Shows a file, and gives its editor once that has the text. */
export function openEditor(path: string, savedLine?: number): Promise<EditorView | undefined> {
  go({ file: path, line: savedLine });
  return revealSaved(path, savedLine);
}

/** On the window, so that it comes after the page has followed the link. */
export function followLinksIntoDrafts(): void {
  addEventListener("click", (event) => {
    // A trial ran the draft, so its lines are the draft's already.
    if (event.ctrlKey || event.metaKey || closest(event, "[data-panel=trial], editor-tabs")) return;
    const { file, line }: Destination = JSON.parse(closest(event, "[data-go]")?.dataset.go ?? "{}");
    if (file && line && file === view.file) void revealSaved(file, line);
  });
}

async function revealSaved(path: string, line?: number): Promise<EditorView | undefined> {
  const file = findAll<CodeEditor>("code-editor").find((each) => each.path === path);
  await file?.reveal(line, "saved");
  return file?.shown;
}
