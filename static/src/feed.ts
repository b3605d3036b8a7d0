// The server's word that files or records changed.
import { find, findAll } from "./dom";
import type { CodeEditor } from "./editor/code-editor";
import { refreshRegions } from "./regions";

interface Changes {
  /** `null` when any file may have changed. */
  files: string[] | null;
  records: boolean;
}

const RETRY_MS = 1500;
const AGE_REFRESH_MS = 60_000;

let source: EventSource | undefined;
let retry: number | undefined;

export function listenForChanges(): void {
  // A browser allows six connections to a host, so only a visible tab holds one.
  document.addEventListener("visibilitychange", connect);
  connect();
  setInterval(() => document.hidden || refreshRegions(["side"]), AGE_REFRESH_MS);
}

function connect(): void {
  source?.close();
  clearTimeout(retry);
  if (document.hidden) return;
  source = new EventSource("/_ui/events");
  source.onopen = () => showConnected(true);
  source.onerror = () => {
    showConnected(false);
    source?.close();
    retry = setTimeout(connect, RETRY_MS);
  };
  source.onmessage = (message) => {
    const { files, records }: Changes = JSON.parse(message.data);
    const filesChanged = files === null || files.length > 0;
    refreshRegions([filesChanged ? "files" : "", records ? "records" : ""]);
    // Every open file, as one may be open under the name of a link to it.
    if (filesChanged) for (const editor of findAll<CodeEditor>("code-editor")) editor.checkDisk();
  };
}

function showConnected(connected: boolean): void {
  find("#offline").hidden = connected;
  document.body.classList.toggle("offline", !connected);
}
