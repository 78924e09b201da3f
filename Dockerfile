FROM python:3.11-slim

WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY src src
RUN pip install --no-cache-dir --constraint constraints.txt ".[server]" \
    && useradd --create-home seabench \
    && install -d -m 700 -o seabench /data

USER seabench
WORKDIR /home/seabench
# Scoring once leaves Numba's compiled code in the image, for every container's first job.
ENV NUMBA_CACHE_DIR=/home/seabench/numba
RUN python -c "import pathlib, tempfile, seabench, seabench.simulate as s; \
scratch = tempfile.TemporaryDirectory(); \
made = s.simulate_task('usv-seg', pathlib.Path(scratch.name)); \
seabench.score('usv-seg', made.truth, made.entries[0])"
ENV SEABENCH_DATA=/data PYTHONUNBUFFERED=1
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["seabench"]
CMD ["serve", "--host", "0.0.0.0"]
