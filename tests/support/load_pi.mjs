// Prints the context that pi's own session loader builds: node load_pi.mjs NODE_MODULES SESSION...
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [modules, ...sessions] = process.argv.slice(2);
const core = (name) => import(pathToFileURL(join(modules, "@earendil-works/pi-coding-agent/dist/core", name)));
const { SessionManager } = await core("session-manager.js");
console.log(JSON.stringify(sessions.map((path) => SessionManager.open(path).buildSessionContext())));
