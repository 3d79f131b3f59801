# A worker with Redis, Prometheus and Grafana, for a browser that is open on this machine.
# A browser's debugging port listens on loopback only, so every service shares the host's network, and
# listens on loopback too. Put REDIS_PASSWORD and GRAFANA_PASSWORD in deploy/.env.
name: cbq

x-local: &local
  network_mode: host
  restart: unless-stopped

services:
  redis:
    <<: *local
    image: redis:7.2
    command:
      - --bind
      - 127.0.0.1
      - --requirepass
      - ${REDIS_PASSWORD:?choose one of letters and digits}
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory-policy
      - noeviction
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      test: redis-cli ping | grep -q PONG
      interval: 5s
    volumes:
      - redis:/data

  worker:
    <<: *local
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    depends_on:
      redis:
        condition: service_healthy
    environment:
      CBQ_REDIS_URL: redis://:${REDIS_PASSWORD}@127.0.0.1:6379
      CBQ_LISTEN: 127.0.0.1:9477
      CBQ_PROMETHEUS_URL: http://127.0.0.1:9090
      CBQ_SITE: ${CBQ_SITE:-}
      CBQ_CDP_URL: ${CBQ_CDP_URL:-${CHATBOT_CDP_URL:-}}
      CBQ_WEB_URL: ${CBQ_WEB_URL:-${CHATBOT_WEB_URL:-}}
    volumes:
      - worker:/data

  prometheus:
    <<: *local
    image: prom/prometheus:v2.53.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=127.0.0.1:9090
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    <<: *local
    image: grafana/grafana:12.0.0
    environment:
      GF_SERVER_HTTP_ADDR: 127.0.0.1
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?choose one for the user admin}
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana

volumes:
  redis:
  worker:
  prometheus:
  grafana:
