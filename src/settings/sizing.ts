import type { AdmissionSettings } from '../admission/admit.ts';
import type { NamespaceScope } from '../admission/scope.ts';
import { VERSION } from '../version.ts';
import { POLICY_NAMES } from '../vpa/policy/keys.ts';
import type { SizingOptions } from '../vpa/vpa.ts';
import { settingsOf } from './read.ts';
import type { SettingsOf } from './table.ts';

export function sizingOf(settings: SettingsOf<'explain'>): SizingOptions {
  const { featureGates: gates, maxAllowedCpuBoost: maxCpuBoost, updaterUser, lockedPolicies } = settings;
  const policies = Object.fromEntries(POLICY_NAMES.map((name) => [name, settings[name]]));
  return { gates, maxCpuBoost, updaterUser, policies, lockedPolicies };
}

export function scopeOf(settings: Pick<SettingsOf<'sync'>, 'namespaces' | 'ignoredNamespaces'>): NamespaceScope {
  return { only: settings.namespaces, except: settings.ignoredNamespaces };
}

export function admissionSettingsOf(
  settings: SettingsOf<'explain'>,
  namespaces: NamespaceScope,
  updaterNamespace = settings.texts.updaterNamespace,
): AdmissionSettings {
  // `revert` reads the cache TTL, to wait until every webhook process has seen its change.
  const names = [...settingsOf('explain').map(([name]) => name), 'cacheTtlSeconds'];
  const reported = names.map((name) => [name, settings.texts[name]]);
  const scope = {
    namespaces: namespaces.only?.join() || undefined,
    ignoredNamespaces: namespaces.except?.join() || undefined,
  };
  return {
    ...sizingOf(settings),
    namespaces,
    updaterNamespace,
    self: { version: VERSION, settings: { ...Object.fromEntries(reported), ...scope, updaterNamespace } },
  };
}
