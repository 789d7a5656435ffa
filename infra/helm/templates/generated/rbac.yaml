{{- /* Made from src/settings and src/manifests by `npm run generate`. */}}
{{- $settings := include "vpa-webhook.settings" . | fromJson }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: '{{ include "vpa-webhook.fullname" . }}-admission'
  labels:
    {{- include "vpa-webhook.labels" . | nindent 4 }}
rules:
  - apiGroups:
      - autoscaling.k8s.io
    resources:
      - verticalpodautoscalers
    verbs:
      - list
  - apiGroups:
      - ''
    resources:
      - limitranges
      - resourcequotas
    verbs:
      - list
  - apiGroups:
      - ''
    resources:
      - namespaces
    verbs:
      - get
  - apiGroups:
      - autoscaling
    resources:
      - horizontalpodautoscalers
    verbs:
      - list
  - apiGroups:
      - apps
    resources:
      - controllerrevisions
    verbs:
      - list
  - apiGroups:
      - apps
    resources:
      - deployments
      - replicasets
      - statefulsets
      - daemonsets
    verbs:
      - get
  - apiGroups:
      - ''
    resources:
      - replicationcontrollers
    verbs:
      - get
  - apiGroups:
      - batch
    resources:
      - jobs
      - cronjobs
    verbs:
      - get
  - apiGroups:
      - '*'
    resources:
      - '*/scale'
    verbs:
      - get
  - apiGroups:
      - apps
    resources:
      - deployments
      - replicasets
      - statefulsets
      - daemonsets
    verbs:
      - list
  - apiGroups:
      - ''
    resources:
      - replicationcontrollers
    verbs:
      - list
  - apiGroups:
      - batch
    resources:
      - jobs
      - cronjobs
    verbs:
      - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: '{{ include "vpa-webhook.fullname" . }}-admission'
  labels:
    {{- include "vpa-webhook.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: '{{ include "vpa-webhook.fullname" . }}-admission'
subjects:
  - kind: ServiceAccount
    name: '{{ include "vpa-webhook.serviceAccountName" . }}'
    namespace: '{{ .Release.Namespace }}'
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: '{{ include "vpa-webhook.fullname" . }}-heartbeat'
  namespace: {{ quote $settings.updaterNamespace }}
  labels:
    {{- include "vpa-webhook.labels" . | nindent 4 }}
rules:
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    verbs:
      - create
  - apiGroups:
      - coordination.k8s.io
    resources:
      - leases
    resourceNames:
      - vpa-admission-controller
    verbs:
      - get
      - update
      - delete
  - apiGroups:
      - ''
    resources:
      - configmaps
    resourceNames:
      - kube-root-ca.crt
    verbs:
      - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: '{{ include "vpa-webhook.fullname" . }}-heartbeat'
  namespace: {{ quote $settings.updaterNamespace }}
  labels:
    {{- include "vpa-webhook.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: '{{ include "vpa-webhook.fullname" . }}-heartbeat'
subjects:
  - kind: ServiceAccount
    name: '{{ include "vpa-webhook.serviceAccountName" . }}'
    namespace: '{{ .Release.Namespace }}'
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: '{{ include "vpa-webhook.fullname" . }}-pods'
  labels:
    {{- include "vpa-webhook.labels" . | nindent 4 }}
rules:
  - apiGroups:
      - ''
    resources:
      - pods
    verbs:
      - get
      - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: '{{ include "vpa-webhook.fullname" . }}-pods'
  labels:
    {{- include "vpa-webhook.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: '{{ include "vpa-webhook.fullname" . }}-pods'
subjects:
  - kind: ServiceAccount
    name: '{{ include "vpa-webhook.serviceAccountName" . }}'
    namespace: '{{ .Release.Namespace }}'
{{- if and (eq $settings.mode "enforce") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: '{{ include "vpa-webhook.fullname" . }}-lease'
  labels:
    {{- include "vpa-webhook.labels" . | nindent 4 }}
rules:
  - apiGroups:
      - admissionregistration.k8s.io
    resources:
      - mutatingwebhookconfigurations
    resourceNames:
      - zzz-vpa-webhook-helm
      - zzz-vpa-webhook
      - vpa-webhook-config
    verbs:
      - get
  - apiGroups:
      - apps
    resources:
      - deployments
    verbs:
      - list
{{- end }}
{{- if and (eq $settings.mode "enforce") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: '{{ include "vpa-webhook.fullname" . }}-lease'
  labels:
    {{- include "vpa-webhook.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: '{{ include "vpa-webhook.fullname" . }}-lease'
subjects:
  - kind: ServiceAccount
    name: '{{ include "vpa-webhook.serviceAccountName" . }}'
    namespace: '{{ .Release.Namespace }}'
{{- end }}
{{- if and (eq $settings.mode "enforce") (eq $settings.manageVpas "true") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: '{{ include "vpa-webhook.fullname" . }}-vpas'
  labels:
    {{- include "vpa-webhook.labels" . | nindent 4 }}
rules:
  - apiGroups:
      - autoscaling.k8s.io
    resources:
      - verticalpodautoscalers
    verbs:
      - get
      - list
      - watch
      - create
      - update
      - delete
  - apiGroups:
      - ''
    resources:
      - namespaces
    verbs:
      - list
      - watch
  - apiGroups:
      - apps
    resources:
      - deployments
      - statefulsets
      - daemonsets
    verbs:
      - list
      - watch
  - apiGroups:
      - batch
    resources:
      - cronjobs
    verbs:
      - list
      - watch
  - apiGroups:
      - argoproj.io
    resources:
      - rollouts
    verbs:
      - list
      - watch
{{- end }}
{{- if and (eq $settings.mode "enforce") (eq $settings.manageVpas "true") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: '{{ include "vpa-webhook.fullname" . }}-vpas'
  labels:
    {{- include "vpa-webhook.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: '{{ include "vpa-webhook.fullname" . }}-vpas'
subjects:
  - kind: ServiceAccount
    name: '{{ include "vpa-webhook.serviceAccountName" . }}'
    namespace: '{{ .Release.Namespace }}'
{{- end }}
{{- if and (eq $settings.mode "enforce") (eq $settings.fallback "auto") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: '{{ include "vpa-webhook.fullname" . }}-fallback'
  labels:
    {{- include "vpa-webhook.labels" . | nindent 4 }}
rules:
  - apiGroups:
      - autoscaling.k8s.io
    resources:
      - verticalpodautoscalers
    verbs:
      - list
  - apiGroups:
      - ''
    resources:
      - limitranges
      - resourcequotas
    verbs:
      - list
  - apiGroups:
      - ''
    resources:
      - namespaces
    verbs:
      - get
  - apiGroups:
      - autoscaling
    resources:
      - horizontalpodautoscalers
    verbs:
      - list
  - apiGroups:
      - apps
    resources:
      - controllerrevisions
    verbs:
      - list
  - apiGroups:
      - apps
    resources:
      - deployments
      - replicasets
      - statefulsets
      - daemonsets
    verbs:
      - get
      - list
  - apiGroups:
      - ''
    resources:
      - replicationcontrollers
    verbs:
      - get
      - list
  - apiGroups:
      - batch
    resources:
      - jobs
      - cronjobs
    verbs:
      - get
      - list
  - apiGroups:
      - '*'
    resources:
      - '*/scale'
    verbs:
      - get
  - apiGroups:
      - autoscaling.k8s.io
    resources:
      - verticalpodautoscalers
    verbs:
      - get
      - watch
      - patch
  - apiGroups:
      - ''
    resources:
      - pods
    verbs:
      - get
      - list
      - watch
  - apiGroups:
      - ''
    resources:
      - pods/eviction
      - events
    verbs:
      - create
  - apiGroups:
      - ''
    resources:
      - pods/resize
    verbs:
      - patch
  - apiGroups:
      - vpa-webhook.io
    resources:
      - sizingtables
    verbs:
      - list
{{- end }}
{{- if and (eq $settings.mode "enforce") (eq $settings.fallback "auto") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: '{{ include "vpa-webhook.fullname" . }}-fallback'
  labels:
    {{- include "vpa-webhook.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: '{{ include "vpa-webhook.fullname" . }}-fallback'
subjects:
  - kind: ServiceAccount
    name: '{{ include "vpa-webhook.serviceAccountName" . }}'
    namespace: '{{ .Release.Namespace }}'
{{- end }}
