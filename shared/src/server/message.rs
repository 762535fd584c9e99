//! Receives a call's one message whole, within limits on its size, its time and all such bytes at once.

use std::time::Duration;

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};
use tandem_proto::MAX_MESSAGE_BYTES;

use super::admission::{Budget, refuse};
use crate::{Failure, access::Priority, input::MAX_ENTRIES};

/// A flag for compression, then the length.
const HEADER_BYTES: usize = 5;
const MAX_ARRIVING_BYTES: usize = 48 << 20;
const TIME_LIMIT: Duration = Duration::from_secs(20);

/// Decoding costs up to 50 times a message's size, if it is all empty entries. Below this size that is
/// harmless, and the usual checks name the field.
const COUNT_FIELDS_ABOVE_BYTES: usize = 256 << 10;

pub async fn receive(
    mut body: Incoming,
    arriving: &Budget,
    priority: Priority,
) -> Result<Bytes, Failure> {
    let receive_all = async {
        let mut share = arriving.share();
        let mut message = Vec::new();
        while let Some(frame) = body.frame().await {
            let Ok(data) = frame.map_err(|_| invalid("was cut off"))?.into_data() else {
                break;
            };
            // Nearly every message comes in one piece, and is then neither copied nor waited for.
            if message.is_empty() && declared_length(&data) == Some(data.len()) {
                return Ok(data);
            }
            if !share.grow(data.len(), MAX_ARRIVING_BYTES) {
                return Err(refuse(priority));
            }
            message.extend_from_slice(&data);
            match declared_length(&message) {
                Some(length) if length > HEADER_BYTES + MAX_MESSAGE_BYTES => {
                    let length = length - HEADER_BYTES;
                    return Err(invalid(&format!(
                        "is {length} bytes long, and the limit is {MAX_MESSAGE_BYTES}"
                    )));
                }
                Some(length) if message.len() >= length => {
                    message.truncate(length);
                    return check_entries(message.into());
                }
                _ => {}
            }
        }
        Err(invalid("was cut off"))
    };
    let received = tokio::time::timeout(TIME_LIMIT, receive_all).await;
    received.unwrap_or_else(|_| Err(invalid("took too long to arrive")))
}

fn declared_length(start: &[u8]) -> Option<usize> {
    let [_, length @ ..] = *start.first_chunk::<HEADER_BYTES>()?;
    Some(HEADER_BYTES + u32::from_be_bytes(length) as usize)
}

fn check_entries(message: Bytes) -> Result<Bytes, Failure> {
    let content = message.get(HEADER_BYTES..).unwrap_or_default();
    if content.len() > COUNT_FIELDS_ABOVE_BYTES && has_long_list(content, 3) {
        return Err(invalid(&format!(
            "has a list of far more than {MAX_ENTRIES} entries, which is the limit"
        )));
    }
    Ok(message)
}

/// Walks fields without a schema. Text may look like fields too, but no valid text is long enough to count.
fn has_long_list(mut message: &[u8], depth: u32) -> bool {
    let mut fields = 0;
    while let Ok((tag, wire_type)) = decode_key(&mut message) {
        if wire_type == WireType::LengthDelimited {
            let length = decode_varint(&mut message)
                .ok()
                .and_then(|length| usize::try_from(length).ok());
            let Some(field) = length.and_then(|length| message.split_off(..length)) else {
                break;
            };
            fields += 1;
            if fields > 4 * MAX_ENTRIES || (depth > 1 && has_long_list(field, depth - 1)) {
                return true;
            }
        } else if skip_field(wire_type, tag, &mut message, DecodeContext::default()).is_err() {
            break;
        }
    }
    false
}

fn invalid(problem: &str) -> Failure {
    Failure::invalid("message", problem)
}

#[cfg(test)]
mod tests {
    use prost::Message;
    use tandem_proto::inventory::v1::{
        BatchApplyRequest, ReserveRequest, batch_apply_request as batch,
    };

    use super::*;

    #[test]
    fn a_flood_of_empty_lines_is_seen_before_it_is_decoded() {
        let batch = |operations, lines| {
            let reserve = ReserveRequest {
                lines: vec![Default::default(); lines],
                ..Default::default()
            };
            let operation = Some(batch::operation::Operation::Reserve(reserve));
            let operations = vec![
                batch::Operation {
                    operation,
                    ..Default::default()
                };
                operations
            ];
            BatchApplyRequest { operations }.encode_to_vec()
        };
        assert!(has_long_list(&batch(1, 200_000), 3));
        assert!(has_long_list(&batch(200_000, 0), 3));
        assert!(!has_long_list(&batch(100, 1000), 3));
    }
}
