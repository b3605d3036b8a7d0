// Whether the server answers, and what the page says while it doesn't.
import { find, findAll } from "./dom";

/** The server `refused` an earlier token's cookie, or was `replaced` by another project's. */
type State = "connected" | "stopped" | "refused" | "replaced";

const RETRY_MS = 1500;
const PATIENCE_MS = 15_000;

let state: State = "connected";
let checking = false;
let retry: number | undefined;
const listeners: (() => void)[] = [];

export function isConnected(): boolean {
  return state === "connected";
}

export function onReconnect(listener: () => void): void {
  listeners.push(listener);
}

/** The server's whole reply, or `null` if it is lost or the request was called off. */
export async function answered(address: string, request: RequestInit): Promise<Response | null> {
  if (state === "replaced") return null;
  try {
    const response = await fetch(address, request);
    await response.clone().arrayBuffer();
    if (response.status !== 401) return response;
    lose("refused");
  } catch {
    if (!request.signal?.aborted || request.signal.reason === "timeout") lose("stopped");
  }
  return null;
}

/** `undefined` if the server is lost or refuses. */
export async function askServer<T>(address: string, headers: HeadersInit): Promise<T | undefined> {
  const response = await answered(address, { headers });
  return response?.ok ? response.json() : undefined;
}

export async function checkConnection(): Promise<void> {
  if (checking) return;
  checking = true;
  const found = await probe().catch((): State => "stopped");
  checking = false;
  if (found !== "connected") return lose(found);
  if (isConnected()) return;
  show(found);
  for (const listener of listeners) listener();
}

async function probe(): Promise<State> {
  const response = await fetch("/_ui/project", { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!response.ok) return response.status === 401 ? "refused" : "stopped";
  const { project } = document.documentElement.dataset;
  return (await response.text()) === project ? "connected" : "replaced";
}

function lose(how: State): void {
  show(how);
  clearTimeout(retry);
  retry = setTimeout(checkConnection, RETRY_MS);
}

function show(next: State): void {
  state = next;
  document.body.classList.toggle("offline", !isConnected());
  // A draft must not be saved over another project's file of the same name.
  find(".editors").inert = state === "replaced";
  find("#offline").hidden = isConnected();
  for (const advice of findAll("#offline [data-state]")) {
    advice.hidden = advice.dataset.state !== state;
  }
}
