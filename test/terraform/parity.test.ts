import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { attributes, block, literal } from '../../infra/release/hcl.ts';
import { OFFERED } from '../../infra/release/variables.ts';
import { defaultProp } from '../../src/settings/setting.ts';
import { cleanUp } from '../support/processes.ts';
import { POLICIES, synthesize } from '../support/stacks.ts';
import { has } from '../support/tools.ts';
import { factsOfPlan, factsOfTemplate } from './facts.ts';
import released from './released-0.3.0.json' with { type: 'json' };
import { asVariables, copyOfModule, tofuIn } from './tofu.ts';

afterAll(cleanUp);

// As the module's mock provider describes it.
const CLUSTER = {
  arn: 'arn:aws:eks:us-east-1:123456789012:cluster/example',
  endpoint: 'https://example.invalid',
  version: '1.36',
  certificateAuthority: { data: btoa('-----BEGIN CERTIFICATE-----') },
};

/** A value other than the default, wherever a setting's schema gives one. So a new setting is compared too. */
function otherValue(setting) {
  const { type, enum: choices, minimum } = setting.type.schema;
  const values = choices ?? { boolean: [true, false], integer: [minimum + 1, minimum + 2] }[type];
  return values?.find((value) => value !== defaultProp(setting));
}

const CASES = {
  defaults: {},
  every_option: {
    ...Object.fromEntries(
      OFFERED.map(([name, setting]) => [name, otherValue(setting)]).filter(([, value]) => value !== undefined),
    ),
    installer: true,
    updaterUser: 'system:serviceaccount:vpa:vpa-updater',
    namespaces: ['shop', 'search'],
    featureGates: 'CPUStartupBoost=true',
    maxAllowedCpuBoost: '4',
    ...POLICIES,
    subnets: ['subnet-0a', 'subnet-0b'],
    tokenVersions: [3, 2],
    revision: 'again',
    logRetentionDays: 7,
    alarmTopicArn: 'arn:aws:sns:us-east-1:123456789012:alarms',
  },
  released: released.settings,
  no_installer: { installer: false, ignoredNamespaces: ['kube-system'], featureGates: 'InPlace=true, AllAlpha=false' },
};

describe.runIf(has('tofu'))('the module and the construct, given the same settings', () => {
  const plans = {};

  beforeAll(async () => {
    const module = copyOfModule();
    const [mocks] = readFileSync(join(module, 'tests/module.tftest.hcl'), 'utf8').split(/^run /m);
    for (const [name, settings] of Object.entries(CASES)) {
      const variables = Object.entries(asVariables(settings)).map(([key, value]) => [key, literal(value)]);
      writeFileSync(
        join(module, `${name}.tftest.hcl`),
        mocks + block(`run "${name}"`, 'command = plan', block('variables', attributes(Object.fromEntries(variables)))),
      );
    }
    // The mocks would give every role the same generated name.
    for (const file of ['roles.tf', 'schedule.tf'].map((name) => join(module, name)))
      writeFileSync(file, readFileSync(file, 'utf8').replace('name_prefix', 'name'));
    const tofu = tofuIn(module);
    await tofu.init();
    const filters = Object.keys(CASES).map((name) => `-filter=${name}.tftest.hcl`);
    for (const line of (await tofu.must('test', '-json', '-verbose', ...filters)).trim().split('\n')) {
      const { test_plan: plan, '@testrun': name } = JSON.parse(line);
      if (plan) plans[name] = plan;
    }
  });

  test.each(Object.keys(CASES))('have the same functions, rights, alarms and installation: %s', (name) => {
    const expected = factsOfTemplate(synthesize(CASES[name], CLUSTER));
    expect(factsOfPlan(plans[name])).toEqual(expected);
    expect(expected.functions.admission.environment.CLUSTER_NAME).toBe('example');
    expect(expected.rights.heartbeat).toContain('Allow sqs:ReceiveMessage');
    expect(expected.alarms.length).toBeGreaterThan(3);
  });

  // Terraform destroys a resource whose address is gone, and replaces one that gets another name.
  test('the module has every address of release 0.3.0, with the same names', () => {
    const planned = plans.released.resource_changes.map(({ address, change }) => [address, change.after]);
    expect(Object.fromEntries(planned)).toMatchObject(released.resources);
  });
});
