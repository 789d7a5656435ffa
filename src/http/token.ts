import { createHash, timingSafeEqual } from 'node:crypto';
import { toList } from '../settings/readers.ts';

export const DIGESTS_VARIABLE = 'WEBHOOK_TOKEN_SHA256';

export function digestOf(token: string): Buffer {
  return createHash('sha256').update(token).digest();
}

/** Parses a comma-separated list of hex digests. Errors never quote the text, which may be a token by mistake. */
export function toDigests(text: string): Buffer[] {
  const digests = toList((hex) => {
    if (!/^[0-9a-f]{64}$/i.test(hex)) throw new RangeError('each item must be a SHA-256 digest: 64 hex digits');
    return Buffer.from(hex, 'hex');
  })(text);
  if (digests.length === 0) throw new RangeError('lists no digest');
  if (isAccepted('', digests)) throw new RangeError('lists the digest of an empty token');
  return digests;
}

/** Compares with every digest, each in constant time. */
export function isAccepted(token: string, digests: readonly Buffer[]): boolean {
  const digest = digestOf(token);
  return digests.reduce((found, accepted) => timingSafeEqual(digest, accepted) || found, false);
}
