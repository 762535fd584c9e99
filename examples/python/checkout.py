"""Places an order and starts its payment: python checkout.py CART SKU QUANTITY"""

import argparse
import sys

import grpc

from connection import METADATA, connect, failure_of
from tandem.order.v1.order_pb2 import CreateOrderRequest, Order, StartPaymentRequest


def checkout(cart_id: str, sku: str, quantity: int) -> Order:
    orders = connect()
    request = CreateOrderRequest(
        # The id comes from the cart, so a second click or a restart gets the same order.
        request_id=f"checkout-{cart_id}",
        customer_id="customer-42",
        currency="EUR",
        lines=[CreateOrderRequest.Line(sku=sku, quantity=quantity, unit_price=1250)],  # in cents
    )
    order = orders.CreateOrder(request, metadata=METADATA)
    return orders.StartPayment(StartPaymentRequest(order_id=order.order_id), metadata=METADATA)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cart")
    parser.add_argument("sku")
    parser.add_argument("quantity", type=int)
    arguments = parser.parse_args()
    try:
        order = checkout(arguments.cart, arguments.sku, arguments.quantity)
    except grpc.RpcError as error:
        failure = failure_of(error)
        for short in failure.shortages:
            print(f"{short.sku}: {short.requested} wanted, {short.available} available")
        if failure.is_transient:
            sys.exit(f"no verdict, so check out the same cart again: {failure.message}")
        sys.exit(f"{failure.reason}: {failure.message}")
    print(f"placed {order.order_id}: collect {order.total} cents under {order.payment_id}")


if __name__ == "__main__":
    main()
