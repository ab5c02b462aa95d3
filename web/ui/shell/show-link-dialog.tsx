// Shows the dialog for links, which loads when it is first wanted.
import { attempt, showDialog } from "../kit";

/** With `offered`, it asks whether to open those. */
export async function showLinkDialog(offered: string[] = []): Promise<void> {
  const loaded = await attempt("Loading", () => import("./LinkDialog"));
  if (loaded) showDialog((close) => <loaded.LinkDialog offered={offered} onClose={close} />);
}
