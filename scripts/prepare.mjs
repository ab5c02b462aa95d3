// npm's `prepare` hook. It builds for `npm pack` and for an install from a git URL, but not for `npm install` in a
// checkout, which should take seconds.
import { realpathSync } from "node:fs";
import { ROOT, run } from "./lib/shell.mjs";

const { npm_command: command, npm_config_local_prefix: project } = process.env;
const isOwnInstall = project && realpathSync(project) === realpathSync(ROOT) && !["pack", "publish"].includes(command);
// Progress goes to stderr, since `npm pack` prints the tarball's name on stdout.
if (!isOwnInstall) run(process.execPath, ["scripts/build.mjs"], { stdio: ["ignore", 2, 2] });
