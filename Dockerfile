FROM python:3.13-slim AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY app app
COPY models models
COPY migrations migrations
RUN python -m venv /opt/eigenwatch \
    && /opt/eigenwatch/bin/pip install --no-cache-dir --constraint constraints.txt '.[mqtt,mysql,opcua,sparkplug]'

FROM python:3.13-slim
RUN useradd --uid 10001 --no-create-home eigenwatch \
    && install --directory --owner eigenwatch /data
COPY --from=build /opt/eigenwatch /opt/eigenwatch
ENV PATH=/opt/eigenwatch/bin:$PATH
ENV PYTHONUNBUFFERED=1
# The scoring code is compiled at the first start, for the processor that it finds.
ENV NUMBA_CACHE_DIR=/data/compiled
USER 10001
# Unless EIGENWATCH_DATABASE_URL says otherwise, the SQLite file goes in the working directory.
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import httpx; httpx.get('http://127.0.0.1:8000/readyz', trust_env=False).raise_for_status()"]
# This address is open to other machines, so the service starts only with EIGENWATCH_ADMIN_TOKEN set.
ENTRYPOINT ["eigenwatch"]
CMD ["serve", "--host", "0.0.0.0"]
