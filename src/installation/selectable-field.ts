import type { ClusterWriter } from '../cluster/client/writer.ts';
import { selectableFieldsOf, TARGET_NAME, VPA_CRD } from '../manifests/selectable-field.ts';
import { edit } from './edit.ts';

/** Set on the VPA CRD if the installer added the selectable field. We never remove a field that we did not add. */
const ADDED_ANNOTATION = 'vpa-webhook.io/added-selectable-field';

/** Adds the target's name to the selectable fields of the VPA CRD, or takes it out again, and keeps any others. */
export async function setSelectableField(writer: ClusterWriter, wanted: boolean): Promise<void> {
  await edit(writer, VPA_CRD, (crd) => {
    const { [ADDED_ANNOTATION]: added, ...annotations } = crd.metadata.annotations ?? {};
    if (!wanted && !added) return undefined;
    const { index, fields = [] } = selectableFieldsOf(crd);
    const others = fields.filter(({ jsonPath }) => jsonPath !== TARGET_NAME.jsonPath);
    if (wanted && others.length < fields.length) return undefined;

    const spec = crd.spec as { versions: object[] };
    const version = { ...spec.versions[index], selectableFields: wanted ? [...others, TARGET_NAME] : others };
    return {
      ...crd,
      metadata: { ...crd.metadata, annotations: { ...annotations, ...(wanted && { [ADDED_ANNOTATION]: 'true' }) } },
      spec: { ...spec, versions: spec.versions.with(index, version) },
    };
  });
}
