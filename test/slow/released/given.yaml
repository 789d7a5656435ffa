image: { repository: registry.example/vpa-webhook }
replicaCount: 3
settings:
  guards: standard
  cpuLimit: remove
  window: Mon-Fri 22:00-06:00 Europe/Berlin
  ignoredNamespaces: [kube-system]
  manageVpas: true
  validationPolicy: false
