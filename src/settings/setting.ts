/**
 * Something that reads settings: a command from flags, a Lambda function from environment variables, the installer from
 * its properties, the CDK construct (`stack`) from props, and the ready-made `app` from CDK context.
 */
export type Consumer =
  'serve' | 'manifests' | 'sync' | 'explain' | 'admission' | 'heartbeat' | 'installer' | 'stack' | 'app';

/** A setting in JSON, in a prop or in a Terraform variable. */
export type PropValue = boolean | number | string | readonly string[] | readonly number[];

/** The JSON Schema of a prop. */
export interface PropSchema {
  readonly type: 'boolean' | 'integer' | 'string' | 'array';
  readonly enum?: readonly string[];
  readonly minimum?: number;
  readonly maximum?: number;
  /** A regex that both JavaScript and RE2 can run. It may accept text that `read` rejects, but never the reverse. */
  readonly pattern?: string;
  readonly items?: PropSchema;
}

export interface SettingType<Value = unknown, Prop extends PropValue = PropValue> {
  /** Stands for the value in help. */
  readonly placeholder: string;
  readonly schema: PropSchema;
  /** Throws a RangeError that says what it expected. */
  read(text: string): Value;
  /** A prop as the text that `read` takes. */
  toText(prop: Prop): string;
  /** Parses a prop from a command line, as in `-c name=value`. `read` validates the value. */
  toProp(text: string): Prop;
  /** A warning for a part of the text that is ignored, such as an unknown feature gate. */
  notice?(text: string): string | undefined;
  /** Repeating the flag adds to its value. */
  readonly accumulates?: boolean;
}

export interface Setting {
  readonly type: SettingType;
  /** In the syntax that `type.toProp` parses. */
  readonly default?: string;
  readonly help: string;
  readonly usedBy: readonly Consumer[];
  /** Its heading in help and in the reference. */
  readonly group: string;
  /** The stack and the functions require this setting. A CLI command uses the default. */
  readonly required?: boolean;
  /** The one function that can start without a `required` setting. */
  readonly optionalFor?: Consumer;
  /** The setting decides which resources the stack has, so it cannot be an unresolved CDK token. */
  readonly needsPlainValue?: boolean;
  /** Only where the flag or the environment variable is not derived from the setting's name. */
  readonly flag?: string;
  readonly variable?: string;
}

/** Builds a part of the settings table, adding the fields of `shared` to each row. */
export function sharing<const Shared extends Partial<Setting>, const Rows extends Record<string, Partial<Setting>>>(
  shared: Shared,
  rows: Rows,
): { readonly [Name in keyof Rows]: Omit<Shared, keyof Rows[Name]> & Rows[Name] };
export function sharing(shared: object, rows: Record<string, object>): object {
  return Object.fromEntries(Object.entries(rows).map(([name, row]) => [name, { ...shared, ...row }]));
}

const words = (name: string): string[] => name.split(/(?=[A-Z])/).map((word) => word.toLowerCase());

export function flagOf(name: string, setting?: Setting): string {
  return setting?.flag ?? `--${words(name).join('-')}`;
}

export function variableOf(name: string, { variable }: Setting): string {
  return variable ?? words(name).join('_').toUpperCase();
}

export function terraformNameOf(name: string): string {
  return name === 'cluster' ? 'cluster_name' : words(name).join('_');
}

export function defaultProp({ type, default: text }: Setting): PropValue | undefined {
  return text === undefined ? undefined : type.toProp(text);
}

/** The default, in the syntax of a flag or a variable. */
export function defaultText(setting: Setting): string | undefined {
  const prop = defaultProp(setting);
  return prop === undefined ? undefined : setting.type.toText(prop);
}
