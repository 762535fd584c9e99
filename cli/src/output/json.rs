//! The contract's messages as JSON.

use std::sync::LazyLock;

use prost::Name;
use prost_reflect::{DescriptorPool, DynamicMessage, SerializeOptions};
use serde_json::Value;

/// Protobuf's JSON mapping, but with the contract's field names, zeros shown, and integers as
/// numbers: the services take none above 10^15, which any JSON reader holds exactly.
const OPTIONS: SerializeOptions = SerializeOptions::new()
    .use_proto_field_name(true)
    .skip_default_fields(false)
    .stringify_64_bit_integers(false);

static CONTRACT: LazyLock<Option<DescriptorPool>> =
    LazyLock::new(|| DescriptorPool::decode(tandem_proto::FILE_DESCRIPTOR_SET).ok());

/// `null` for a message that JSON cannot hold, such as one with a time past the year 9999.
pub fn to_json<M: Name>(message: &M) -> Value {
    let convert = || {
        let descriptor = CONTRACT.as_ref()?.get_message_by_name(&M::full_name())?;
        let mut dynamic = DynamicMessage::new(descriptor);
        dynamic.transcode_from(message).ok()?;
        let json = dynamic.serialize_with_options(serde_json::value::Serializer, &OPTIONS);
        json.ok()
    };
    convert().unwrap_or_default()
}
