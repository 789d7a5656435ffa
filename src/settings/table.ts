import { SERVE_SETTINGS } from './serve-settings.ts';
import type { Consumer } from './setting.ts';
import { STACK_SETTINGS } from './stack-settings.ts';
import { WEBHOOK_SETTINGS } from './webhook-settings.ts';

/** Every setting. Flags, variables, context, props, the installer's properties and the reference come from here. */
export const SETTINGS: Table = { ...WEBHOOK_SETTINGS, ...STACK_SETTINGS, ...SERVE_SETTINGS };

type Table = typeof WEBHOOK_SETTINGS & typeof STACK_SETTINGS & typeof SERVE_SETTINGS;

type NamesOf<C extends Consumer> = {
  [N in keyof Table]: C extends Table[N]['usedBy'][number] ? N : never;
}[keyof Table];
type NamesWith<Field> = { [N in keyof Table]: Table[N] extends Field ? N : never }[keyof Table];

type ValueOf<N extends keyof Table> = ReturnType<Table[N]['type']['read']>;
type PropOf<N extends keyof Table> = ReturnType<Table[N]['type']['toProp']>;

/** The values that a consumer works with, and in `texts`, the original text of those that were given. */
export type SettingsOf<C extends Consumer> = {
  readonly [N in NamesOf<C> & NamesWith<{ default: string }>]: ValueOf<N>;
} & { readonly [N in NamesOf<C>]?: ValueOf<N> } & { readonly texts: Readonly<Record<string, string | undefined>> };

/** The props that a consumer is given. */
export type PropsOf<C extends Consumer> = {
  readonly [N in NamesOf<C> & NamesWith<{ required: true }>]: PropOf<N>;
} & { readonly [N in NamesOf<C>]?: PropOf<N> };

/** The props that a consumer is given, with their defaults filled in. */
export type DefaultedPropsOf<C extends Consumer> = PropsOf<C> & {
  readonly [N in NamesOf<C> & NamesWith<{ default: string }>]: PropOf<N>;
};
