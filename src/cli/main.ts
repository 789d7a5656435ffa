#!/usr/bin/env node
import { runCommandLine } from './program.ts';

// A closed pipe, as with `| head`, is not an error.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

const cutShortWith = await runCommandLine(process.argv.slice(2));
// Exit explicitly, because a failed command may have left a server or a request open.
if (cutShortWith !== undefined) process.exit(cutShortWith);
