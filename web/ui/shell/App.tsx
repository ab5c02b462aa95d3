// The page: one workspace, no wizard.
import "./shell.css";
import { Dialogs, Toasts } from "../kit";
import { Sidebar } from "../sidebar/Sidebar";
import { DropTarget } from "./DropTarget";
import { Header } from "./Header";
import { StillBuilding } from "./StillBuilding";
import { Tabs } from "./Tabs";

export function App() {
  return (
    <div class="app">
      <Header />
      <Sidebar />
      <Tabs />
      {import.meta.env.VITE_PENDING && <StillBuilding pending={import.meta.env.VITE_PENDING.split(",")} />}
      <Dialogs />
      <Toasts />
      <DropTarget />
    </div>
  );
}
