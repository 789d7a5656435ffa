import { heartbeatHandler } from '../src/lambda/heartbeat.ts';
import { stdoutLog } from '../src/telemetry/log.ts';

export const handler = await heartbeatHandler(process.env, stdoutLog);
