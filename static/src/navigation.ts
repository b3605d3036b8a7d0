// A click on anything with `data-go` takes the page there, and the browser's Back takes it back.
import { EditorView } from "@codemirror/view";
import { addressOf, isProposal, viewAt } from "./address";
import { askServer } from "./connection";
import { closest, find, isShown, isTyping } from "./dom";
import type { EditorTabs } from "./editor/editor-tabs";
import { focusPane, maximisePanel, showArea } from "./frame";
import { toast } from "./prompts";
import { viewHeader } from "./regions";
import { setView, type View, view } from "./view";

export interface Destination extends Partial<View> {
  /** A subgraph to open or close. */
  toggle?: string;
  closeVersion?: number;
  /** Whether `line` counts the lines of a draft. The server otherwise knows only the saved file. */
  inDraft?: boolean;
}

const NO_TAB = { file: null, line: null, version: null, of: null, page: null };
const CURSOR_REST_MS = 400;

const tabs = () => find<EditorTabs>("editor-tabs");
/** Counts the moves, so that a late reply to one can tell that another has followed. */
let moves = 0;

export function go(destination: Destination): void {
  noteCursor();
  const changes = changesFor(destination);
  const focused = document.activeElement;
  moves++;
  setView(changes);
  makeRoomFor(destination);
  if (destination.closeVersion) tabs().closeVersion(destination.closeVersion);
  if (focused && !isShown(focused)) focusPane();
  const counted = destination.inDraft ? "shown" : "saved";
  if (destination.file) void tabs().shownEditor?.reveal(destination.line ?? undefined, counted);
  else if (view.split && !("file" in changes) && namesNode(destination)) void showCodeBeside();
}

/** With only the canvas open, there is nothing to put beside it yet, so something is opened. */
export function toggleSplit(): void {
  go({ split: !view.split });
  maximisePanel(false);
  if (!view.split || view.file || view.version || view.page) return;
  const last = namesNode(view) ? undefined : tabs().destinations.at(-1);
  if (last) setView(changesFor(last), "amendment");
  else void showCodeBeside();
}

export function startNavigation(): void {
  addEventListener("click", ignoreSecondClick, { capture: true });
  document.addEventListener("click", follow);
  document.addEventListener("auxclick", (event) => {
    // The middle button closes a tab, and drags the canvas.
    if (event.button === 1 && !closest(event, "editor-tabs, flow-canvas")) follow(event);
  });
  document.addEventListener("keydown", (event) => {
    // Edges are SVG, which gets no click from the keyboard.
    if (event.target instanceof SVGElement && ["Enter", " "].includes(event.key)) follow(event);
  });
  document.addEventListener("input", applyPageOptions);
  document.addEventListener("submit", applyPageOptions);
  let resting: number | undefined;
  document.addEventListener("selectionchange", () => {
    clearTimeout(resting);
    resting = setTimeout(noteCursor, CURSOR_REST_MS);
  });
  find("#split-button").addEventListener("click", toggleSplit);
  addEventListener("popstate", followAddress);
  if (view.file) void tabs().shownEditor?.reveal(view.line ?? undefined);
  void dropWhatIsGone();
}

function changesFor({ toggle, closeVersion: _, inDraft: __, ...changes }: Destination): Partial<View> {
  if (changes.flow && changes.flow !== view.flow) {
    changes = { focus: null, opened: [], run: null, thread: null, ...changes };
  }
  if ("run" in changes || "focus" in changes) changes = { visit: null, ...changes };
  if (changes.file && changes.file === view.file) changes.line ??= view.line;
  const opened = new Set(changes.opened ?? view.opened);
  if (toggle !== undefined && !opened.delete(toggle)) opened.add(toggle);
  const subgraphs = changes.focus?.scope ? changes.focus.scope.split("/") : [];
  subgraphs.forEach((_, depth) => opened.add(subgraphs.slice(0, depth + 1).join("/")));
  // A visit shows in the inspector, which can stay beside a file.
  // So does a mode that is proposed from a page.
  const isOnCanvas = changes.focus && !(changes.focus.kind === "mode" && view.page);
  const needsCanvas = !view.split && (isOnCanvas || (changes.visit && !view.file));
  const changesTab = changes.version || changes.page || "file" in changes || needsCanvas;
  return { ...(changesTab ? NO_TAB : {}), ...changes, opened: [...opened] };
}

