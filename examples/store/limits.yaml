apiVersion: v1
kind: LimitRange
metadata:
  name: limits
  namespace: store
spec:
  limits:
    - type: Container
      max: { memory: 2560Mi }
