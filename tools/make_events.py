"""Writes events/: what AWS hands the functions, one sample for each quirk, signed as Fivetran signs."""

import base64
import hashlib
import hmac
import json
from datetime import datetime
from pathlib import Path

Json = dict[str, object]

FOLDER = Path(__file__).resolve().parent.parent / "events"
SIGNING_KEY = "demo-webhook-secret"

# The PostgreSQL connection of the simulator's sample company.
CONNECTION_ID = "amber_thistle"
CONNECTION_NAME = "store"
GROUP_ID = "quiet_meadow"
SERVICE = "postgres"

CREATED = "2026-06-02T08:30:11.204Z"
RECEIVED = datetime.fromisoformat("2026-06-02T08:30:12Z")
RECEIVED_MS = int(RECEIVED.timestamp()) * 1000
SYNC_ID = "5c1d7e42-93ab-4f06-8d27-e0b4a6f31c58"
REQUEST_ID = "d2f80b6a-41c7-4e95-b3a0-7c69e5184f2d"
CALLER = "203.0.113.24"
ACCOUNT = "111122223333"
REGION = "us-east-1"
API_ID = "k7q2m9x4ve"
URL_ID = "v3n8c5t1r6w0y2b7d4h9j5l1p8s3f6ga"


def compact(value: Json) -> str:
    return json.dumps(value, separators=(",", ":"))


def sign(body: str, key: str = SIGNING_KEY) -> str:
    return hmac.new(key.encode(), body.encode(), hashlib.sha256).hexdigest()


def sync_end(**changes: object) -> str:
    """A change to None leaves the field out."""
    fields: Json = {
        "event": "sync_end",
        "created": CREATED,
        "connector_type": SERVICE,
        "connector_id": CONNECTION_ID,
        "connector_name": CONNECTION_NAME,
        "sync_id": SYNC_ID,
        "destination_group_id": GROUP_ID,
        "data": {"status": "SUCCESSFUL"},
    }
    return compact({name: value for name, value in (fields | changes).items() if value is not None})


def dummy(event: str, group_field: str) -> str:
    """Fivetran's two test payloads name no real connection, and differ in what they call the group."""
    ids = {"connector_type": "_connector_type", "connector_id": "_connector_1", group_field: "_destination_1"}
    return compact({"event": event, "created": CREATED, **ids})


def headers(host: str, body: str, signature: str) -> dict[str, str]:
    return {
        "Content-Length": str(len(body.encode())),
        "Content-Type": "application/json",
        "Host": host,
        "X-Fivetran-Signature-256": signature,
        "X-Forwarded-For": CALLER,
        "X-Forwarded-Proto": "https",
    }


def rest_api(body: str) -> Json:
    """Payload format 1.0, which keeps the case of header names."""
    host = f"{API_ID}.execute-api.{REGION}.amazonaws.com"
    sent = headers(host, body, sign(body))
    return {
        "resource": "/webhook",
        "path": "/webhook",
        "httpMethod": "POST",
        "headers": sent,
        "multiValueHeaders": {name: [value] for name, value in sent.items()},
        "queryStringParameters": None,
        "multiValueQueryStringParameters": None,
        "pathParameters": None,
        "stageVariables": None,
        "requestContext": {
            "accountId": ACCOUNT,
            "apiId": API_ID,
            "domainName": host,
            "httpMethod": "POST",
            "identity": {"sourceIp": CALLER},
            "path": "/live/webhook",
            "protocol": "HTTP/1.1",
            "requestId": REQUEST_ID,
            "requestTimeEpoch": RECEIVED_MS,
            "resourceId": "w5e1zt",
            "resourcePath": "/webhook",
            "stage": "live",
        },
        "body": body,
        "isBase64Encoded": False,
    }


