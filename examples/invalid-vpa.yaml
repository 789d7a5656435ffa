apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
metadata:
  name: reports
  namespace: store
spec:
  targetRef: { apiVersion: batch/v1, kind: CronJob, name: reports }
  resourcePolicy:
    containerPolicies:
      - containerName: "*"
        minAllowed: { cpu: "2", memory: 1.2Gi }
        maxAllowed: { cpu: 500m }
