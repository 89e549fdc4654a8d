# A team server. Put INSPECTOR_SECRET_KEY and POSTGRES_PASSWORD in .env first: see docs/running.md.
x-inspector: &inspector
  build: .
  init: true
  restart: unless-stopped
  environment:
    DATABASE_URL: postgresql://inspector:${POSTGRES_PASSWORD:?set it in .env}@postgres/inspector
    REDIS_URL: redis://redis
    INSPECTOR_SECRET_KEY: ${INSPECTOR_SECRET_KEY:?set it in .env}
    INSPECTOR_OLD_SECRET_KEYS: ${INSPECTOR_OLD_SECRET_KEYS:-}
    INSPECTOR_PUBLIC_URL: ${INSPECTOR_PUBLIC_URL:-}
    INSPECTOR_UPSTREAM_URL: ${INSPECTOR_UPSTREAM_URL:-}
    INSPECTOR_BEDROCK_URL: ${INSPECTOR_BEDROCK_URL:-}
    INSPECTOR_BEDROCK_MANTLE_URL: ${INSPECTOR_BEDROCK_MANTLE_URL:-}
    INSPECTOR_VERTEX_URL: ${INSPECTOR_VERTEX_URL:-}
    INSPECTOR_FOUNDRY_URL: ${INSPECTOR_FOUNDRY_URL:-}
    INSPECTOR_GOOGLE_TOKEN_URL: ${INSPECTOR_GOOGLE_TOKEN_URL:-}
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }

services:
  web:
    <<: *inspector
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["web:/data"] # Recorded calls wait here while the database is away.
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://localhost:8000/healthz')"]

  worker:
    <<: *inspector
    command: [worker]

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: inspector
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=localhost, --username=inspector]
      interval: 3s
      retries: 20

  redis:
    image: redis:7.0
    restart: unless-stopped
    command: [redis-server, --save, ""] # It holds only job ids, which are sent again when lost.

volumes:
  postgres:
  web:
