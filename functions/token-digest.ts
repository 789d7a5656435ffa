import { tokenDigestHandler } from '../src/lambda/token-digest.ts';

export const handler = tokenDigestHandler(process.env);
