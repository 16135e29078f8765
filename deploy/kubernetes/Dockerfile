# 'make image-kube' builds the binary, and then this.
FROM scratch
ARG TARGETARCH
COPY bin/linux_${TARGETARCH:-amd64}/berth-kube /usr/bin/berth-kube
USER 65532:65532
ENTRYPOINT ["/usr/bin/berth-kube"]
