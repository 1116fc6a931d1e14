# One image for Ray's head, its workers and the MLflow server. See docs/deployment.md.
#   docker build --tag sturdymt:cpu .
#   docker build --tag sturdymt:cu126 --build-arg TORCH=cu126 .
# It needs no CUDA base: torch's wheels bring the CUDA libraries, and the container runtime brings the driver.
FROM python:3.11-slim-bookworm

# A workspace is a git repository, and the health checks of KubeRay and Compose call wget.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git wget \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /usr/src/sturdymt
COPY constraints.txt ./

# A build on PyTorch's index: cpu, cu126, cu130, ...
ARG TORCH=cpu
# Only torch itself comes from that index. CTranslate2 loads cuBLAS 12, which torch brings only in a CUDA 12 build.
RUN pip install --no-cache-dir --constraint constraints.txt --no-deps \
        --index-url "https://download.pytorch.org/whl/${TORCH}" torch \
    && pip install --no-cache-dir --constraint constraints.txt torch \
    && case "${TORCH}" in cu13*) pip install --no-cache-dir nvidia-cublas-cu12==12.9.3.13 ;; esac

# The libraries get a layer of their own, which a change to the code does not rebuild. MLflow needs psycopg2 to
# reach PostgreSQL.
COPY pyproject.toml ./
RUN python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" \
        > requirements.txt \
    && pip install --no-cache-dir --constraint constraints.txt --requirement requirements.txt 'psycopg2-binary>=2.9.13,<3'

COPY . .
RUN pip install --no-cache-dir --constraint constraints.txt '.[hf]' && pip check

# Without ray_bootstrap_config.yaml, Ray's head asks three clouds' metadata services where it is.
RUN useradd --uid 1000 --user-group --create-home sturdy \
    && echo '{}' > /home/sturdy/ray_bootstrap_config.yaml \
    && install --directory --owner sturdy --group sturdy /home/sturdy/artifacts

# Ray and MLflow start without importing sturdymt, so they need the settings of its environment.py from here.
ENV DVC_NO_ANALYTICS=1 \
    HF_HUB_DISABLE_TELEMETRY=1 \
    MLFLOW_DISABLE_TELEMETRY=true \
    MLFLOW_MODEL_CATALOG_URI="" \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=disabled
# CTranslate2 looks for cuBLAS on the library path, and some Kubernetes clusters mount the driver at /usr/local/nvidia.
# On a GPU, torch would compile a few kernels with Triton, which needs a C compiler. Its built-in ones need none.
ENV HOME=/home/sturdy \
    LD_LIBRARY_PATH=/usr/local/lib/python3.11/site-packages/nvidia/cublas/lib:/usr/local/nvidia/lib64 \
    PYTHONUNBUFFERED=1 \
    TORCH_DISABLE_NATIVE_JIT=1

# A number, because Kubernetes cannot tell from a name that the user is not root.
USER 1000:1000
WORKDIR /home/sturdy
CMD ["sturdy", "--help"]
