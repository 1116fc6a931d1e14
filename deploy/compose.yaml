# Ray, MLflow on PostgreSQL, and S3 on one machine. docs/deployment.md shows how to generate deploy/.env.
#   docker compose -f deploy/compose.yaml up --build --wait
name: sturdymt

x-storage: &storage
  STURDY_STORAGE: s3://sturdymt/storage
  AWS_ENDPOINT_URL: http://s3:8333

# .env does not call these AWS_*, or your shell's keys to a real account would take their place.
x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: ${S3_ACCESS_KEY:?generate deploy/.env as docs/deployment.md shows}
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?generate deploy/.env as docs/deployment.md shows}

x-ray-token: &ray-token
  RAY_AUTH_MODE: token
  RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?generate deploy/.env as docs/deployment.md shows}

x-sturdymt: &sturdymt
  build: {context: ..}
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-patience: &patience
  interval: 5s
  timeout: 10s
  retries: 6
  start_period: 2m

services:
  ray-head:
    <<: *sturdymt
    # With no cores to offer, the head runs the sweeps' drivers and trains nothing.
    command: ray start --block --head --port=6379 --dashboard-host=0.0.0.0 --num-cpus=0 --object-store-memory=1000000000
    environment:
      <<: [*storage, *s3-keys, *ray-token]
      MLFLOW_TRACKING_URI: http://mlflow:5000
    shm_size: 2gb
    ports: ["127.0.0.1:8265:8265"]
    healthcheck:
      <<: *patience
      test: [CMD, wget, -qO-, "http://127.0.0.1:8265/api/gcs_healthz"]
    depends_on:
      bucket: {condition: service_completed_successfully}
      mlflow: {condition: service_healthy}

  ray-worker:
    <<: *sturdymt
    command: ray start --block --address=ray-head:6379 --object-store-memory=1000000000
    environment:
      <<: [*storage, *s3-keys, *ray-token]
    cpus: ${WORKER_CPUS:-0}  # 0 is all of them
    shm_size: 8gb  # Ray's object store, and NCCL between GPUs
    healthcheck:
      <<: *patience
      test: [CMD, wget, -qO-, "http://127.0.0.1:52365/api/local_raylet_healthz"]
    depends_on:
      ray-head: {condition: service_healthy}

  mlflow:
    <<: *sturdymt
    command: mlflow server --host=0.0.0.0 --port=5000 --workers=2 --artifacts-destination=/home/sturdy/artifacts
    environment:
      # The password stays out of the URI, which MLflow hands on to its workers.
      MLFLOW_BACKEND_STORE_URI: postgresql+psycopg2://mlflow@postgres/mlflow
      PGPASSWORD: &database-password ${POSTGRES_PASSWORD:?generate deploy/.env as docs/deployment.md shows}
      # MLflow refuses a request for any other name, and its own list lacks the service's.
      MLFLOW_SERVER_ALLOWED_HOSTS: mlflow:5000,localhost:*,127.0.0.1:*
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"  # unused here, and it takes gigabytes of memory
    volumes: ["artifacts:/home/sturdy/artifacts"]
    ports: ["127.0.0.1:5000:5000"]
    networks: [default, database]
    healthcheck:
      <<: *patience
      test: [CMD, wget, -qO-, "http://127.0.0.1:5000/health"]
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_DB: mlflow
      POSTGRES_PASSWORD: *database-password
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [database]
    healthcheck:
      <<: *patience
      # Over TCP, because the server that sets up a new database listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=mlflow]

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # SeaweedFS's other services ask for no key, so they listen only inside the container.
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -volume.max=0
      -master.volumeSizeLimitMB=1024 -master.volumePreallocate=false -master.telemetry=false
      -s3 -s3.ip.bind=0.0.0.0 -s3.port=8333 -s3.port.iceberg=0
    environment: *s3-keys
    volumes: ["s3:/data"]
    ports: ["127.0.0.1:8333:8333"]
    stop_grace_period: 1m
    healthcheck:
      <<: *patience
      test: [CMD, wget, -qO-, "http://127.0.0.1:8333/healthz"]

  bucket:
    <<: *sturdymt
    restart: "no"
    command: [python, -c, "import s3fs; s3fs.S3FileSystem().makedirs('sturdymt', exist_ok=True)"]
    environment:
      <<: [*storage, *s3-keys]
    depends_on:
      s3: {condition: service_healthy}

networks:
  database: {internal: true}

volumes:
  artifacts:
  postgres:
  s3:
