import type { CdkCustomResourceEvent, CdkCustomResourceResponse } from 'aws-lambda';
import { digestOf } from '../http/token.ts';
import { type Environment, required, settingsFromEnvironment } from '../settings/environment.ts';
import { toList } from '../settings/readers.ts';
import { terraformNameOf } from '../settings/setting.ts';
import { SECRETS_VARIABLE } from './deployment.ts';
import { readToken } from './secret.ts';

/** Terraform has this function validate the other functions' settings, because it exists before they are updated. */
interface SettingsCheck {
  readonly Settings: Readonly<Record<'admission' | 'heartbeat', Environment>>;
}

/** Gives a template the digest of a token that the template itself never sees. */
export function tokenDigestHandler(
  env: Environment,
): (event: CdkCustomResourceEvent<{ SecretArn: string }> | SettingsCheck) => Promise<CdkCustomResourceResponse> {
  return async (event) => {
    if ('Settings' in event) {
      // Throws the error that the function would throw at startup, but with the name of the Terraform variable.
      for (const name of ['admission', 'heartbeat'] as const)
        settingsFromEnvironment(name, event.Settings[name], () => {}, terraformNameOf);
      return {};
    }
    if (event.RequestType === 'Delete') return {};
    const { SecretArn } = event.ResourceProperties;
    // Another secret's resource policy may allow our role, and the digest of a weak password would reveal it.
    if (!required(env, SECRETS_VARIABLE, toList(String)).includes(SecretArn))
      throw new Error('SecretArn is not one that this function was deployed with');
    return { PhysicalResourceId: SecretArn, Data: { Digest: digestOf(await readToken(SecretArn)).toString('hex') } };
  };
}
