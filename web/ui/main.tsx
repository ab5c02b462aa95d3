// Starts the page.
import "./styles/index.css";
import { render } from "preact";
import { open } from "../api";
import { workOffline } from "../offline/register";
import { App } from "./shell/App";
import { showLinkDialog } from "./shell/show-link-dialog";
import { offeredLinks, openServedFiles, watchLibrary } from "./state";

render(<App />, document.getElementById("app") as HTMLElement);
watchLibrary();
void openServedFiles();
if (offeredLinks().length > 0) void showLinkDialog(offeredLinks());
void workOffline(() => open([]));
