import { spawnSync } from 'node:child_process';
import { parseArgs } from 'node:util';
import { cdkProgram } from '../../src/deploy/cdk.ts';

// Runs the CDK CLI with AWS_PROFILE set. The CLI does not pass --profile to the app, whose lookup needs it too.
const args = process.argv.slice(2);
const { profile } = parseArgs({ args, options: { profile: { type: 'string' } }, strict: false }).values;
const env = { ...process.env, ...(typeof profile === 'string' && { AWS_PROFILE: profile }) };
process.exitCode = spawnSync(process.execPath, [cdkProgram(), ...args], { env, stdio: 'inherit' }).status ?? 1;
