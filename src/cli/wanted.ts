import { isDnsSubdomain } from '../kube/names.ts';
import type { WantedObject } from '../survey/open/wanted.ts';

/** `KIND/NAME` or `KIND NAME`, as kubectl takes them. Undefined for no words. */
export function toWanted(words: readonly string[]): WantedObject | undefined {
  if (words.length === 0) return undefined;
  const [type, name, ...rest] = words.join('/').split('/');
  // A pod with only a generateName is named by that prefix, including its trailing dash.
  if (type && name && rest.length === 0 && isDnsSubdomain(name.replace(/-$/, ''))) return { type, name };
  throw new Error(`"${words.join(' ')}" is not KIND/NAME, such as deployment/shop`);
}
