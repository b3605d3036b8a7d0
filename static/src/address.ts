// A view as an address, and the browser's history of them.
import type { Focus, View } from "./view";

/** The values that the page and the server's `View` know. */
const SIDES = ["explorer", "evaluation", "runs", "experiments", "history"];
const PROPOSALS = ["add", "delete", "connect", "disconnect", "undo", "redo", "mode"];
const PANELS = ["playground", "scores", "trial", "problems", "output"];
const SCORES = ["rates", "latest"];
const SOURCES = ["playground", "production"];
const OPTION = "page.";
/** The view travels in a header, and the server takes 64 KiB of those. */
const MAX_QUERY_CHARACTERS = 12_000;

export function isProposal(focus: Focus | null | undefined): boolean {
  return PROPOSALS.includes(focus?.kind ?? "");
}

export function addressOf(view: View): string {
  const { page, focus } = view;
  const fields: [string, unknown][] = [
    ["flow", view.flow],
    ["file", view.file],
    ["line", view.file && view.line],
    ["version", view.version],
    ["of", view.version && view.of],
    ["page", page?.kind],
    ["subject", page?.subject],
    ...Object.entries(page?.options ?? {}).map(([name, value]) => field(OPTION + name, value)),
    ["propose", isProposal(focus) && focus?.kind],
    [focus?.kind === "edge" ? "edge" : "node", focus?.node],
    ["to", focus?.target],
    ["in", focus?.scope],
    ["via", focus?.edge_kind],
    ["label", focus?.label],
    ...view.opened.map((path) => field("open", path)),
    ["scores", view.scores !== SCORES[0] && view.scores],
    ["run", view.run],
    ["visit", view.visit?.join(":")],
    ["thread", view.thread],
    ["side", view.side !== SIDES[0] && view.side],
    ["panel", view.panel !== PANELS[0] && view.panel],
    ["source", view.source !== SOURCES[0] && view.source],
    ["split", Number(view.split)],
  ];
  const stated = fields.filter(([, value]) => value).map(([name, value]) => [name, String(value)]);
  const query = String(new URLSearchParams(stated)).replace(/%2F|%3A/g, decodeURIComponent);
  // The bare address stands for the last view, so the plainest view must say something.
  return `/?${query || `side=${SIDES[0]}`}`;
}

/** What makes no sense is left out. An address that says nothing gives `null`. */
export function viewAt(search: string): View | null {
  const query = new URLSearchParams(search.length > MAX_QUERY_CHARACTERS ? "" : search);
  query.delete("token");
  if (!query.size) return null;
  const text = (name: string) => query.get(name) || null;
  const oneOf = (name: string, known: string[]) => known.find((each) => each === text(name));
  const version = count(text("version"));
  const file = version ? null : text("file");
  const kind = version || file ? null : text("page");
  const options = [...query]
    .filter(([name]) => name.startsWith(OPTION))
    .map(([name, value]) => [name.slice(OPTION.length), value]);
  const [, visited, visit] = text("visit")?.match(/^(.+):(\d{1,9})$/s) ?? [];
  return {
    flow: text("flow"),
    side: oneOf("side", SIDES) ?? "explorer",
    panel: oneOf("panel", PANELS) ?? "playground",
    file,
    line: file ? count(text("line")) : null,
    version,
    of: version ? text("of") : null,
    page: kind
      ? { kind, subject: text("subject") ?? "", options: Object.fromEntries(options) }
      : null,
    focus: focusIn(query, oneOf("propose", PROPOSALS)),
    opened: query.getAll("open"),
    scores: oneOf("scores", SCORES) ?? "rates",
    source: oneOf("source", SOURCES) ?? "playground",
    run: text("run"),
    visit: visited ? [visited, Number(visit)] : null,
    thread: text("thread"),
    split: text("split") === "1",
  };
}

/** `amend` changes the entry that the browser is at, and so leaves Back where it was. */
export function record(view: View, amend: boolean): void {
  const address = new URL(addressOf(view), location.href);
  if (address.href === location.href) return;
  if (amend) history.replaceState(null, "", address);
  else history.pushState(null, "", address);
}

function focusIn(query: URLSearchParams, proposal?: string): Focus | null {
  const kind = proposal ?? ["edge", "node"].find((name) => query.get(name));
  if (!kind) return null;
  return {
    kind,
    scope: query.get("in") ?? "",
    node: query.get(kind === "edge" ? "edge" : "node") ?? "",
    target: query.get("to") ?? undefined,
    edge_kind: query.get("via") ?? undefined,
    label: query.get("label") ?? undefined,
  };
}

function field(name: string, value: string): [string, string] {
  return [name, value];
}

function count(text: string | null): number | null {
  return /^[1-9]\d{0,8}$/.test(text ?? "") ? Number(text) : null;
}
