# What the chart of release 0.3.0 rendered from given.yaml. The test puts in a certificate of its own.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: "vpa-webhook"
  namespace: "vpa"
  labels:
    app.kubernetes.io/instance: vpa-webhook
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: vpa-webhook
    app.kubernetes.io/version: 0.3.0
    helm.sh/chart: vpa-webhook-0.3.0
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: "vpa-webhook"
      app.kubernetes.io/instance: "vpa-webhook"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "vpa-webhook"
  namespace: "vpa"
  labels:
    app.kubernetes.io/instance: vpa-webhook
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: vpa-webhook
    app.kubernetes.io/version: 0.3.0
    helm.sh/chart: vpa-webhook-0.3.0
---
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  name: "vpa-webhook-tls"
  namespace: "vpa"
  labels:
    app.kubernetes.io/instance: vpa-webhook
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: vpa-webhook
    app.kubernetes.io/version: 0.3.0
    helm.sh/chart: vpa-webhook-0.3.0
  annotations:
    vpa-webhook.io/issued: "ISSUED"
    vpa-webhook.io/validity-days: "3650"
data:
  ca.crt: CERTIFICATE
  tls.crt: CERTIFICATE
  tls.key: PRIVATE_KEY
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "vpa-webhook-admission"
  labels:
    app.kubernetes.io/instance: vpa-webhook
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: vpa-webhook
    app.kubernetes.io/version: 0.3.0
    helm.sh/chart: vpa-webhook-0.3.0
rules:
  - apiGroups:
      - autoscaling.k8s.io
    resources:
      - verticalpodautoscalers
    verbs:
      - list
  - apiGroups:
      - ""
    resources:
      - limitranges
      - resourcequotas
    verbs:
      - list
  - apiGroups:
      - ""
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
      - deployments
      - replicasets
      - statefulsets
      - daemonsets
    verbs:
      - get
  - apiGroups:
      - ""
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
      - "*"
    resources:
      - "*/scale"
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
      - ""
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
kind: ClusterRole
metadata:
  name: "vpa-webhook-pods"
  labels:
    app.kubernetes.io/instance: vpa-webhook
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: vpa-webhook
    app.kubernetes.io/version: 0.3.0
    helm.sh/chart: vpa-webhook-0.3.0
rules:
  - apiGroups:
      - ""
    resources:
      - pods
    verbs:
      - get
      - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "vpa-webhook-vpas"
  labels:
    app.kubernetes.io/instance: vpa-webhook
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: vpa-webhook
    app.kubernetes.io/version: 0.3.0
    helm.sh/chart: vpa-webhook-0.3.0
rules:
  - apiGroups:
      - autoscaling.k8s.io
    resources:
      - verticalpodautoscalers
    verbs:
      - get
      - list
      - create
      - update
      - delete
  - apiGroups:
      - ""
    resources:
      - namespaces
    verbs:
      - list
  - apiGroups:
      - apps
    resources:
      - deployments
      - statefulsets
      - daemonsets
    verbs:
      - list
  - apiGroups:
      - batch
    resources:
      - cronjobs
    verbs:
      - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "vpa-webhook-admission"
  labels:
    app.kubernetes.io/instance: vpa-webhook
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: vpa-webhook
    app.kubernetes.io/version: 0.3.0
    helm.sh/chart: vpa-webhook-0.3.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "vpa-webhook-admission"
subjects:
  - kind: ServiceAccount
    name: "vpa-webhook"
    namespace: "vpa"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "vpa-webhook-pods"
  labels:
    app.kubernetes.io/instance: vpa-webhook
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: vpa-webhook
    app.kubernetes.io/version: 0.3.0
    helm.sh/chart: vpa-webhook-0.3.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "vpa-webhook-pods"
subjects:
  - kind: ServiceAccount
    name: "vpa-webhook"
    namespace: "vpa"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "vpa-webhook-vpas"
  labels:
    app.kubernetes.io/instance: vpa-webhook
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: vpa-webhook
    app.kubernetes.io/version: 0.3.0
    helm.sh/chart: vpa-webhook-0.3.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "vpa-webhook-vpas"
subjects:
  - kind: ServiceAccount
    name: "vpa-webhook"
    namespace: "vpa"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "vpa-webhook-heartbeat"
  namespace: "vpa"
  labels:
    app.kubernetes.io/instance: vpa-webhook
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: vpa-webhook
    app.kubernetes.io/version: 0.3.0
    helm.sh/chart: vpa-webhook-0.3.0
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
  - apiGroups:
      - ""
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
  name: "vpa-webhook-heartbeat"
  namespace: "vpa"
  labels:
    app.kubernetes.io/instance: vpa-webhook
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: vpa-webhook
    app.kubernetes.io/version: 0.3.0
    helm.sh/chart: vpa-webhook-0.3.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "vpa-webhook-heartbeat"
subjects:
  - kind: ServiceAccount
    name: "vpa-webhook"
    namespace: "vpa"
---
apiVersion: v1
kind: Service
metadata:
  name: "vpa-webhook"
  namespace: "vpa"
  labels:
    app.kubernetes.io/instance: vpa-webhook
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: vpa-webhook
    app.kubernetes.io/version: 0.3.0
    helm.sh/chart: vpa-webhook-0.3.0
