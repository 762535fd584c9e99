//! The ids that the service makes. An order's other ids follow from its own, so none needs an index.

use tandem_proto::ORDER_ID_PREFIX;
use tandem_shared::Id;

const PAYMENT_PREFIX: &str = "pay_";

/// In ASCII order, and without the letters that are misread.
const DIGITS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";

/// Ids sort in commit order: 55 bits of the commit's number, 10 of the place in it, and 35 at random.
pub fn order_id(commit: i64, place: u16, random: u64) -> Id {
    let bits = u128::from(commit.unsigned_abs()) << 45
        | u128::from(place) << 35
        | u128::from(random >> 29);
    let mut id = Id::const_new(ORDER_ID_PREFIX);
    id.extend(
        (0..20)
            .rev()
            .map(|digit| char::from(DIGITS[(bits >> (5 * digit)) as usize & 31])),
    );
    id
}

pub fn payment_id(order_id: &str) -> Id {
    [PAYMENT_PREFIX, digits(order_id)].into_iter().collect()
}

/// The order that would have this payment id, if it has started a payment.
pub fn order_of_payment(payment_id: &str) -> Id {
    [
        ORDER_ID_PREFIX,
        payment_id.strip_prefix(PAYMENT_PREFIX).unwrap_or_default(),
    ]
    .into_iter()
    .collect()
}

pub fn return_id(order_id: &str, number: usize) -> Id {
    format!("ret_{}_{number}", digits(order_id)).into()
}

fn digits(order_id: &str) -> &str {
    order_id.strip_prefix(ORDER_ID_PREFIX).unwrap_or(order_id)
}
