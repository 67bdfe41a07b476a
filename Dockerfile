FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN .ci/release "linux/$TARGETARCH"

FROM scratch
ARG TARGETARCH
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/dist/mcp-conform_linux_$TARGETARCH /mcp-conform
USER 65532:65532
# Mount a writable directory here to keep report files.
WORKDIR /work
ENTRYPOINT ["/mcp-conform"]
