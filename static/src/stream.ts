// The shared worker that holds the event stream for every tab of this address. A browser allows six
// connections to a host, and a worker lives as long as any of its tabs, frozen or not.
import { relayEvents } from "./relay";

addEventListener("connect", relayEvents);