def http_api(body: str, *, signature: str | None = None, encoded: bool = False, function_url: bool = False) -> Json:
    """Payload format 2.0, which function URLs share."""
    if function_url:
        api, host, route, path = URL_ID, f"{URL_ID}.lambda-url.{REGION}.on.aws", "$default", "/"
    else:
        api, host, route, path = API_ID, f"{API_ID}.execute-api.{REGION}.amazonaws.com", "POST /webhook", "/webhook"
    return {
        "version": "2.0",
        "routeKey": route,
        "rawPath": path,
        "rawQueryString": "",
        "headers": {name.lower(): value for name, value in headers(host, body, signature or sign(body)).items()},
        "requestContext": {
            "accountId": "anonymous" if function_url else ACCOUNT,
            "apiId": api,
            "domainName": host,
            "domainPrefix": api,
            "http": {"method": "POST", "path": path, "protocol": "HTTP/1.1", "sourceIp": CALLER, "userAgent": ""},
            "requestId": REQUEST_ID,
            "routeKey": route,
            "stage": "$default",
            "time": RECEIVED.strftime("%d/%b/%Y:%H:%M:%S %z"),
            "timeEpoch": RECEIVED_MS,
        },
        "body": base64.b64encode(body.encode()).decode() if encoded else body,
        "isBase64Encoded": encoded,
    }


def queued_sync() -> Json:
    """What the webhook queues for a successful sync."""
    occasion = {"created": CREATED, "sync_id": SYNC_ID}
    body = compact({"connection": CONNECTION_ID, "news": "synced", "occasion": occasion, "hops": 0})
    record = {
        "messageId": REQUEST_ID,
        "receiptHandle": "sample-receipt-handle",
        "body": body,
        "attributes": {
            "ApproximateReceiveCount": "1",
            "ApproximateFirstReceiveTimestamp": str(RECEIVED_MS),
            "SentTimestamp": str(RECEIVED_MS),
            "SequenceNumber": "18894630157302841344",
            "MessageGroupId": CONNECTION_ID,
            "MessageDeduplicationId": hashlib.sha256(body.encode()).hexdigest(),
        },
        "messageAttributes": {},
        "md5OfBody": hashlib.md5(body.encode(), usedforsecurity=False).hexdigest(),
        "eventSource": "aws:sqs",
        "eventSourceARN": f"arn:aws:sqs:{REGION}:{ACCOUNT}:fivetran-lineage-Queue.fifo",
        "awsRegion": REGION,
    }
    return {"Records": [record]}


def schedule() -> Json:
    return {
        "version": "0",
        "id": REQUEST_ID,
        "detail-type": "Scheduled Event",
        "source": "aws.events",
        "account": ACCOUNT,
        "time": RECEIVED.strftime("%Y-%m-%dT%H:%M:%SZ"),
        "region": REGION,
        "resources": [f"arn:aws:events:{REGION}:{ACCOUNT}:rule/fivetran-lineage-WorkerFunctionSchedule"],
        "detail": {},
    }


def samples() -> dict[str, Json]:
    synced = sync_end()
    return {
        "http-api": http_api(synced),
        "rest-api-mixed-case-header": rest_api(synced),
        "function-url": http_api(synced, function_url=True),
        "base64-body": http_api(synced, encoded=True),
        "upper-case-signature": http_api(synced, signature=sign(synced).upper()),
        "wrong-signature": http_api(synced, signature=sign(synced, key="another-secret")),
        "creation-probe": http_api(dummy("test_event", "group_id")),
        "test-payload": http_api(dummy("sync_end", "destination_group_id")),
        "failed-sync": http_api(sync_end(data={"status": "FAILURE_WITH_TASK", "taskType": "reconnect"})),
        "no-sync-id": http_api(sync_end(sync_id=None)),
        "worker-sqs": queued_sync(),
        "worker-schedule": schedule(),
    }


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    for name, event in samples().items():
        (FOLDER / f"{name}.json").write_text(json.dumps(event, indent=2) + "\n")


if __name__ == "__main__":
    main()
