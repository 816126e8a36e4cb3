# Eigenwatch on PostgreSQL, with Prometheus, Alertmanager and Grafana. There are no default passwords:
# put EIGENWATCH_ADMIN_TOKEN, POSTGRES_PASSWORD and GRAFANA_PASSWORD in .env (see docs/install.md).
# It needs Compose 2.23.1 or later, for the `content` of a config.
name: eigenwatch

services:
  eigenwatch:
    build: .
    restart: unless-stopped
    stop_grace_period: 30s  # keep it above EIGENWATCH_DRAIN_SECONDS
    environment:
      EIGENWATCH_ADMIN_TOKEN: ${EIGENWATCH_ADMIN_TOKEN:?set it in .env to a long random secret}
      EIGENWATCH_DATABASE_URL: ${EIGENWATCH_DATABASE_URL:-postgresql://eigenwatch@postgres/eigenwatch}
      # Apart from the URL, so that no character in it needs escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env to a long random secret}
      # Every other setting (see docs/operations.md). An empty one keeps its default.
      EIGENWATCH_DATABASE_TIMEOUT: ${EIGENWATCH_DATABASE_TIMEOUT:-}
      EIGENWATCH_LOG_LEVEL: ${EIGENWATCH_LOG_LEVEL:-}
      EIGENWATCH_FUTURE_TOLERANCE: ${EIGENWATCH_FUTURE_TOLERANCE:-}
      EIGENWATCH_MAX_BODY_BYTES: ${EIGENWATCH_MAX_BODY_BYTES:-}
      EIGENWATCH_DRAIN_SECONDS: ${EIGENWATCH_DRAIN_SECONDS:-}
      EIGENWATCH_CONFIG: ${EIGENWATCH_CONFIG:-}
      EIGENWATCH_PUBLIC_URL: ${EIGENWATCH_PUBLIC_URL:-}
      EIGENWATCH_ENCODING: ${EIGENWATCH_ENCODING:-}
      EIGENWATCH_SOURCE_LEASE_SECONDS: ${EIGENWATCH_SOURCE_LEASE_SECONDS:-}
      EIGENWATCH_MQTT_URL: ${EIGENWATCH_MQTT_URL:-}
      EIGENWATCH_MQTT_USERNAME: ${EIGENWATCH_MQTT_USERNAME:-}
      EIGENWATCH_MQTT_PASSWORD: ${EIGENWATCH_MQTT_PASSWORD:-}
      EIGENWATCH_MQTT_CA_FILE: ${EIGENWATCH_MQTT_CA_FILE:-}
      EIGENWATCH_MQTT_CERT_FILE: ${EIGENWATCH_MQTT_CERT_FILE:-}
      EIGENWATCH_MQTT_KEY_FILE: ${EIGENWATCH_MQTT_KEY_FILE:-}
      EIGENWATCH_MQTT_CLIENT_ID: ${EIGENWATCH_MQTT_CLIENT_ID:-}
      EIGENWATCH_MQTT_TOPIC_PREFIX: ${EIGENWATCH_MQTT_TOPIC_PREFIX:-}
      EIGENWATCH_MQTT_LEASE_SECONDS: ${EIGENWATCH_MQTT_LEASE_SECONDS:-}
    ports:
      - 127.0.0.1:8000:8000
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: eigenwatch
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env to a long random secret}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that initialises a new volume listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, eigenwatch]
      interval: 5s
      retries: 12

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    configs:
      - source: eigenwatch_token
        target: /run/secrets/eigenwatch_token
    volumes:
      - ./deploy/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/rules.yml:/etc/prometheus/rules.yml:ro
      - prometheus:/prometheus
    ports:
      - 127.0.0.1:9090:9090

  alertmanager:
    image: prom/alertmanager:v0.28.1
    restart: unless-stopped
    volumes:
      - ./deploy/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
      - alertmanager:/alertmanager
    ports:
      - 127.0.0.1:9093:9093

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env to a long random secret}
    volumes:
      - ./deploy/grafana/datasources.yml:/etc/grafana/provisioning/datasources/eigenwatch.yml:ro
      - ./deploy/grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/eigenwatch.yml:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports:
      - 127.0.0.1:3000:3000

configs:
  eigenwatch_token:
    # A token with the read role can be made only once the service runs; until then the admin's serves.
    content: ${PROMETHEUS_TOKEN:-${EIGENWATCH_ADMIN_TOKEN}}

volumes:
  postgres:
  prometheus:
  alertmanager:
  grafana:
