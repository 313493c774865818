# The image of the Kubernetes jobs. From the repository's root:
#   docker build -f deploy/Dockerfile -t oncecheck:local .
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /checker ./cmd/checker

FROM debian:bookworm-slim
COPY --from=build /checker /usr/local/bin/checker
USER 65532:65532
ENTRYPOINT ["checker"]
