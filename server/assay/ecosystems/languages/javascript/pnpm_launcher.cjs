// From version 12 pnpm is a native program. This starts it, so that the preload can adjust its arguments.
"use strict";
const { status } = require("child_process").spawnSync(process.env.ASSAY_PNPM, process.argv.slice(2), { stdio: "inherit" });
process.exit(status === null ? 1 : status);
