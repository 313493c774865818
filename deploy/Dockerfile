# The image of the Kubernetes jobs. From the repository's root:
#   docker build -f deploy/Dockerfile -t oncecheck:local .
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /checker ./cmd/checker

FROM debian:bookworm-slim
# For TLS to a real service with --endpoint. The slim image has no certificates.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /checker /usr/local/bin/checker
USER 65532:65532
ENTRYPOINT ["checker"]
