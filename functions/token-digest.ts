export { tokenDigestHandler as handler } from '../src/lambda/token-digest.ts';
