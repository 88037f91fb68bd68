# The sidecar that runs specc as an Argo CD plugin. This project's tests do not build it. From the repository's root:
#   docker build -f deploy/argocd/Dockerfile -t registry.example.com/specc:1 .
FROM python:3.12-slim AS build
WORKDIR /src
COPY pyproject.toml README.md ./
COPY schemas schemas
COPY specc specc
# pip compiles the modules now, which matters because the root file system will be read-only.
RUN python -m venv /opt/specc && /opt/specc/bin/pip install --no-cache-dir .

FROM python:3.12-slim
COPY --from=build /opt/specc /opt/specc
ENV PATH=/opt/specc/bin:$PATH HOME=/home/argocd
RUN mkdir -p /home/argocd/cmp-server/config /home/argocd/cmp-server/plugins
# Argo CD requires this user. The pod supplies the command, argocd-cmp-server, and mounts plugin.yaml.
USER 999
