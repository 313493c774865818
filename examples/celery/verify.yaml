# ACKS=late checker verify examples/celery/verify.yaml
name: celery
broker: rabbitmq
command: python3 -m celery --app tasks worker --concurrency 1 --without-gossip --without-mingle --without-heartbeat
pass_env: ACKS
env:
  PYTHONDONTWRITEBYTECODE: 1
message:
  body: '[["{{id}}"], {}, {}]'
  content_type: application/json
  content_encoding: utf-8
  headers:
    task: tasks.charge
    id: "{{id}}"
