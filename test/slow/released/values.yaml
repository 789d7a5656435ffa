image:
  repository: ""
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
settings:
  kubeApiQps: 600
  kubeApiBurst: 600
extraArgs: []
extraEnv: []
certificate:
  validityDays: 3650
  renewAfterDays: 365
  certManager:
    enabled: false
    issuerRef: {}
hostNetwork: false
ports:
  webhook: 10250
  metrics: 8944
hostPorts:
  webhook: 10281
  metrics: 10282
service:
  port: 443
  annotations: {}
replicaCount: 2
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1
resources:
  requests:
    cpu: 100m
    memory: 192Mi
  limits:
    memory: 1Gi
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
nameOverride: ""
fullnameOverride: ""
commonLabels: {}
podLabels: {}
podAnnotations: {}
serviceAccount:
  create: true
  name: ""
  annotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
