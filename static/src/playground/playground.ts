// What Run, a sample and Ctrl+Enter start.
import { closest, find, findAll } from "../dom";
import type { CodeEditor } from "../editor/code-editor";
import { draftedNodes } from "../inspector";
import { go } from "../navigation";
import { toast } from "../prompts";
import { onViewChange, view } from "../view";
import { startChat } from "./chat";
import { Composer } from "./composer";
import { keepFields } from "./kept-fields";

const STARTS_A_RUN =
  /\/_ui\/(chat|runs|runs\/\w+\/(resume|repeat|rerun)|experiments\/(start|\w+\/resume))(\?|$)/;

export function startPlayground(): void {
  const composer = new Composer();
  const form = find<HTMLFormElement>("#run-form");
  startChat(composer);
  keepFields();
  followTheRun();

  const run = () => {
    // Someone watching the scores wants to see them move.
    const watching = view.panel === "scores" && find("#scores").checkVisibility();
    if (composer.mode === "chat") return sendMessage();
    if (watching && composer.prepare()) return void form.dispatchEvent(new Event("start"));
    go({ panel: "playground" });
    if (composer.prepare()) form.dispatchEvent(new Event("start"));
  };

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    run();
  });
  form.addEventListener("htmx:response:error", () => go({ panel: "playground" }));
  form.addEventListener("click", (event) => {
    const sample = closest(event, "[data-sample]")?.dataset.sample;
    if (sample === undefined) return;
    composer.set(sample);
    run();
  });
  document.addEventListener("click", (event) => {
    if (closest(event, "[data-opens-chat]")) composer.choose("chat");
  });
  onViewChange((changed) => changed.includes("thread") && view.thread && composer.choose("chat"));
  document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
    if (ctx.request.method === "POST" && STARTS_A_RUN.test(ctx.request.action)) warnOfUnsaved();
  });

  find("#run-button").addEventListener("click", run);
  addEventListener(
    "keydown",
    (event) => {
      if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || event.isComposing) return;
      event.preventDefault();
      event.stopPropagation();
      // In an answer, an edited state or a dataset run's form, it is that which is meant.
      const own = closest<HTMLFormElement>(event, "form[data-runs]");
      if (event.repeat || document.querySelector("dialog:modal")) return;
      if (own) own.requestSubmit();
      else run();
    },
    { capture: true },
  );
}

/** Another run, or a new question, starts at the top. A visit that is chosen comes into view. */
function followTheRun(): void {
  const region = find("#run");
  let shown: { run?: string; question?: string; visit?: string } = {};
  document.addEventListener("htmx:after:swap", ({ detail: { ctx } }) => {
    if (ctx.target !== region) return;
    const [run, question, visit] = [".run", ".questions", ".stop.chosen"].map(
      (selector) => region.querySelector(selector)?.id,
    );
    if (run !== shown.run || (question && question !== shown.question)) region.scrollTop = 0;
    if (visit && visit !== shown.visit) {
      find(".stop.chosen .visit", region).scrollIntoView({ block: "nearest" });
    }
    shown = { run, question, visit };
  });
}

function sendMessage(): void {
  const message = find<HTMLTextAreaElement>("#message");
  go({ panel: "playground" });
  if (message.value.trim()) message.form?.requestSubmit();
  else message.focus();
}

function warnOfUnsaved(): void {
  // The canvas keeps a node's dot for a moment after its save, and a draft may outlast its node.
  const drafted = draftedNodes().map((path) => path.filter(Boolean).join("/"));
  const dotted = findAll(".card:has(> .unsaved)").map((card) => card.dataset.node);
  const unsaved = [
    ...findAll<CodeEditor>("code-editor").flatMap(({ dirty, path }) => (dirty ? [path] : [])),
    ...drafted.filter((path) => dotted.includes(path)),
  ];
  if (unsaved.length) toast(`This run leaves out unsaved changes to ${unsaved.join(", ")}.`);
}
