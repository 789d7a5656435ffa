{{- /* Made from src/settings and src/manifests by `npm run generate`. */}}

{{- define "vpa-webhook.settingTable" -}}
updaterNamespace:
  flag: --status-lease-namespace
  default: kube-system
updaterUser:
  flag: --updater-user
namespaces:
  flag: --vpa-object-namespace
  excludes: ignoredNamespaces
ignoredNamespaces:
  flag: --ignored-vpa-object-namespaces
featureGates:
  flag: --feature-gates
maxAllowedCpuBoost:
  flag: --max-allowed-cpu-boost
guards:
  flag: --guards
mode:
  flag: --mode
  default: enforce
  offAsWritten: 'off'
cpuLimit:
  flag: --cpu-limit
memoryLimit:
  flag: --memory-limit
cpuRequest:
  flag: --cpu-request
memoryRequest:
  flag: --memory-request
learningPeriod:
  flag: --learning-period
heap:
  flag: --heap
hpa:
  flag: --hpa
podMax:
  flag: --pod-max
quotaShare:
  flag: --quota-share
  default: '100'
provingPeriod:
  flag: --proving-period
  offAsWritten: 'off'
neverEvict:
  flag: --never-evict
window:
  flag: --window
freeze:
  flag: --freeze
  offAsWritten: 'off'
fallback:
  flag: --fallback
  default: auto
  offAsWritten: 'off'
autoVpa:
  flag: --auto-vpa
  offAsWritten: 'Off'
lockedPolicies:
  flag: --locked-policies
failurePolicy:
  default: Ignore
reinvocationPolicy:
  default: IfNeeded
timeoutSeconds:
  default: '5'
validationPolicy:
  default: 'true'
mutationPolicy:
  default: 'false'
manageVpas:
  flag: --manage-vpas
  default: 'false'
flowSchema:
  default: 'false'
cacheTtlSeconds:
  flag: --cache-ttl
  default: 5s
  unit: s
kubeApiQps:
  flag: --kube-api-qps
  default: '50'
kubeApiBurst:
  flag: --kube-api-burst
  default: '100'
minTlsVersion:
  flag: --min-tls-version
  default: tls1_2
tlsCiphers:
  flag: --tls-ciphers
statusLeaseUpdateInterval:
  flag: --status-lease-update-interval
  default: 10s
v:
  flag: --v
  default: '4'
{{- end }}

{{- define "vpa-webhook.configuration" -}}
sizer:
  name: sizer.vpa-webhook.io
  clientConfig: {}
  admissionReviewVersions:
    - v1
  sideEffects: None
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  timeoutSeconds: 5
  rules:
    - apiGroups:
        - ''
      apiVersions:
        - v1
      operations:
        - CREATE
      resources:
        - pods
    - apiGroups:
        - autoscaling.k8s.io
      apiVersions:
        - '*'
      operations:
        - CREATE
        - UPDATE
      resources:
        - verticalpodautoscalers
    - apiGroups:
        - coordination.k8s.io
      apiVersions:
        - v1
      operations:
        - CREATE
      resources:
        - leases
  namespaceSelector: {}
  matchConditions:
    - name: pod-has-a-controller
      expression: request.resource.resource != 'pods' || object.metadata.?ownerReferences.orValue([]).filter(o, o.?controller.orValue(false)).exists(o, o.kind != 'Node' || o.apiVersion != 'v1')
    - name: lease-is-the-probe
      expression: request.resource.resource != 'leases' || object.metadata.?name.orValue('') == 'vpa-webhook-probe'
updater:
  name: updater.vpa-webhook.io
  clientConfig: {}
  admissionReviewVersions:
    - v1
  sideEffects: None
  failurePolicy: Fail
  reinvocationPolicy: Never
  timeoutSeconds: 5
  rules:
    - apiGroups:
        - ''
      apiVersions:
        - v1
      operations:
        - CREATE
      resources:
        - pods/eviction
    - apiGroups:
        - ''
      apiVersions:
        - v1
      operations:
        - UPDATE
      resources:
        - pods/resize
  matchConditions:
    - name: caller-is-the-updater
      expression: request.userInfo.username.matches('^system:serviceaccount:{{ .updaterNamespace }}:[^:]*(updater)[^:]*$') && request.userInfo.username.matches('^system:serviceaccount:{{ .updaterNamespace }}:[^:]*(vpa|vertical-pod-autoscaler)[^:]*$')
namespaceCondition:
  name: namespace-is-selected
  expression: request.resource.resource == 'leases' || request.namespace != '{{ .updaterNamespace }}'
annotations:
  admissions.enforcer/disabled: 'true'
  vpa-webhook.io/version: 0.5.0
  vpa-webhook.io/settings: {{ pick . "updaterNamespace" "updaterUser" "featureGates" "mode" "fallback" "mutationPolicy" "manageVpas" | toJson | toJson }}
{{- end }}
