/** An item of dist/bundled-packages.json. */
export interface BundledPackage {
  readonly name: string;
  readonly version: string;
  readonly license: string;
  /** The folders of dist whose bundles contain this package. */
  readonly bundles: readonly string[];
}

const purlOf = ({ name, version }: BundledPackage): string => `pkg:npm/${name.replace('@', '%40')}@${version}`;

/**
 * A CycloneDX document of the functions' zips and of the packages in each. `zips` maps a name to its SHA-256. The
 * document has no timestamp or serial number, so that it is reproducible.
 */
export function sbomOf(
  version: string,
  zips: ReadonlyMap<string, string>,
  packages: readonly BundledPackage[],
): object {
  const product = 'vpa-webhook-terraform';
  const within = (name: string): BundledPackage[] =>
    packages.filter(({ bundles }) => bundles.includes(`functions/${name}`));
  const fileOf = (name: string): string => `bundles/${name}.zip`;
  const names = [...zips.keys()];
  return {
    bomFormat: 'CycloneDX',
    specVersion: '1.6',
    version: 1,
    metadata: {
      component: {
        type: 'application',
        'bom-ref': product,
        name: product,
        version,
        licenses: [{ expression: 'Apache-2.0' }],
      },
    },
    components: [
      ...[...zips].map(([name, content]) => ({
        type: 'file',
        'bom-ref': fileOf(name),
        name: fileOf(name),
        hashes: [{ alg: 'SHA-256', content }],
      })),
      ...[...new Set(names.flatMap(within))].map((each) => ({
        type: 'library',
        'bom-ref': purlOf(each),
        name: each.name,
        version: each.version,
        purl: purlOf(each),
        licenses: [{ expression: each.license }],
      })),
    ],
    dependencies: [
      { ref: product, dependsOn: names.map(fileOf) },
      ...names.map((name) => ({ ref: fileOf(name), dependsOn: within(name).map(purlOf) })),
    ],
  };
}
