// A click on an element with `data-copy` puts that text on the clipboard.
import { closest } from "./dom";
import { toast } from "./prompts";

export function copyOnClick(): void {
  document.addEventListener("click", async (event) => {
    const text = closest(event, "[data-copy]")?.dataset.copy;
    if (!text) return;
    await navigator.clipboard.writeText(text).then(
      () => toast(`Copied ${text}.`),
      () => toast("The browser didn't allow copying. Select the text instead.", "error"),
    );
  });
}
