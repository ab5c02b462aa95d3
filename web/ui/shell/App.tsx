// The page: one workspace, no wizard.
import "./shell.css";
import { Dialogs, Toasts } from "../kit";
import { Sidebar } from "../sidebar/Sidebar";
import { DropTarget } from "./DropTarget";
import { Header } from "./Header";
import { Tabs } from "./Tabs";

export function App() {
  return (
    <div class="app">
      <Header />
      <Sidebar />
      <Tabs />
      <Dialogs />
      <Toasts />
      <DropTarget />
    </div>
  );
}
