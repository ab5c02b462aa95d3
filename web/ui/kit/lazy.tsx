// A part of the page that is fetched when it first shows.
import type { ComponentType } from "preact";
import { Button } from "./Button";
import { Notice, Progress } from "./Feedback";
import { useTask } from "./use-task";

export function lazy<Props extends object>(load: () => Promise<ComponentType<Props>>): ComponentType<Props> {
  return (props) => {
    const { value, error, slow } = useTask(async () => ({ Loaded: await load() }), []);
    if (value) return <value.Loaded {...props} />;
    if (!error) return slow ? <Progress label="Loading" /> : null;
    return (
      <Notice tone="bad" actions={<Button onClick={() => location.reload()}>Reload</Button>}>
        This part of the page could not be fetched. Check the connection, then reload.
      </Notice>
    );
  };
}
