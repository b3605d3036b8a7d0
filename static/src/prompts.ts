import { find } from "./dom";

const SHOWN_MS = { info: 3000, warning: 8000, error: 8000 };

export function toast(text: string, kind: keyof typeof SHOWN_MS = "info"): void {
  const message = document.createElement("p");
  message.className = kind;
  message.textContent = text;
  find("#toasts").replaceChildren(message);
  setTimeout(() => message.remove(), SHOWN_MS[kind]);
}

export function ask(question: string, yes: string): Promise<boolean> {
  const dialog = find<HTMLDialogElement>("#question");
  find("p", dialog).textContent = question;
  find("[value=yes]", dialog).textContent = yes;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}
