// Every key, in one table. It drives the handling, some commands, and the list that ? shows.
import { find, fromTemplate, isTyping } from "./dom";
import type { EditorTabs } from "./editor/editor-tabs";
import { focusNextArea, toggleArea } from "./frame";
import { pressInInbox, stepInInbox } from "./inbox";
import { stepInAnyList, stepInList, stepInTabs } from "./lists";
import { toggleSplit } from "./navigation";
import type { CommandPalette } from "./palette/command-palette";
import { IME_KEY_CODE } from "./typing";

interface Binding {
  /** Ctrl stands for Cmd on a Mac. */
  keys: string[];
  does: string;
  /** Without it, the part that the key belongs to handles it. `false` leaves it to the browser. */
  run?: (key: string, event?: KeyboardEvent) => unknown;
  /** Whether the palette offers it. */
  command?: true;
}

const IS_MAC = /Mac|iPhone|iPad/.test(navigator.platform);
const MARKS: Record<string, [plain: string, shifted: string]> = {
  Slash: ["/", "?"],
  Backslash: ["\\", "|"],
};

const palette = () => find<CommandPalette>("command-palette");
const toEnd = (key: string) => (key === "Home" ? -Infinity : Infinity);

export const KEYS: Record<string, Binding[]> = {
  Anywhere: [
    {
      keys: ["Ctrl+K"],
      does: "Go to a node, evaluator, file or run",
      run: () => palette().toggle(),
    },
    { keys: ["Ctrl+Shift+P", "F1"], does: "Find a command", run: () => palette().toggle(">") },
    {
      keys: ["Ctrl+S"],
      does: "Save",
      run: () => find<EditorTabs>("editor-tabs").save(),
      command: true,
    },
    { keys: ["Ctrl+Enter"], does: "Run the flow" },
    { keys: ["Ctrl+J"], does: "Toggle the panel", run: () => toggleArea("panel"), command: true },
    {
      keys: ["Ctrl+B"],
      does: "Toggle the side bar",
      run: () => toggleArea("sidebar"),
      command: true,
    },
    {
      keys: ["Ctrl+Alt+B"],
      does: "Toggle the inspector",
      run: () => find("[data-area=inspector]").click(),
      command: true,
    },
    { keys: ["Ctrl+\\"], does: "Toggle side by side", run: toggleSplit, command: true },
    {
      keys: ["F6", "Shift+F6"],
      does: "Move to the next or previous area",
      run: (key) => focusNextArea(key === "F6" ? 1 : -1),
    },
    { keys: ["?"], does: "List the keys", run: showKeys, command: true },
  ],
  "Lists and tabs": [
    {
      keys: ["j", "k"],
      does: "Move down or up a list",
      run: (key) => stepInInbox(key === "j" ? 1 : -1) || stepInAnyList(key === "j" ? 1 : -1),
    },
    {
      keys: ["Down", "Up"],
      does: "The same, from inside a list",
      run: (key) => stepInList(key === "Down" ? 1 : -1),
    },
    {
      keys: ["Left", "Right"],
      does: "Move between tabs",
      run: (key) => stepInTabs(key === "Right" ? 1 : -1),
    },
    {
      keys: ["Home", "End"],
      does: "Move to the first or last",
      run: (key) => stepInTabs(toEnd(key)) || stepInList(toEnd(key)),
    },
    { keys: ["Enter"], does: "Open it" },
    { keys: ["Delete"], does: "Close the tab" },
  ],
  "The run list": [
    { keys: ["x", "Space"], does: "Select a run" },
    { keys: ["c"], does: "Compare the two selected" },
    { keys: ["Delete"], does: "Delete the selected" },
    { keys: ["/"], does: "Search" },
  ],
  "The inbox": [
    { keys: ["j", "k"], does: "Show the next or previous review" },
    { keys: ["a", "r"], does: "Approve or reject, and move on", run: pressInInbox },
    { keys: ["e", "c"], does: "Edit the answer, write a comment", run: pressInInbox },
    { keys: ["Ctrl+Enter"], does: "Approve the edit" },
    { keys: ["Esc"], does: "Leave the field, and keep its text" },
  ],
  "The Labels page": [
    { keys: ["r", "w"], does: "Label it right or wrong, and move on" },
    { keys: ["c"], does: "Write a comment" },
    { keys: ["s", "b"], does: "Skip it, or go back" },
  ],
  "A file": [
    { keys: ["Ctrl+Space"], does: "Complete" },
    { keys: ["F12"], does: "Go to the definition" },
    { keys: ["Ctrl+I"], does: "Describe the name at the cursor" },
    { keys: ["F8", "Shift+F8"], does: "Go to the next or previous problem" },
    { keys: ["Ctrl+Shift+M"], does: "List the findings" },
    { keys: ["Ctrl+."], does: "Move to the links above a definition" },
    { keys: ["Ctrl+F"], does: "Find and replace" },
    { keys: ["Esc, then Tab"], does: "Leave the editor" },
  ],
  "The canvas": [
    { keys: ["Arrows"], does: "Move between nodes" },
    { keys: ["Home", "End"], does: "Move to the start or the end" },
    { keys: ["Shift+Arrows"], does: "Pan" },
    { keys: ["Enter", "Esc"], does: "Select, and clear the selection" },
    { keys: ["e", "Shift+e"], does: "Step through the node's edges" },
    { keys: ["i"], does: "Move to the inspector" },
    { keys: ["o"], does: "Open the node's function" },
    { keys: ["s"], does: "Open or close a subgraph" },
    { keys: ["n", "c"], does: "Add a node, connect this one" },
    { keys: ["/", "Ctrl+F"], does: "Find a node or an evaluator" },
    { keys: ["+", "-", "0"], does: "Zoom in, zoom out, fit" },
    { keys: ["Delete"], does: "Propose deleting the node or edge" },
    { keys: ["Ctrl+Z", "Ctrl+Shift+Z"], does: "Propose undo or redo" },
  ],
};

