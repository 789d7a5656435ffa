import type { CdkCustomResourceEvent, CdkCustomResourceResponse, Context } from 'aws-lambda';
import type { Environment } from '../settings/environment.ts';
import type { Log } from '../telemetry/log.ts';
import type { InstallerProperties } from './deployment.ts';
import { type Installed, type InstallerCall, install, uninstall } from './installation.ts';

type CloudFormationEvent = CdkCustomResourceEvent<InstallerProperties>;

/** The input of the module's two invocations. infra/terraform/installer.tf says why there are two. */
interface TerraformEvent {
  readonly Owner: string;
  readonly Properties: InstallerProperties;
  /** The Terraform provider adds this field, but only to the invocation that uninstalls. */
  readonly tf?: { readonly action: 'create' | 'update' | 'delete' };
}

type Handler = (event: CloudFormationEvent | TerraformEvent, context: Context) => Promise<object>;

/** Serves the custom resource, behind CDK's provider framework, and the Terraform module. */
export function installerHandler(env: Environment, log: Log): Handler {
  return (event, context) => {
    const call = { env, log, remainingMs: context.getRemainingTimeInMillis() };
    return 'RequestType' in event
      ? forCloudFormation({ ...call, owner: `${event.StackId}/${event.LogicalResourceId}` }, event)
      : forTerraform({ ...call, owner: event.Owner }, event);
  };
}

async function forCloudFormation(call: InstallerCall, event: CloudFormationEvent): Promise<CdkCustomResourceResponse> {
  const properties = event.ResourceProperties;
  if (event.RequestType === 'Delete') {
    await uninstall(call, properties);
    return {};
  }
  const old = event.RequestType === 'Update' ? event.OldResourceProperties : undefined;
  const { warnings } = await install(call, properties, old);
  return {
    PhysicalResourceId: `vpa-webhook/${properties.ClusterName}`,
    Data: { Warnings: warnings.join('; ') || 'none' },
  };
}

/** No event says what was installed before: the installer reads that from the cluster. */
async function forTerraform(call: InstallerCall, { Properties, tf }: TerraformEvent): Promise<Partial<Installed>> {
  if (!tf) return install(call, Properties);
  if (tf.action === 'delete') await uninstall(call, Properties);
  return {};
}
