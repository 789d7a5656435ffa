import { Argument, type Command } from 'commander';
import type { ServiceAccount } from '../../manifests/rbac.ts';
import { toName, toNamespace, toOneOf } from '../../settings/readers.ts';
import { addSettingFlags, flag, settingsFromFlags, textsFromFlags } from '../options.ts';
import type { ManifestsFlags, Part } from './run.ts';

const PARTS: readonly Part[] = ['all', 'validation-policy', 'crd-rules', 'crd-selectable-field', 'mutation-policy'];

const HELP = `
Parts:
  all                   RBAC, the policies and the webhook configuration: what the stack's installer applies
  validation-policy     ValidatingAdmissionPolicies for VPAs, which also work without the webhook
  crd-rules             the same rules as a JSON patch for the VPA CRD
  crd-selectable-field  a JSON patch for the VPA CRD, so that VPAs can be listed by their target's name
  mutation-policy       the MutatingAdmissionPolicy that sizes pods from the answers of \`sync\`

Examples:
  vpa-webhook manifests --updater-namespace=vpa --url=https://HOST/TOKEN | kubectl apply --server-side -f -
  vpa-webhook manifests -f fleet.yaml --cluster=prod --url=https://HOST/TOKEN | kubectl apply --server-side -f -
  vpa-webhook manifests --updater-namespace=vpa --service-account=vpa:vpa-webhook | kubectl apply --server-side -f -
  kubectl patch crd verticalpodautoscalers.autoscaling.k8s.io --type=json -p "$(vpa-webhook manifests crd-rules)"`;

export function manifestsCommand(program: Command): void {
  const command = program
    .command('manifests')
    .description("print the cluster's side of an installation")
    .addArgument(new Argument('[part]').choices(PARTS).default('all'))
    .addOption(flag('--url <url>', "the webhook's URL, token included (default: a placeholder)", toUrl))
    .option('-f, --fleet <file>', "take the settings from a fleet's file, as deploy does")
    .option('--cluster <name>', 'which of its clusters, if it has several')
    .option('--region <region>', 'with --profile, chooses among clusters of one name')
    .option('--profile <name>', 'see --region')
    .option('--ca-file <file>', "the CA of the webhook's certificate, if it is not a public one")
    .addOption(
      flag(
        '--service-account <namespace:name>',
        'give the permissions to this ServiceAccount too, for `serve` in a cluster; without --url, `serve` registers itself',
        toServiceAccount,
      ),
    )
    .option(
      '--crd <file>',
      'for crd-selectable-field: the VPA CRD as it is, if it has other selectable fields; - is stdin',
    )
    .addOption(flag('--api-version <version>', "the mutation policy's: v1 or v1beta1", toOneOf('v1', 'v1beta1'), 'v1'));
  addSettingFlags(command, 'manifests')
    .addHelpText('after', HELP)
    .action(async (part: Part, flags: ManifestsFlags) => {
      const { printManifests, settingsFromFleet } = await import('./run.ts');
      const fromFleet = await settingsFromFleet(flags, textsFromFlags(command, 'manifests'));
      process.stdout.write(await printManifests(part, flags, fromFleet ?? settingsFromFlags(command, 'manifests')));
    });
}

// The message does not quote the URL, which holds the token.
function toUrl(text: string): string {
  if (/^https:\/\/[^?#@\s]+$/.test(text) && URL.canParse(text)) return text;
  throw new RangeError('must be an https:// URL with no user, query or fragment');
}

function toServiceAccount(text: string): ServiceAccount {
  const [namespace = '', name, ...rest] = text.replace(/^system:serviceaccount:/, '').split(/[:/]/);
  if (name === undefined || rest.length > 0) throw new RangeError(`"${text}" is not NAMESPACE:NAME`);
  return { namespace: toNamespace(namespace), name: toName(name) };
}
