import { FlowCanvas } from "./canvas/flow-canvas";
import { startAssistance } from "./editor/assistance";
import { confirmInDialog } from "./confirming";
import { CodeEditor } from "./editor/code-editor";
import { EditorTabs } from "./editor/editor-tabs";
import { listenForChanges } from "./feed";
import { keepInspectorDrafts } from "./inspector";
import { startNavigation } from "./navigation";
import { showOptionsInFields } from "./page-options";
import { PaneSplitter } from "./pane-splitter";
import { startPlayground } from "./playground";
import { startRegions } from "./regions";
import { startRunList } from "./run-list";

customElements.define("code-editor", CodeEditor);
customElements.define("editor-tabs", EditorTabs);
customElements.define("flow-canvas", FlowCanvas);
customElements.define("pane-splitter", PaneSplitter);

startNavigation();
keepInspectorDrafts();
startPlayground();
startAssistance();
confirmInDialog();
showOptionsInFields();
startRunList();
startRegions();
listenForChanges();
