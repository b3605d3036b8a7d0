import { closest, find } from "./dom";

const CREATED = 201;

/** A dialog that the server sent. It opens on arrival, and goes once its form has made something. */
export class FormDialog extends HTMLElement {
  connectedCallback(): void {
    const dialog = find<HTMLDialogElement>("dialog", this);
    dialog.addEventListener("close", () => this.remove());
    this.addEventListener("click", (event) => closest(event, "[data-closes]") && dialog.close());
    this.addEventListener("input", (event) => {
      // It was about what the fields held before.
      if (!closest(event, "[data-refusal]")) this.querySelector("[data-refusal]")?.replaceChildren();
    });
    this.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
      if (ctx.response?.status === CREATED) dialog.close();
    });
    if (document.querySelector("dialog:modal")) this.remove();
    else dialog.showModal();
  }
}
