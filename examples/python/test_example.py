"""Runs the example as its reader would, against the services that `check` starts."""

import hmac
import json
import os
import subprocess
import sys
import tempfile
import time
import unittest
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import grpc

from connection import connect
from tandem.order.v1.order_pb2 import CreateOrderRequest

SECRET = b"test-secret"
os.environb[b"WEBHOOK_SECRET"] = SECRET


def tandem(*arguments: str) -> dict[str, Any]:
    return dict(json.loads(subprocess.check_output(["tandem", "--json", *arguments])))


def checkout(*arguments: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "checkout.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@contextmanager
def running(*arguments: str) -> Iterator[Callable[[], str]]:
    """Gives a function that reads the script's next line."""
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, text=True) as child:
        stdout = child.stdout
        assert stdout
        try:
            yield lambda: stdout.readline().strip()
        finally:
            child.terminate()


def notify(url: str, secret: bytes, payment_id: str) -> tuple[int, str]:
    payment = {
        "payment_id": payment_id,
        "provider_reference": f"charge-{payment_id}",
        "amount": 2500,
    }
    body = json.dumps(payment | {"currency": "EUR"}).encode()
    headers = {"X-Signature": hmac.digest(secret, body, "sha256").hex()}
    try:
        with urlopen(Request(url, body, headers)) as reply:
            return reply.status, reply.read().decode()
    except HTTPError as refusal:
        return refusal.code, refusal.read().decode()


class Example(unittest.TestCase):
    def test_an_order_is_placed_once_paid_once_and_seen_in_the_feed(self) -> None:
        tandem("stock", "set", "MUG", "3")
        printed = [checkout("1", "MUG", "2").stdout for _ in range(2)]
        order = tandem("order", "get", "--request-id", "checkout-1")
        order_id, payment_id = order["order_id"], order["payment_id"]
        self.assertEqual(
            printed, [f"placed {order_id}: collect 2500 cents under {payment_id}\n"] * 2
        )

        with running("webhook.py", "0") as read:
            url = read()
            replies = [notify(url, key, payment_id) for key in (b"wrong", SECRET, SECRET)]
            replies.append(notify(url, SECRET, "unknown"))
        self.assertEqual(
            replies,
            [
                (403, "bad signature"),
                (200, "PAYMENT_OUTCOME_APPLIED"),
                (200, "PAYMENT_OUTCOME_APPLIED (duplicate)"),
                (422, "UNKNOWN_ORDER"),
            ],
        )

        cursor = Path(self.enterContext(tempfile.TemporaryDirectory()), "cursor")
        with running("feed.py", str(cursor)) as read:
            for event in (
                "2 ORDER_EVENT_KIND_PLACED",
                "3 ORDER_EVENT_KIND_PAYMENT_STARTED",
                "4 ORDER_EVENT_KIND_PAYMENT_RECORDED",
            ):
                self.assertEqual(read(), f"{order_id} {event}")
            while not cursor.exists():
                time.sleep(0.01)
        tandem("order", "ship", order_id)
        with running("feed.py", str(cursor)) as read:
            self.assertEqual(read(), f"{order_id} 5 ORDER_EVENT_KIND_SHIPPED")

    def test_a_shortage_is_read_from_the_error_details(self) -> None:
        tandem("stock", "set", "TEA", "1")

        refused = checkout("2", "TEA", "2")

        self.assertEqual((refused.returncode, refused.stdout), (1, "TEA: 2 wanted, 1 available\n"))
        self.assertRegex(refused.stderr, "^OUT_OF_STOCK: ")

    def test_the_service_config_repeats_a_call_unchanged(self) -> None:
        received: list[bytes] = []
        refusals = [grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.RESOURCE_EXHAUSTED]

        def create_order(request: bytes, context: grpc.ServicerContext) -> bytes:
            received.append(request)
            if refusals:
                context.abort(refusals.pop(), "not yet")
            return b""

        method: grpc.RpcMethodHandler[bytes, bytes]
        method = grpc.unary_unary_rpc_method_handler(create_order)
        methods = {"CreateOrder": method}
        service = grpc.method_handlers_generic_handler("tandem.order.v1.OrderService", methods)
        server = grpc.server(ThreadPoolExecutor(), [service])
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        self.addCleanup(server.stop, None)
        request = CreateOrderRequest(request_id="cart-1")

        with patch.dict(os.environ, TANDEM_ORDERS_URL=f"http://127.0.0.1:{port}"):
            connect().CreateOrder(request)

        self.assertEqual(received, [request.SerializeToString()] * 3)
