/** Identifies the updater. Only its evictions and resizes are reviewed. */
export interface UpdaterIdentity {
  /** If this is absent, the updater is recognized by the name of its service account. */
  readonly updaterUser?: string;
  /** The Lease's namespace. If this is absent, only the webhook's match condition checks the updater's namespace. */
  readonly updaterNamespace?: string;
}

/** The service account's name must contain a word from each list. That covers upstream's manifests and the charts. */
const WORDS = [['updater'], ['vpa', 'vertical-pod-autoscaler']];

export function isUpdater(user: string | undefined, { updaterUser, updaterNamespace }: UpdaterIdentity): boolean {
  if (updaterUser) return user === updaterUser;
  const [, namespace, name] = /^system:serviceaccount:([^:]+):([^:]+)$/.exec(user ?? '') ?? [];
  const isNamedSo = WORDS.every((words) => words.some((word) => name?.includes(word)));
  return isNamedSo && namespace === (updaterNamespace ?? namespace);
}

/** `isUpdater` as a CEL match condition. A user's name is printable ASCII, which JSON and CEL quote alike. */
export function celIsUpdater({
  updaterUser,
  updaterNamespace,
}: UpdaterIdentity & { updaterNamespace: string }): string {
  const user = 'request.userInfo.username';
  if (updaterUser) return `${user} == ${JSON.stringify(updaterUser)}`;
  const prefix = `^system:serviceaccount:${updaterNamespace}:`;
  return WORDS.map((words) => `${user}.matches('${prefix}[^:]*(${words.join('|')})[^:]*$')`).join(' && ');
}
