# Limits keep their ratio to requests, and the policy keeps the sidecar as it is.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
  namespace: store
spec:
  replicas: 3
  selector:
    matchLabels: { app: shop }
  template:
    metadata:
      labels: { app: shop }
    spec:
      containers:
        - name: app
          image: example.com/shop:1.4
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { cpu: 200m, memory: 512Mi }
        - name: proxy
          image: example.com/proxy:2.0
          resources:
            requests: { cpu: 50m, memory: 64Mi }
            limits: { memory: 64Mi }
---
apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
metadata:
  name: shop
  namespace: store
spec:
  targetRef: { apiVersion: apps/v1, kind: Deployment, name: shop }
  updatePolicy: { updateMode: Recreate }
  resourcePolicy:
    containerPolicies:
      - containerName: app
        maxAllowed: { cpu: 500m }
      - containerName: proxy
        mode: "Off"
# In a cluster, upstream's recommender writes this.
status:
  recommendation:
    containerRecommendations:
      - containerName: app
        target: { cpu: 587m, memory: "548861636" }
