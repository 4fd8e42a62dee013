# From the top of the checkout: docker build --file deploy/Dockerfile --tag flakewarden .
FROM python:3.12-slim AS build
COPY pyproject.toml README.md /source/
COPY bot /source/bot
COPY collectors /source/collectors
COPY templates /source/templates
RUN python -m venv /opt/flakewarden && /opt/flakewarden/bin/pip install --no-cache-dir "/source[postgres]"

FROM python:3.12-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /data flakewarden
COPY --from=build /opt/flakewarden /opt/flakewarden
ENV PATH=/opt/flakewarden/bin:$PATH
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=60s --start-period=60s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8080/healthz', timeout=20)"]
ENTRYPOINT ["flakewarden"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8080"]
