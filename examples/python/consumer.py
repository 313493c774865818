"""Charges each payment once. Take out the Idempotency-Key, and it does not.

checker verify --broker sqs -- python3 consumer.py
"""

import json
import os
import urllib.request

import boto3

# Before boto3 1.28, the endpoint has to be passed on by hand.
sqs = boto3.client("sqs", endpoint_url=os.environ["AWS_ENDPOINT_URL_SQS"])
queue = os.environ["QUEUE_URL"]

while True:
    for message in sqs.receive_message(QueueUrl=queue, WaitTimeSeconds=10).get("Messages", []):
        payment = json.loads(message["Body"])
        charge = urllib.request.Request(
            os.environ["EFFECT_URL"], json.dumps(payment).encode(), {"Idempotency-Key": payment["id"]}
        )
        urllib.request.urlopen(charge, timeout=10).close()
        sqs.delete_message(QueueUrl=queue, ReceiptHandle=message["ReceiptHandle"])
