# Targets: server, server-python and learner. From the checkout's root:
#   docker build -f docker/Dockerfile --target server -t nlq-server .
ARG BASE=debian:bookworm-slim
# It installs the compiler, since Debian 12's is too old.
ARG MICROMAMBA=mambaorg/micromamba

FROM ${MICROMAMBA} AS micromamba

FROM ${BASE} AS build
WORKDIR /src
COPY --from=micromamba /bin/micromamba /usr/local/bin/
COPY run .
COPY cmake/install-toolchain cmake/
RUN ./run deps
COPY . .
ENV LANG=C.UTF-8
ARG NLQ_CMAKE
RUN --mount=type=cache,id=nlq-ccache,target=/root/.cache/ccache \
    ./run build nlq nlq-server && strip build/bin/nlq build/bin/nlq-server
# The packages that hold the system's libraries that the programs load.
RUN ldd build/bin/nlq build/bin/nlq-server | awk '$3 ~ "^(/usr)?/lib" { print "*/" $1 }' \
    | xargs dpkg-query --search | cut -d: -f1 | sort -u >/packages

FROM ${BASE} AS runtime
COPY --from=build /packages /usr/local/share/nlq/packages
COPY --from=build /src/build/libstdc++.so.6 /usr/local/lib/
RUN ldconfig && apt-get update \
    && xargs apt-get install -y --no-install-recommends ca-certificates \
       </usr/local/share/nlq/packages \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/* \
    && useradd --uid 10001 --no-log-init --home-dir /tmp nlq \
    && install -d -o nlq /results

FROM runtime AS learner
COPY --from=build /src/build/bin/nlq /usr/local/bin/
USER 10001:10001
WORKDIR /results
ENTRYPOINT ["nlq"]
CMD ["--help"]

FROM runtime AS server
# nlq is there for the health check.
COPY --from=build /src/build/bin/nlq /src/build/bin/nlq-server /usr/local/bin/
ENV NLQ_LISTEN=0.0.0.0:50051 NLQ_HEALTH_LISTEN=127.0.0.1:50052
EXPOSE 50051
HEALTHCHECK --interval=5s --timeout=5s --start-period=60s \
    CMD nlq health "$NLQ_HEALTH_LISTEN"
USER 10001:10001
WORKDIR /plants
ENTRYPOINT ["nlq-server"]
CMD ["plant.yaml"]

# An FMU from PythonFMU loads Python as a library.
FROM server AS server-python
USER root
RUN apt-get update \
    && apt-get install -y --no-install-recommends python3 python3-numpy \
    && apt-get install -y --no-install-recommends \
       "libpython$(python3 -c 'import sysconfig; print(sysconfig.get_python_version())')" \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/*
COPY server/python/nlq_plant /usr/lib/python3/dist-packages/nlq_plant
USER 10001:10001
