# From the repository's root, on a machine with no GPU:
#   docker build -f examples/deploy/Dockerfile -t sharpen .
#   docker run --rm --read-only --gpus all sharpen

FROM nvidia/cuda:13.0.0-devel-ubuntu24.04 AS build
WORKDIR /src
COPY . .
RUN scripts/install-packages
RUN cmake --preset release && cmake --build --preset release
RUN cmake --install build/release --prefix /opt/ktune
RUN cmake -S examples/deploy -B build/sharpen -G Ninja \
      -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH=/opt/ktune \
 && cmake --build build/sharpen \
 && cmake --install build/sharpen --prefix /opt/sharpen

# No toolkit, compiler, Clang or kernel source. The container runtime supplies the GPU's driver.
FROM ubuntu:24.04
RUN apt-get update \
 && apt-get install -y --no-install-recommends libfmt9 libsqlite3-0 libzstd1 \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/ktune/lib /opt/sharpen/lib
COPY --from=build /opt/sharpen /opt/sharpen
ENV KTUNE_BUNDLES=/opt/sharpen/share/sharpen/kernels.ktune \
    KTUNE_CACHE=off \
    KTUNE_COMPILE=never \
    KTUNE_DISABLE=hip,opencl \
    NVIDIA_DRIVER_CAPABILITIES=compute
USER 65534
CMD ["/opt/sharpen/bin/sharpen"]
