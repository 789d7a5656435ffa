# `vpa-webhook serve`. From the repository's root, after `npm ci` has built dist:
#   docker build -f infra/Dockerfile -t REGISTRY/vpa-webhook:VERSION .
# Nothing runs during the build, so `--platform` needs no emulator.
FROM gcr.io/distroless/nodejs24-debian13:nonroot@sha256:9eeb7f5887d0e239e78264b06f7f11d2e14be534050481803a9e4728fcdd278e

LABEL org.opencontainers.image.title="vpa-webhook" \
      org.opencontainers.image.description="The Vertical Pod Autoscaler's admission webhook" \
      org.opencontainers.image.licenses="Apache-2.0" \
      org.opencontainers.image.version="0.5.0"

COPY dist/cli /app/
COPY LICENSE dist/THIRD-PARTY-NOTICES.txt /app/

# A number, so that the kubelet can tell that it is not root.
USER 65532:65532
EXPOSE 8000 8944
ENTRYPOINT ["/nodejs/bin/node", "/app/index.mjs"]
CMD ["serve"]
