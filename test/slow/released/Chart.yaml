apiVersion: v2
name: vpa-webhook
version: 0.3.0
appVersion: 0.3.0
