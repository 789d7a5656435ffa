import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { messageOf } from '../admission/failure.ts';

export async function readToken(secretArn: string): Promise<string> {
  const client = new SecretsManagerClient({});
  try {
    const command = new GetSecretValueCommand({ SecretId: secretArn });
    const { SecretString } = await client.send(command, { abortSignal: AbortSignal.timeout(20_000) });
    if (!SecretString) throw new Error('the secret is empty');
    return SecretString;
  } catch (cause) {
    const advice = 'a function in a VPC needs NAT or an interface endpoint to reach Secrets Manager';
    throw new Error(`cannot read the token from ${secretArn} (${advice}): ${messageOf(cause)}`, { cause });
  } finally {
    client.destroy();
  }
}
