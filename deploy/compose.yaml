# Put your flakewarden.toml, and a .env made from env.example, beside this file. Then: docker compose up --detach
name: flakewarden

services:
  flakewarden:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [serve, --host, 0.0.0.0, --port, "8080"] # add --apply to let it write to GitHub
    env_file: .env
    environment:
      FLAKEWARDEN_DB: postgresql://flakewarden@database/flakewarden
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      FLAKEWARDEN_PASSWORD: ${FLAKEWARDEN_PASSWORD:?set it in .env}
    ports:
      - 127.0.0.1:8080:8080 # put a proxy with TLS in front of it
    volumes:
      - data:/data
      - type: bind
        source: ./flakewarden.toml
        target: /data/flakewarden.toml
        read_only: true
    depends_on:
      database:
        condition: service_healthy
    init: true
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 1m
    restart: unless-stopped

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: flakewarden
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, flakewarden]
      interval: 5s
      retries: 20
    restart: unless-stopped

volumes:
  data:
  database:
