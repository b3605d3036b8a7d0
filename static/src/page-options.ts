// A morph sets attributes, which a field that has been used no longer follows.
import { findAll } from "./dom";
import { askedView } from "./regions";
import { view } from "./view";

/** After Back, or a link with other options, a page's fields must say what it now shows. */
export function showOptionsInFields(): void {
  document.addEventListener("htmx:after:swap", ({ detail: { ctx } }) => {
    if (ctx.target?.id !== "page") return;
    const asked = askedView(ctx.request.headers);
    // A field has changed since, and the reply to that is on its way.
    if (JSON.stringify(asked.page) !== JSON.stringify(view.page)) return;
    for (const option of findAll<HTMLOptionElement>("form[data-page-options] option")) {
      if (option.selected !== option.defaultSelected) option.selected = option.defaultSelected;
    }
    for (const field of findAll<HTMLInputElement>("form[data-page-options] input")) {
      field.checked = field.defaultChecked;
      if (field !== document.activeElement) field.value = field.defaultValue;
    }
  });
}
