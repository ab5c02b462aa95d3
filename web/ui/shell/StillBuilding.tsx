// While `npm start` is still compiling the engines: what is on its way, and when more has come.
import { useEffect, useState } from "preact/hooks";
import { Button, Notice } from "../kit";

const LOOK_EVERY_MS = 5000;
const NAMES: Record<string, string> = {
  "trainer-cpu": "training on the CPU",
  inspector: "reading a model's graph",
  "trainer-gpu": "training on WebGPU",
};

/** The page's script has a new name in each build. */
async function hasNewBuild(): Promise<boolean> {
  const script = document.querySelector("script[type=module]")?.getAttribute("src") ?? "";
  const response = await fetch("./", { cache: "no-cache" });
  return response.ok && !(await response.text()).includes(script);
}

export function StillBuilding({ pending }: { pending: string[] }) {
  const [isOutdated, setOutdated] = useState(false);
  const [isHidden, setHidden] = useState(false);
  useEffect(() => {
    // The server may have been stopped.
    const timer = setInterval(() => hasNewBuild().then(setOutdated, () => {}), LOOK_EVERY_MS);
    return () => clearInterval(timer);
  }, []);
  useEffect(() => setHidden(false), [isOutdated]);
  if (isHidden) return null;

  const names = pending.map((name) => NAMES[name] ?? name);
  const actions = (
    <>
      {isOutdated && (
        <Button size="small" onClick={() => location.reload()}>
          Reload
        </Button>
      )}
      <Button size="small" onClick={() => setHidden(true)}>
        Hide
      </Button>
    </>
  );
  return (
    <div class="still-building">
      <Notice tone={isOutdated ? "good" : "info"} actions={actions}>
        {isOutdated
          ? `Now built: ${names[0]}. Reload to use it.`
          : `The viewer is ready. Still being built: ${new Intl.ListFormat("en").format(names)}.`}
      </Notice>
    </div>
  );
}
