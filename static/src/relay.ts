// Passes the server's events on to the browser's tabs. `null` says that the stream broke.

export const CHANNEL = "studio:events";
const RETRY_MS = 1500;

let channel: BroadcastChannel | undefined;
let source: EventSource | undefined;
let retry: number | undefined;

/** Opens the stream, unless it is open. */
export function relayEvents(): void {
  if (source) return;
  clearTimeout(retry);
  channel ??= new BroadcastChannel(CHANNEL);
  source = new EventSource("/_ui/events");
  source.onmessage = ({ data }) => channel?.postMessage(JSON.parse(data));
  source.onerror = () => {
    source?.close();
    source = undefined;
    channel?.postMessage(null);
    retry = setTimeout(relayEvents, RETRY_MS);
  };
}
