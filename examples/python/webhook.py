"""Records a payment provider's notifications: WEBHOOK_SECRET=... python webhook.py PORT"""

import hmac
import os
import sys
from http import HTTPStatus
from wsgiref.simple_server import make_server
from wsgiref.types import StartResponse, WSGIEnvironment

import grpc
from google.protobuf import json_format

from connection import METADATA, connect, failure_of
from tandem.order.v1.order_pb2 import PaymentOutcome, RecordPaymentRequest

MAX_BODY_BYTES = 4096
SECRET = os.environ["WEBHOOK_SECRET"].encode()
orders = connect()


def record(body: bytes, signature: str) -> tuple[HTTPStatus, str]:
    # Each provider has its own signature and body. Tandem trusts what you pass on, so check them.
    if not hmac.compare_digest(
        hmac.digest(SECRET, body, "sha256").hex().encode(), signature.encode()
    ):
        return HTTPStatus.FORBIDDEN, "bad signature"
    try:
        payment = json_format.Parse(body, RecordPaymentRequest())
        # A provider_reference counts once, however often the provider sends it.
        reply = orders.RecordPayment(payment, metadata=METADATA)
    except (json_format.ParseError, UnicodeDecodeError) as error:
        return HTTPStatus.BAD_REQUEST, str(error)
    except grpc.RpcError as error:
        # Never 200 for money that is not on record: the provider must send it again.
        failure = failure_of(error)
        if failure.is_transient:
            return HTTPStatus.SERVICE_UNAVAILABLE, failure.message
        return HTTPStatus.UNPROCESSABLE_ENTITY, f"{failure.reason}"
    outcome = PaymentOutcome.Name(reply.outcome)
    return HTTPStatus.OK, f"{outcome} (duplicate)" if reply.duplicate else outcome


def application(request: WSGIEnvironment, respond: StartResponse) -> list[bytes]:
    length = request.get("CONTENT_LENGTH", "")
    body = request["wsgi.input"].read(min(int(length), MAX_BODY_BYTES) if length.isdecimal() else 0)
    status, text = record(body, request.get("HTTP_X_SIGNATURE", ""))
    respond(f"{status.value} {status.phrase}", [("Content-Type", "text/plain; charset=utf-8")])
    return [text.encode()]


if __name__ == "__main__":
    with make_server("127.0.0.1", int(sys.argv[1]), application) as server:
        print(f"http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()
