// The checkpoints at hand: opened files above, the browser's library below.
import "./sidebar.css";
import { isDrawerOpen } from "../state";
import { LibraryList } from "./LibraryList";
import { OpenedList } from "./OpenedList";

function closeDrawer(): void {
  isDrawerOpen.value = false;
}

export function Sidebar() {
  return (
    <>
      <aside
        class="sidebar"
        aria-label="Checkpoints"
        data-open={isDrawerOpen.value}
        onKeyDown={({ key }) => key === "Escape" && closeDrawer()}
      >
        <OpenedList />
        <LibraryList />
      </aside>
      <div class="sidebar-scrim" aria-hidden="true" hidden={!isDrawerOpen.value} onClick={closeDrawer} />
    </>
  );
}
