import { admissionHandler } from '../src/lambda/admission.ts';
import { stdoutLog } from '../src/telemetry/log.ts';

export const handler = await admissionHandler(process.env, stdoutLog);
