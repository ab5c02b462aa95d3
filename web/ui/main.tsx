// Starts the page.
import "./styles/index.css";
import { render } from "preact";
import { open } from "../api";
import { workOffline } from "../offline/register";
import { App } from "./shell/App";
import { watchLibrary } from "./state";

render(<App />, document.getElementById("app") as HTMLElement);
watchLibrary();
void workOffline(() => open([]));
