import { setTimeout as sleep } from 'node:timers/promises';
import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { messageOf } from '../errors.ts';

// Permission to read a new secret is granted just before it is used, and IAM takes a while to propagate it.
const TIMEOUT_MS = 60_000;
const RETRY_MS = 2000;

export async function readToken(secretArn: string): Promise<string> {
  const client = new SecretsManagerClient({});
  const retryUntil = Date.now() + TIMEOUT_MS;
  for (;;) {
    try {
      const command = new GetSecretValueCommand({ SecretId: secretArn });
      const { SecretString } = await client.send(command, { abortSignal: AbortSignal.timeout(20_000) });
      if (!SecretString) throw new Error('the secret is empty');
      return SecretString;
    } catch (cause) {
      const denied = cause instanceof Error && cause.name === 'AccessDeniedException';
      if (!denied || Date.now() > retryUntil) {
        const advice = denied
          ? ''
          : ' (a function in a VPC needs NAT or an interface endpoint to reach Secrets Manager)';
        throw new Error(`cannot read the token from ${secretArn}${advice}: ${messageOf(cause)}`, { cause });
      }
      await sleep(RETRY_MS);
    }
  }
}
