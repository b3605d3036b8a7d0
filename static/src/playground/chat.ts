// The chat's keys, its choice of thread, and keeping its newest words in view.
import { closest, find } from "../dom";
import { go } from "../navigation";
import { view } from "../view";
import type { Composer } from "./composer";

const NEAR_THE_END = 40;

export function startChat(composer: Composer): void {
  const form = find<HTMLFormElement>("#chat-form");
  const message = find<HTMLTextAreaElement>("textarea", form);
  const sent = find<HTMLInputElement>("[name=message]", form);
  const log = find("#chat");
  const write = (text: string) => {
    message.value = text;
    message.dispatchEvent(new Event("input", { bubbles: true }));
  };
  let followsTheEnd = true;
  let shownThread: string | null = null;
  let wasRunning = false;

  message.addEventListener("keydown", (event) => {
    // Safari ends a composition before the Enter that ends it, which then has this code.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    form.requestSubmit();
  });
  // The box is emptied at once. When the reply comes, a composition may be under way in it.
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (sent.value || !message.value.trim()) return;
    const fields = log.querySelector(".turns") ? "" : composer.otherFields();
    if (fields === undefined) return;
    find<HTMLInputElement>("[name=fields]", form).value = fields;
    sent.value = message.value;
    write("");
    form.dispatchEvent(new Event("start"));
  });
  form.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
    if (ctx.response?.status === 200) followsTheEnd = true;
    else write([sent.value, message.value].filter(Boolean).join("\n"));
    sent.value = "";
  });

  find("#threads").addEventListener("change", (event) => {
    const option = closest<HTMLSelectElement>(event, "select")?.selectedOptions[0];
    go({ thread: option?.value || null, run: option?.dataset.run ?? null });
  });
  find("#threads").addEventListener("click", (event) => {
    if (closest(event, "#new-thread")) message.focus();
  });

  document.addEventListener("htmx:before:swap", ({ detail: { ctx } }) => {
    if (ctx.target !== log) return;
    const below = log.scrollHeight - log.scrollTop - log.clientHeight;
    followsTheEnd ||= below < NEAR_THE_END || view.thread !== shownThread;
  });
  document.addEventListener("htmx:after:swap", ({ detail: { ctx } }) => {
    const threads = ctx.target?.id === "threads" && ctx.target.querySelector("select");
    if (threads) threads.value = view.thread ?? "";
    if (threads && threads.selectedIndex < 0) threads.selectedIndex = 0;
    if (ctx.target !== log) return;
    message.placeholder = log.querySelector("[data-asks]") ? "Your answer" : "Message";
    const isRunning = log.querySelector(".running") !== null;
    if (isRunning !== wasRunning || view.thread !== shownThread) find("#chat-problem").innerText = "";
    wasRunning = isRunning;
    if (followsTheEnd) log.scrollTop = log.scrollHeight;
    [followsTheEnd, shownThread] = [false, view.thread];
  });
}
