# For machines with an NVIDIA GPU and the NVIDIA Container Toolkit. PyTorch's wheel brings its own CUDA libraries.
FROM python:3.11-slim-bookworm

# MuJoCo loads OpenGL when it is imported; EGL needs no display. compile=true needs the compiler.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libegl1 libgl1 g++ \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/o2o
COPY pyproject.toml constraints.txt README.md ./
COPY configs configs
COPY o2o o2o
RUN pip install --no-cache-dir --constraint constraints.txt .

# Runs, datasets and caches all go to the mounted folder, so they outlive the container.
ENV MUJOCO_GL=egl \
    MINARI_DATASETS_PATH=/data/minari \
    O2O_CACHE_DIR=/data/cache \
    HF_HOME=/data/huggingface
WORKDIR /data
ENTRYPOINT ["o2o"]
CMD ["train"]
