//! Values in PostgreSQL's binary format, alone and as arrays.

use std::borrow::Cow;

use sqlx::{
    Encode, Postgres, Row as _, Type,
    encode::IsNull,
    error::BoxDynError,
    postgres::{PgArgumentBuffer, PgRow, PgTypeInfo, types::Oid},
};

use super::{Value, load::Place, value::Source};
use crate::Timestamp;

/// PostgreSQL counts time from the year 2000.
const EPOCH: i64 = 946_684_800_000_000;
const TID: Oid = Oid(27);
const TID_ARRAY: Oid = Oid(1010);
const TIMESTAMPTZ: Oid = Oid(1184);
const TIMESTAMPTZ_ARRAY: Oid = Oid(1185);

impl Source for PgRow {
    fn int(&self, column: usize) -> sqlx::Result<Option<i64>> {
        self.try_get_unchecked(column)
    }

    fn time(&self, column: usize) -> sqlx::Result<Option<Timestamp>> {
        Ok(self
            .int(column)?
            .map(|micros| Timestamp(micros.saturating_add(EPOCH))))
    }

    fn text(&self, column: usize) -> sqlx::Result<Option<&str>> {
        self.try_get_unchecked(column)
    }
}

pub(super) fn place(row: &PgRow, column: usize) -> sqlx::Result<Option<Place>> {
    Ok(row.try_get_unchecked::<Option<_>, _>(column)?.map(Place))
}

impl Value<'_> {
    /// Hands the value's binary form to `write`, unless it is NULL.
    fn with_bytes<T>(&self, write: impl FnOnce(&[u8]) -> T) -> Option<T> {
        Some(match self {
            Self::Int(number) => write(&(*number)?.to_be_bytes()),
            Self::Time(time) => write(&(*time)?.0.saturating_sub(EPOCH).to_be_bytes()),
            Self::Text(text) => write(text.as_ref()?.as_bytes()),
            Self::Place(place) => write(&(*place)?.0),
        })
    }

    fn pg_type(&self) -> PgTypeInfo {
        match self {
            Self::Int(_) => <i64 as Type<Postgres>>::type_info(),
            Self::Time(_) => PgTypeInfo::with_oid(TIMESTAMPTZ),
            Self::Place(_) => PgTypeInfo::with_oid(TID),
            Self::Text(_) => <str as Type<Postgres>>::type_info(),
        }
    }
}

impl Type<Postgres> for Value<'_> {
    fn type_info() -> PgTypeInfo {
        <str as Type<Postgres>>::type_info()
    }
}

impl Encode<'_, Postgres> for Value<'_> {
    fn encode_by_ref(&self, buffer: &mut PgArgumentBuffer) -> Result<IsNull, BoxDynError> {
        let written = self.with_bytes(|bytes| buffer.extend_from_slice(bytes));
        Ok(written.map_or(IsNull::Yes, |()| IsNull::No))
    }

    fn produces(&self) -> Option<PgTypeInfo> {
        Some(self.pg_type())
    }
}

/// Every `width`th value, as an array. It is empty if they are all the same, and may be shared.
pub(super) struct Column<'a> {
    values: &'a [Value<'a>],
    width: usize,
    is_shared: bool,
}

impl<'a> Column<'a> {
    pub fn new(rows: &'a [Value<'a>], index: usize, width: usize, may_share: bool) -> Self {
        let values = rows.get(index..).unwrap_or_default();
        let is_shared = may_share
            && values
                .iter()
                .step_by(width)
                .all(|value| Some(value) == values.first());
        Self {
            values,
            width,
            is_shared,
        }
    }

    /// The value of every row, or else a NULL of the column's type.
    pub fn shared(&self) -> Cow<'a, Value<'a>> {
        match self.values.first() {
            Some(value) if self.is_shared => Cow::Borrowed(value),
            Some(Value::Int(_)) => Cow::Owned(Value::Int(None)),
            Some(Value::Time(_)) => Cow::Owned(Value::Time(None)),
            Some(Value::Place(_)) => Cow::Owned(Value::Place(None)),
            _ => Cow::Owned(Value::Text(None)),
        }
    }
}

impl Type<Postgres> for Column<'_> {
    fn type_info() -> PgTypeInfo {
        <[&str] as Type<Postgres>>::type_info()
    }
}

impl Encode<'_, Postgres> for Column<'_> {
    fn encode_by_ref(&self, buffer: &mut PgArgumentBuffer) -> Result<IsNull, BoxDynError> {
        let listed = if self.is_shared { &[] } else { self.values };
        let elements = listed.iter().step_by(self.width);
        let element_type = self.values.first().and_then(|value| value.pg_type().oid());
        let (dimensions, flags, lower_bound) = (1, 0, 1);
        let element_type = element_type.ok_or("an array needs an element")?.0;
        for word in [
            dimensions,
            flags,
            element_type,
            u32::try_from(elements.len())?,
            lower_bound,
        ] {
            buffer.extend_from_slice(&word.to_be_bytes());
        }
        for element in elements {
            let written = element.with_bytes(|bytes| {
                buffer.extend_from_slice(&(bytes.len() as u32).to_be_bytes());
                buffer.extend_from_slice(bytes);
            });
            if written.is_none() {
                buffer.extend_from_slice(&(-1_i32).to_be_bytes());
            }
        }
        Ok(IsNull::No)
    }

    fn produces(&self) -> Option<PgTypeInfo> {
        Some(match self.values.first()? {
            Value::Int(_) => <[i64] as Type<Postgres>>::type_info(),
            Value::Time(_) => PgTypeInfo::with_oid(TIMESTAMPTZ_ARRAY),
            Value::Text(_) => Self::type_info(),
            Value::Place(_) => PgTypeInfo::with_oid(TID_ARRAY),
        })
    }
}
