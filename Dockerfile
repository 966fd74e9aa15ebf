FROM python:3.13-slim

ENV PYTHONUNBUFFERED=1 \
    PIP_NO_CACHE_DIR=1 \
    PEERASSESS_BIND=0.0.0.0:8000 \
    PEERASSESS_DATA=/data

COPY requirements.txt /source/
RUN pip install --no-deps --requirement /source/requirements.txt
COPY . /source
RUN pip install --no-deps /source

RUN useradd --uid 10001 --create-home peerassess \
    && install --directory --owner peerassess --mode 700 /data
USER 10001
WORKDIR /data
VOLUME /data

EXPOSE 8000
CMD ["gunicorn", "--config", "python:peerassess.gunicorn"]
