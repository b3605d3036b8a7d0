// `hx-confirm` asks in our own dialog. `data-yes` names its yes, else the asking button does.
import { ask } from "./prompts";

export function confirmInDialog(): void {
  document.addEventListener("htmx:confirm", async (event) => {
    event.preventDefault();
    const { ctx, issueRequest, dropRequest } = event.detail;
    const source = ctx.sourceElement as HTMLElement;
    const yes = source.dataset.yes || source.textContent?.trim() || "Yes";
    if (await ask(source.getAttribute("hx-confirm") ?? "", yes)) issueRequest();
    else dropRequest();
  });
}
