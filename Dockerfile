FROM python:3.11-slim

WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY src src
RUN pip install --no-cache-dir --constraint constraints.txt ".[server]" \
    && useradd --create-home seabench \
    && install -d -m 700 -o seabench /data

USER seabench
WORKDIR /home/seabench
ENV SEABENCH_DATA=/data PYTHONUNBUFFERED=1
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["seabench"]
CMD ["serve", "--host", "0.0.0.0"]
