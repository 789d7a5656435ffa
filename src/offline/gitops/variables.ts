import type { Manifest } from '../../kube/manifest.ts';
import { OUR_PREFIX } from '../../kube/names.ts';
import { isObject } from '../../kube/schema.ts';
import { fieldAt, podFromTemplate } from '../../kube/template.ts';
import { parseYaml } from '../../kube/yaml.ts';
import { type Input, type InputFinding, type Located, nameAsWritten } from '../input.ts';
import { affectsSizes } from '../kinds.ts';
import type { Variables } from './delivery.ts';
import { hasAny, mapStrings, withoutNulls } from './values.ts';

// Flux's post-build substitution. A variable whose value is not known stays as it is, although Flux would make an
// undefined one empty: its value may come from a Secret, or from a patch in files that were not given.

const VARIABLE = /\$\$(?=\{)|\$\{(\w+)((?:[^{}]|\$\{[^{}]*\})*)\}/g;
const SWITCH = 'kustomize.toolkit.fluxcd.io/substitute';

/** Fields in which `${name}` is more likely a shell variable than a Flux variable. */
const SCRIPTS = /^(?:command|args|env|data|stringData)$/;
const ALWAYS_TEXT = /^(?:labels|annotations|matchLabels|nodeSelector|command|args|env|data|stringData)$/;
const CHANGES_A_RESULT =
  /^metadata\.name|[rR]eplica(?:s|Count)$|\.resources\b|^spec\.(?:targetRef|\w+Policy|limits|hard)/;

/**
 * The objects after Flux's substitution. If `variables` is undefined, no Kustomization is known to substitute, so only
 * defaults such as `${name:=value}` are filled in, and not in scripts.
 */
export function withVariables({ objects, findings }: Input, variables?: Variables): Input {
  const results = objects.map((each) => substituteIn(each, variables));
  return {
    objects: results.map(({ located }) => located),
    findings: [...findings, ...results.flatMap(({ note }) => note ?? [])],
  };
}

function substituteIn(located: Located, variables?: Variables): { located: Located; note?: InputFinding } {
  const { object: written, location } = located;
  const { labels, annotations } = written.metadata;
  const isOff = [labels?.[SWITCH], annotations?.[SWITCH]].includes('disabled');
  if (isOff || !hasAny(written, (leaf) => typeof leaf === 'string' && leaf.includes('${')))
    return { located: { location, object: withoutNulls(written) } };

  const assumed = new Set<string>();
  const substituted = mapStrings(written, (text, path) => {
    if (!text.includes('${') || (!variables && path.some((key) => SCRIPTS.test(key)))) return text;
    const field = path.join('.');
    const matters = CHANGES_A_RESULT.test(field) || field.includes(OUR_PREFIX);
    const expanded = expand(text, variables ?? {}, (name) => matters && assumed.add(name));
    const value = text.startsWith('${') ? asYaml(expanded) : expanded;
    return typeof value !== 'string' && path.some((key) => ALWAYS_TEXT.test(key)) ? expanded : value;
  }) as Manifest;
  const { apiVersion, kind } = substituted;
  const isObjectStill = typeof apiVersion === 'string' && typeof kind === 'string' && isObject(substituted.metadata);
  const object = withoutNulls(isObjectStill ? substituted : written);
  const isRead =
    affectsSizes(object) ||
    !!podFromTemplate(object) ||
    object.kind === 'Namespace' ||
    !!fieldAt(object, 'spec.scaleTargetRef');
  const message = `${nameAsWritten(object)}: the default of ${[...assumed].join(' and ')} is assumed, where no file gives it a value`;
  return {
    located: { location, object },
    note: isRead && assumed.size > 0 ? { code: 'assumed', message, location } : undefined,
  };
}

/** Flux substitutes in YAML text whose quotes Kustomize has dropped, so `${n}` may become a number. */
function asYaml(text: string): unknown {
  try {
    const [value = null] = parseYaml(text);
    return typeof value === 'object' && value !== null && !/^[[{]/.test(text) ? text : value;
  } catch {
    return text;
  }
}

function expand(text: string, variables: Variables, onDefault: (name: string) => void): string {
  return text.replace(VARIABLE, (whole, name: string | undefined, operation: string) => {
    if (!name) return '$';
    const value = Object.hasOwn(variables, name) ? variables[name] : undefined;
    const fallback = /^(?::?=|:-)(.*)$/s.exec(operation)?.[1];
    if (value === null) return whole;
    if (fallback === undefined) return (value === undefined ? undefined : transform(value, operation)) ?? whole;
    if (value === undefined) onDefault(name);
    return value || expand(fallback, variables, onDefault);
  });
}

/** Applies a shell string operation such as `${name^^}`. Undefined if it has a wildcard, or is not supported. */
function transform(value: string, operation: string): string | undefined {
  const [, written, argument = ''] = /^(\^\^?|,,?|##?|%%?|\/\/?|:|$)([^*?[$\\]*)$/.exec(operation) ?? [];
  // With no wildcard, `##` is the same as `#`, and `%%` the same as `%`.
  const operator = written?.replace(/^([#%])\1/, '$1') ?? 'none';
  const [from = '', to = ''] = argument.split(operator === ':' ? ':' : '/');
  const results: Record<string, string | undefined> = {
    '': value,
    '^': value.slice(0, 1).toUpperCase() + value.slice(1),
    '^^': value.toUpperCase(),
    ',': value.slice(0, 1).toLowerCase() + value.slice(1),
    ',,': value.toLowerCase(),
    '#': value.startsWith(argument) ? value.slice(argument.length) : value,
    '%': value.endsWith(argument) ? value.slice(0, value.length - argument.length) : value,
    '/': value.replace(from, () => to),
    '//': value.replaceAll(from, () => to),
    ':': /^\d+(?::\d+)?$/.test(argument) ? value.slice(Number(from)).slice(0, to ? Number(to) : undefined) : undefined,
  };
  return results[operator];
}
