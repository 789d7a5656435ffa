export type { ClusterProps, NetworkProps, VpaWebhookProps } from './props.ts';
export { VpaWebhook } from './vpa-webhook.ts';
