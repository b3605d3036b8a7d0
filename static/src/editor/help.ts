// The client of /_ui/code. A browser has six connections to a host, and this takes three at most.
import type { EditorState } from "@codemirror/state";
import { toast } from "../prompts";
import { view } from "../view";
import { OFFLINE, Refusal } from "./files";

export interface Description {
  signature: string;
  doc: string;
}

export interface Definition {
  name: string;
  file: string | null;
  /** The file's path in the project, if the editor may open it. */
  path: string | null;
  line: number;
  excerpt: string;
}

interface Answer {
  completions?: { label: string; type: string }[];
  complete?: boolean;
  description?: Description;
  definition?: Definition;
}

/** A question cancels the one before it in its lane, so a stray hover never cancels a jump. */
const LANES = { completions: "asked", definition: "asked", hover: "aside", detail: "aside" };
const latest = new Map<string, AbortController>();

export async function askServer<T>(route: string, body: object, signal?: AbortSignal): Promise<T> {
  const [response, text] = await fetch(`/_ui/code/${route}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ flow: view.flow, ...body }),
    signal,
  })
    .then(async (reply) => [reply, await reply.text()] as const)
    .catch(() => {
      throw signal?.aborted ? new Refusal("stale", "") : new Refusal("offline", OFFLINE);
    });
  if (response.ok) return JSON.parse(text);
  const page = new DOMParser().parseFromString(text, "text/html");
  throw new Refusal("failed", page.body.textContent?.replace(/\s+/g, " ").trim() ?? "");
}

export function askJedi(
  kind: keyof typeof LANES,
  path: string,
  { doc }: EditorState,
  position: number,
  { name = "", asking = new AbortController() } = {},
): Promise<Answer> {
  latest.get(LANES[kind])?.abort();
  latest.set(LANES[kind], asking);
  const line = doc.lineAt(position);
  const spot = { path, text: doc.toString(), line: line.number, column: position - line.from };
  return askServer(`symbols/${kind}`, { ...spot, name }, asking.signal);
}

export function sayWhyNot(error: Error): void {
  if (!(error instanceof Refusal && error.code === "stale")) toast(error.message, "error");
}

/** For help that nobody asked for in so many words, and whose failure isn't worth a message. */
export function noAnswer(): Answer {
  return {};
}