export function startKeys(): void {
  addEventListener("keydown", press);
  find("#keys-button").addEventListener("click", showKeys);
  find("#keys").addEventListener("click", ({ target }) => {
    if (target instanceof HTMLDialogElement) target.close();
  });
  find("#palette-button kbd").replaceWith(keyCap("Ctrl+K"));
}

export function keyCap(keys: string): HTMLElement {
  const isCmd = IS_MAC && keys !== "Ctrl+Space";
  const textContent = isCmd ? keys.replace("Ctrl", "Cmd").replace("Alt", "Option") : keys;
  return Object.assign(document.createElement("kbd"), { textContent });
}

function press(event: KeyboardEvent): void {
  // Autofill sends a keydown that has no key.
  if (event.defaultPrevented || event.isComposing || !event.key) return;
  const key = nameOf(event);
  const bindings = Object.values(KEYS).flat();
  const binding = bindings.find(({ keys, run }) => run && keys.includes(key));
  const isChord = /Ctrl|F\d/.test(key);
  if (!binding || (!isChord && isTyping())) return;
  const dialog = document.querySelector("dialog:modal");
  const isBlocked = dialog && !(key === "Ctrl+K" && palette().contains(dialog));
  // Even when a chord does nothing here, the browser's own meaning of it is unwanted.
  if (isChord) event.preventDefault();
  if (isBlocked || (isChord && event.repeat)) return;
  if (binding.run?.(key, event) !== false) event.preventDefault();
}

/** As the table spells it. Under a layout such as Korean, a key goes by its place. */
function nameOf(event: KeyboardEvent): string {
  const { code, shiftKey } = event;
  const isCommand = event.metaKey || (event.ctrlKey && !IS_MAC);
  const isForeign = event.keyCode === IME_KEY_CODE || !/^[ -~]+$/.test(event.key);
  const placed = MARKS[code]?.[Number(shiftKey)] ?? code.replace("Key", "");
  const key = isForeign ? placed : event.key.replace("Arrow", "");
  const isLetter = /^[a-z]$/i.test(key);
  const modifiers = [
    isCommand && "Ctrl",
    event.ctrlKey && !isCommand && "Control",
    event.altKey && "Alt",
    // Shift is part of typing a mark such as ?.
    shiftKey && (isLetter || key.length > 1) && "Shift",
  ];
  const name = !isLetter ? key : isCommand ? key.toUpperCase() : key.toLowerCase();
  return [...modifiers.filter(Boolean), name].join("+");
}

function showKeys(): void {
  const sections = Object.entries(KEYS).map(([where, bindings]) => {
    const section = fromTemplate("keys-template");
    find("h3", section).textContent = where;
    for (const { keys, does } of bindings) {
      const [term, caps] = [document.createElement("dt"), document.createElement("dd")];
      term.textContent = does;
      caps.append(...keys.map(keyCap));
      find("dl", section).append(term, caps);
    }
    return section;
  });
  find("#keys .sections").replaceChildren(...sections);
  find<HTMLDialogElement>("#keys").showModal();
}
