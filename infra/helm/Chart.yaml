# Made from src/settings and src/manifests by `npm run generate`.
apiVersion: v2
name: vpa-webhook
description: The Vertical Pod Autoscaler's admission webhook, with guards and gentle disruptions
type: application
version: 0.5.0
appVersion: 0.5.0
kubeVersion: ">=1.30.0-0"
