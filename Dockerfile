FROM python:3.13-slim AS build
COPY . /source
RUN python -m venv /opt/inspector && /opt/inspector/bin/pip install --no-cache-dir "/source[bedrock,vertex]"

FROM python:3.13-slim
RUN useradd --create-home inspector && install --directory --owner inspector --mode 700 /data
COPY --from=build /opt/inspector /opt/inspector
ENV PATH=/opt/inspector/bin:$PATH INSPECTOR_DATA_DIR=/data PYTHONUNBUFFERED=1
USER inspector
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["prefix-inspector"]
CMD ["serve", "--host", "0.0.0.0"]
