"""Prints every order event, and goes on where it left off: python feed.py CURSOR_FILE"""

import random
import sys
import time
from pathlib import Path

import grpc

from connection import METADATA, connect, failure_of
from tandem.order.v1.order_pb2 import OrderEventKind, WatchOrderEventsRequest


def follow(cursor_file: Path) -> None:
    orders = connect()
    while True:
        cursor = cursor_file.read_text() if cursor_file.exists() else ""
        request = WatchOrderEventsRequest(cursor=cursor)
        try:
            for response in orders.WatchOrderEvents(request, metadata=METADATA):
                for event in response.events:
                    print(
                        event.order_id, event.version, OrderEventKind.Name(event.kind), flush=True
                    )
                # A crash just here prints those events again. To act on each exactly once, store
                # the cursor in the same transaction as their effects.
                draft = cursor_file.with_name(cursor_file.name + ".new")
                draft.write_text(response.cursor)
                draft.replace(cursor_file)
        except grpc.RpcError as error:
            failure = failure_of(error)
            if not failure.is_transient:
                sys.exit(f"{failure.reason}: {failure.message}")
            print(f"resuming after: {failure.message}", file=sys.stderr)
        time.sleep(random.uniform(0.5, 1.5))


if __name__ == "__main__":
    follow(Path(sys.argv[1]))
