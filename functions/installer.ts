import { installerHandler } from '../src/lambda/installer.ts';
import { stdoutLog } from '../src/telemetry/log.ts';

export const handler = installerHandler(process.env, stdoutLog);
