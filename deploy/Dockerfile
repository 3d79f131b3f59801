# From the repository's root: docker build -f deploy/Dockerfile -t cbq .
# The image has neither a browser nor a Redis: give it CBQ_CDP_URL and CBQ_REDIS_URL.
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /out/cbq ./cmd/cbq && mkdir /out/data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/cbq /usr/local/bin/cbq
COPY --from=build --chown=nonroot:nonroot /out/data /data
ENV CBQ_DATA_DIR=/data
VOLUME /data
ENTRYPOINT ["/usr/local/bin/cbq"]
CMD ["worker", "--json"]
