import type { Component } from '../installation/component.ts';
import type { Manifest } from '../kube/manifest.ts';
import { fieldAt } from '../kube/template.ts';
import { isTrue, serves } from './updater.ts';

export const recommenderNameOf = ({ flags }: Component): string => flags.get('recommender-name') ?? 'default';

/** The name of the recommender that a VPA asks for. */
export const recommenderOf = (vpa: Manifest): string => String(fieldAt(vpa, 'spec.recommenders.0.name') ?? 'default');

export const recommendsFor = (recommender: Component, vpa: Manifest): boolean =>
  recommenderNameOf(recommender) === recommenderOf(vpa) && serves(recommender, vpa.metadata.namespace ?? '');

export const usesExternalMetrics = ({ flags }: Component): boolean => isTrue(flags.get('use-external-metrics'));
