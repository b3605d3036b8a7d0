import { FlowCanvas } from "./canvas/flow-canvas";
import { startAssistance } from "./editor/assistance";
import { CodeEditor } from "./editor/code-editor";
import { EditorTabs } from "./editor/editor-tabs";
import { listenForChanges } from "./feed";
import { keepInspectorDrafts } from "./inspector";
import { startNavigation } from "./navigation";
import { PaneSplitter } from "./pane-splitter";
import { startPlayground } from "./playground";
import { startRegions } from "./regions";

customElements.define("code-editor", CodeEditor);
customElements.define("editor-tabs", EditorTabs);
customElements.define("flow-canvas", FlowCanvas);
customElements.define("pane-splitter", PaneSplitter);

startNavigation();
keepInspectorDrafts();
startPlayground();
startAssistance();
startRegions();
listenForChanges();
