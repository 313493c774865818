"""A Celery task. ACKS chooses when its message is acknowledged: early, late or reject."""

import os
import time
import urllib.request

from celery import Celery

acks = os.environ.get("ACKS", "early")
app = Celery("tasks", broker=os.environ["AMQP_URL"])
app.conf.update(
    task_default_queue=os.environ["QUEUE_NAME"],
    task_acks_late=acks != "early",
    task_reject_on_worker_lost=acks == "reject",
    worker_enable_remote_control=False,
)


@app.task
def charge(payment_id):
    time.sleep(0.1)  # Its own work.
    urllib.request.urlopen(os.environ["EFFECT_URL"], payment_id.encode(), timeout=10).close()
