# Gives the worker every GPU of this machine. It needs the NVIDIA Container Toolkit.
#   docker compose -f deploy/compose.yaml -f deploy/compose.gpu.yaml up --build --wait

x-cuda: &cuda
  args:
    TORCH: ${TORCH:-cu126}

services:
  ray-head:
    build: *cuda

  ray-worker:
    build: *cuda
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]
