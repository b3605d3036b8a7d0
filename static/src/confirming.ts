// `hx-confirm` asks in our own dialog. Its yes reads as `data-yes`, else as the button that asked.
import { ask } from "./prompts";

export function confirmInDialog(): void {
  document.addEventListener("htmx:confirm", async (event) => {
    event.preventDefault();
    const { ctx, issueRequest, dropRequest } = event.detail;
    const source = ctx.sourceElement as HTMLElement;
    const yes = source.dataset.yes || source.textContent?.trim() || source.ariaLabel || "Yes";
    if (await ask(source.getAttribute("hx-confirm") ?? "", yes)) issueRequest();
    else dropRequest();
  });
}