function namesNode({ focus, visit }: Destination): boolean {
  return focus?.kind === "node" || Boolean(visit);
}

/** Going somewhere shows it. Beside code, though, a mere selection leaves the inspector hidden. */
function makeRoomFor(to: Destination): void {
  if (to.panel) showArea("panel");
  if (to.side) showArea("sidebar");
  if (to.visit || isProposal(to.focus) || (to.focus && !view.split)) showArea("inspector");
  if ("file" in to || to.version || to.page || to.focus) maximisePanel(false);
}

/** Opens the selected node's function, else the flow's source, unless a page or version is open. */
async function showCodeBeside(): Promise<void> {
  if (view.page || view.version) return;
  const move = moves;
  const place = await askServer<Destination | null>("/_ui/definition", viewHeader());
  if (!place || move !== moves) return;
  setView(changesFor(place), "amendment");
  await revealLine(view.line, "saved");
}

/** Puts the cursor on a line, and leaves the focus where it is. */
async function revealLine(line = view.line, counted?: "saved"): Promise<void> {
  const editor = tabs().shownEditor;
  if (!editor) return;
  editor.inert = !editor.contains(document.activeElement);
  await editor.reveal(line ?? undefined, counted);
  editor.inert = false;
}

/** The address follows the cursor, so that Back returns to it. */
function noteCursor(): void {
  const editor = tabs().shownEditor;
  const state = editor?.contains(document.activeElement) && EditorView.findFromDOM(editor)?.state;
  if (!state) return;
  const line = state.doc.lineAt(state.selection.main.head).number;
  if (line !== (view.line ?? 1)) setView({ line }, "shown");
}

function followAddress(): void {
  const wanted = viewAt(location.search);
  if (!wanted) return;
  const focused = document.activeElement;
  const { file, line } = view;
  moves++;
  setView(wanted, "amendment");
  showOptionInFocusedField();
  if (focused && !isShown(focused)) focusPane();
  if (view.file !== file) void revealLine();
  else if (view.line !== line) void revealLine(view.line ?? 1);
}

/** An address may outlive its flow, node or run. The server then shows the nearest thing. */
async function dropWhatIsGone(): Promise<void> {
  if (!view.flow && !view.run && !view.focus) return;
  const move = moves;
  type Gone = { message: string; changes: Partial<View> } | null;
  const gone = await askServer<Gone>("/_ui/gone", viewHeader());
  if (!gone || move !== moves) return;
  toast(gone.message, "warning");
  setView(gone.changes, "amendment");
}

function follow(event: Event): void {
  const stated = closest(event, "[data-go]")?.dataset.go;
  if (!stated) return;
  event.preventDefault();
  const destination: Destination = JSON.parse(stated);
  if (event instanceof MouseEvent && (event.button === 1 || event.ctrlKey || event.metaKey)) {
    open(addressOf({ ...view, ...changesFor(destination) }), "_blank", "noopener");
  } else if (closest(event, "[data-side][aria-current=true]") && !find(".sidebar").hidden) {
    showArea("sidebar", false);
  } else {
    go(destination);
  }
}

/** The fields of a form with `data-page-options` are the open page's options. */
function applyPageOptions(event: Event): void {
  const form = closest<HTMLFormElement>(event, "form[data-page-options]");
  if (!form || !view.page) return;
  if (event.type === "submit") event.preventDefault();
  const fields = [...new FormData(form)].filter(([, value]) => value !== "");
  go({ page: { ...view.page, options: Object.fromEntries(fields) as Record<string, string> } });
}

/** A morph leaves the focused field as it is, even when Back has changed the option. */
function showOptionInFocusedField(): void {
  const field = document.activeElement as HTMLInputElement;
  if (isTyping() && field.closest("form[data-page-options]")) {
    field.value = view.page?.options?.[field.name] ?? "";
  }
}

/** The first click of two may start a run, or put another action under the pointer. */
function ignoreSecondClick(event: MouseEvent): void {
  if (event.detail < 2 || !closest(event, "form button, [data-action], #run-button")) return;
  event.preventDefault();
  event.stopPropagation();
}