spec:
  selector:
    app.kubernetes.io/name: "vpa-webhook"
    app.kubernetes.io/instance: "vpa-webhook"
  ports:
    - { name: webhook, port: 443, targetPort: webhook }
    - { name: metrics, port: 8944, targetPort: metrics }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "vpa-webhook"
  namespace: "vpa"
  labels:
    app.kubernetes.io/instance: vpa-webhook
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: vpa-webhook
    app.kubernetes.io/version: 0.3.0
    helm.sh/chart: vpa-webhook-0.3.0
  annotations:
    vpa-webhook.io/auto-vpa: none
spec:
  replicas: 3
  selector:
    matchLabels:
      app.kubernetes.io/instance: vpa-webhook
      app.kubernetes.io/name: vpa-webhook
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: vpa-webhook
        app.kubernetes.io/managed-by: Helm
        app.kubernetes.io/name: vpa-webhook
        app.kubernetes.io/version: 0.3.0
        helm.sh/chart: vpa-webhook-0.3.0
      annotations:
        vpa-webhook.io/mode: "off"
    spec:
      serviceAccountName: "vpa-webhook"
      automountServiceAccountToken: true
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: webhook
          image: "registry.example/vpa-webhook:0.3.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --register-webhook=false
            - --port=10250
            - --address=:8944
            - --tls-cert-file=/etc/tls-certs/tls.crt
            - --tls-private-key=/etc/tls-certs/tls.key
            - --reload-cert=true
            - "--cpu-limit=remove"
            - "--guards=standard"
            - "--ignored-vpa-object-namespaces=kube-system"
            - "--kube-api-burst=600"
            - "--kube-api-qps=600"
            - "--manage-vpas=true"
            - "--status-lease-namespace=vpa"
            - "--window=Mon-Fri 22:00-06:00 Europe/Berlin"
          ports:
            - name: webhook
              containerPort: 10250
            - name: metrics
              containerPort: 8944
          readinessProbe:
            httpGet: { path: /healthz, port: webhook, scheme: HTTPS }
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: { path: /health-check, port: metrics }
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            preStop:
              sleep: { seconds: 5 }
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 100m
              memory: 192Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
                - ALL
            readOnlyRootFilesystem: true
          volumeMounts:
            - { name: tls, mountPath: /etc/tls-certs, readOnly: true }
      volumes:
        - name: tls
          secret:
            secretName: "vpa-webhook-tls"
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            { matchLabels: { "app.kubernetes.io/instance": "vpa-webhook", "app.kubernetes.io/name": "vpa-webhook" } }
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: zzz-vpa-webhook-helm
  labels:
    app.kubernetes.io/instance: vpa-webhook
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: vpa-webhook
    app.kubernetes.io/version: 0.3.0
    helm.sh/chart: vpa-webhook-0.3.0
  annotations:
    vpa-webhook.io/settings: '{"featureGates":"","manageVpas":"true","mode":"enforce","mutationPolicy":"false","updaterNamespace":"vpa","updaterUser":""}'
    vpa-webhook.io/version: 0.3.0
webhooks:
  - admissionReviewVersions:
      - v1
    clientConfig:
      caBundle: CERTIFICATE
      service:
        name: vpa-webhook
        namespace: vpa
        port: 443
    failurePolicy: Ignore
    matchConditions:
      - expression: request.resource.resource != 'pods' || object.metadata.?ownerReferences.orValue([]).filter(o,
          o.?controller.orValue(false)).exists(o, o.kind != 'Node' || o.apiVersion !=
          'v1')
        name: pod-has-a-controller
      - expression: request.resource.resource != 'leases' || object.metadata.?name.orValue('')
          == 'vpa-webhook-probe'
        name: lease-is-the-probe
      - expression: request.resource.resource != 'pods' || !(request.namespace == "vpa"
          && object.spec.?serviceAccountName.orValue('') == "vpa-webhook")
        name: pod-is-not-the-webhook
    name: sizer.vpa-webhook.io
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values:
            - kube-system
    reinvocationPolicy: IfNeeded
    rules:
      - apiGroups:
          - ""
        apiVersions:
          - v1
        operations:
          - CREATE
        resources:
          - pods
      - apiGroups:
          - autoscaling.k8s.io
        apiVersions:
          - "*"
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
    sideEffects: None
    timeoutSeconds: 5
  - admissionReviewVersions:
      - v1
    clientConfig:
      caBundle: CERTIFICATE
      service:
        name: vpa-webhook
        namespace: vpa
        port: 443
    failurePolicy: Ignore
    matchConditions:
      - expression: request.userInfo.username.matches('^system:serviceaccount:vpa:[^:]*(updater)[^:]*$')
          && request.userInfo.username.matches('^system:serviceaccount:vpa:[^:]*(vpa|vertical-pod-autoscaler)[^:]*$')
        name: caller-is-the-updater
    name: updater.vpa-webhook.io
    reinvocationPolicy: Never
    rules:
      - apiGroups:
          - ""
        apiVersions:
          - v1
        operations:
          - CREATE
        resources:
          - pods/eviction
      - apiGroups:
          - ""
        apiVersions:
          - v1
        operations:
          - UPDATE
        resources:
          - pods/resize
    sideEffects: None
    timeoutSeconds: 5
