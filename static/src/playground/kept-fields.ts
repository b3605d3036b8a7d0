// What is typed in a `data-kept` field outlasts looking at something else, and a reload.
import { closest, findAll } from "../dom";
import { keep, recall } from "../storage";

export function keepFields(): void {
  document.addEventListener("input", (event) => {
    const field = closest<HTMLTextAreaElement>(event, "[data-kept]");
    if (field) remember(field, field.value);
  });
  document.addEventListener("reset", ({ target }) => {
    for (const field of findAll<HTMLTextAreaElement>("[data-kept]", target as HTMLFormElement)) {
      remember(field, field.defaultValue);
    }
  });
  document.addEventListener("htmx:after:swap", restore);
  restore();
}

function remember(field: HTMLTextAreaElement, value: string): void {
  const isEdited = field.toggleAttribute("data-edited", value !== field.defaultValue);
  keep(`field:${field.id}`, isEdited ? value : undefined, sessionStorage);
}

function restore(): void {
  for (const field of findAll<HTMLTextAreaElement>("[data-kept]")) {
    const kept = recall<string>(`field:${field.id}`, sessionStorage);
    if (kept !== undefined && field.value === field.defaultValue) field.value = kept;
    field.toggleAttribute("data-edited", field.value !== field.defaultValue);
  }
}
