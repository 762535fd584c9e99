//! Requests into commands. Nothing that fails here reaches the commit loop.

use foldhash::HashSet;
use tandem_proto::inventory::v1::{self as proto, batch_apply_request::operation, count};
use tandem_shared::{
    Demand, Failure, Id, Item,
    access::Call,
    input::{self, MAX_AMOUNT},
    requests::RequestId,
};

use crate::{
    domain::{
        Adjustment, Count, Note, Precondition, Release, ReservationState, Reserve, Settle, Totals,
    },
    store::{Command, Counts, Operation},
};

pub fn set_stock(call: &Call, mut request: proto::SetStockRequest) -> Result<Command, Failure> {
    let id = RequestId::parse(&request.request_id)?;
    let given = request
        .count
        .as_mut()
        .ok_or_else(|| Failure::invalid("count", "is required"))?;
    let count = count(given).map_err(|failure| failure.within("count"))?;
    let note = note(&request.reason, &request.actor)?;
    Ok(Command::Count(
        RequestId::new(id, call, &request),
        count,
        note,
    ))
}

pub fn batch_set_stock(
    call: &Call,
    mut request: proto::BatchSetStockRequest,
) -> Result<Command, Failure> {
    let id = RequestId::parse(&request.request_id)?;
    input::entry_count("counts", request.counts.len())?;
    let entries = request.counts.iter_mut().enumerate();
    let entries = entries
        .map(|(index, given)| {
            count(given).map_err(|failure| failure.within(format_args!("counts[{index}]")))
        })
        .collect();
    let counts = Counts {
        entries,
        note: note(&request.reason, &request.actor)?,
        validate_only: request.validate_only,
    };
    Ok(Command::Counts(RequestId::new(id, call, &request), counts))
}

fn count(count: &mut proto::Count) -> Result<Count, Failure> {
    let item = Item::normalize(&count.sku, &mut count.location)?;
    let on_hand = count.on_hand.ok_or_else(|| {
        Failure::invalid("on_hand", "is required; leaving it out does not mean zero")
    })?;
    let on_hand = input::number("on_hand", on_hand, 0..=MAX_AMOUNT)?;
    let precondition = match count.precondition {
        None | Some(count::Precondition::Force(false)) => Precondition::Absent,
        Some(count::Precondition::Force(true)) => Precondition::None,
        Some(count::Precondition::ExpectedOnHand(on_hand)) => Precondition::OnHand(on_hand),
        Some(count::Precondition::ExpectedVersion(version)) => {
            Precondition::Version(input::number("expected_version", version, 1..=i64::MAX)?)
        }
    };
    Ok(Count {
        item,
        on_hand,
        precondition,
    })
}

pub fn adjust_stock(
    call: &Call,
    mut request: proto::AdjustStockRequest,
) -> Result<Command, Failure> {
    let id = RequestId::parse(&request.request_id)?;
    let adjustment = Adjustment {
        item: Item::normalize(&request.sku, &mut request.location)?,
        delta: match request.delta {
            0 => return Err(Failure::invalid("delta", "must not be 0")),
            delta => input::number("delta", delta, -MAX_AMOUNT..=MAX_AMOUNT)?,
        },
        expected_version: input::optional_version("expected_version", request.expected_version)?,
    };
    let note = note(&request.reason, &request.actor)?;
    Ok(Command::Adjust(
        RequestId::new(id, call, &request),
        adjustment,
        note,
    ))
}

fn note(reason: &str, actor: &str) -> Result<Note, Failure> {
    Ok(Note {
        reason: input::text("reason", reason)?,
        actor: input::optional_id("actor", actor)?,
    })
}

pub fn reservation_id(id: &str) -> Result<Id, Failure> {
    input::id("reservation_id", id)
}

pub fn operation(operation: &operation::Operation) -> Result<(Id, Operation), Failure> {
    Ok(match operation {
        operation::Operation::Reserve(request) => (
            reservation_id(&request.reservation_id)?,
            Operation::Reserve(reserve(request)?),
        ),
        operation::Operation::Release(request) => (
            reservation_id(&request.reservation_id)?,
            Operation::Release(release(request)?),
        ),
        operation::Operation::Settle(request) => (
            reservation_id(&request.reservation_id)?,
            Operation::Settle(settle(request)?),
        ),
    })
}

fn reserve(request: &proto::ReserveRequest) -> Result<Reserve, Failure> {
    input::not_empty("lines", &request.lines)?;
    let lines = input::each("lines", &request.lines, |line| {
        Ok(Demand {
            item: Item::parse(&line.sku, &line.location)?,
            quantity: input::quantity(line.quantity)?,
            expected_version: input::optional_version("expected_version", line.expected_version)?,
        })
    })?;
    Ok(Reserve {
        demands: Demand::sum(lines)?,
    })
}

fn release(request: &proto::ReleaseRequest) -> Result<Release, Failure> {
    Ok(Release {
        expected_version: input::optional_version("expected_version", request.expected_version)?,
        reason: input::text("reason", &request.reason)?,
    })
}

fn settle(request: &proto::SettleRequest) -> Result<Settle, Failure> {
    let owner_version = input::version("owner_version", request.owner_version)?;
    let mut named = HashSet::default();
    let totals = input::each("lines", &request.lines, |line| {
        let item = Item::parse(&line.sku, &line.location)?;
        if !named.insert(item.clone()) {
            return Err(Failure::invalid(
                "sku",
                format!("names {item} a second time"),
            ));
        }
        let total = |field, value| input::number(field, value, 0..=i64::MAX);
        let totals = Totals {
            shipped: total("shipped", line.shipped)?,
            released: total("released", line.released)?,
            restocked: total("restocked", line.restocked)?,
        };
        Ok((item, totals))
    })?;
    Ok(Settle {
        owner_version,
        totals,
        reason: input::text("reason", &request.reason)?,
    })
}

pub fn item(item: &proto::Item) -> Result<Item, Failure> {
    Item::parse(&item.sku, &item.location)
}

pub fn reservation_state(state: i32) -> Result<Option<ReservationState>, Failure> {
    Ok(match input::enumeration("state", state)? {
        None | Some(proto::ReservationState::Unspecified) => None,
        Some(proto::ReservationState::Held) => Some(ReservationState::Held),
        Some(proto::ReservationState::Shipped) => Some(ReservationState::Shipped),
        Some(proto::ReservationState::Released) => Some(ReservationState::Released),
        Some(proto::ReservationState::Refused) => Some(ReservationState::Refused),
    })
}
