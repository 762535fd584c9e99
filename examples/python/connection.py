"""A channel to the order service, and the details of its errors."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast
from urllib.parse import urlsplit

import grpc
from google.rpc.error_details_pb2 import ErrorInfo
from grpc_status import rpc_status

from tandem.inventory.v1.inventory_pb2 import Shortage
from tandem.order.v1.order_pb2_grpc import OrderServiceStub

SERVICE_CONFIG = Path(__file__).parent.parent / "service-config.json"

TOKEN = os.environ.get("TANDEM_TOKEN", "").strip()
METADATA = (("authorization", f"Bearer {TOKEN}"),) if TOKEN else ()


def connect() -> OrderServiceStub:
    """With the service config, gRPC itself repeats a call that is worth repeating."""
    url = urlsplit(os.environ.get("TANDEM_ORDERS_URL", "http://127.0.0.1:50051"))
    options = [
        ("grpc.service_config", SERVICE_CONFIG.read_text()),
        # Without pings, a quiet feed would wait for ever on a host that has vanished.
        ("grpc.keepalive_time_ms", 30_000),
    ]
    if url.scheme == "http":
        return OrderServiceStub(grpc.insecure_channel(url.netloc, options))
    ca_file = os.environ.get("TANDEM_TLS_CA")
    credentials = grpc.ssl_channel_credentials(Path(ca_file).read_bytes() if ca_file else None)
    return OrderServiceStub(grpc.secure_channel(url.netloc, credentials, options))


@dataclass
class Failure:
    message: str
    reason: str | None = None
    metadata: dict[str, str] = field(default_factory=dict)
    shortages: list[Shortage] = field(default_factory=list)

    @property
    def is_transient(self) -> bool:
        """Whether to repeat the call, with the same id. No reason means that no answer came."""
        return self.reason in (None, "OVERLOADED", "DATABASE_UNAVAILABLE", "INVENTORY_UNAVAILABLE")


def failure_of(error: grpc.RpcError) -> Failure:
    """Reads the details. Programs act on the reason; the message is for people."""
    failure = Failure(error.details() or "")
    status = rpc_status.from_call(cast(grpc.Call, error))
    for detail in status.details if status else []:
        if detail.Unpack(info := ErrorInfo()) and info.domain == "tandem":
            failure.reason, failure.metadata = info.reason, dict(info.metadata)
        elif detail.Unpack(shortage := Shortage()):
            failure.shortages.append(shortage)
    return failure
