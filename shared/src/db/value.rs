//! Values on their way into and out of either database.

use std::{borrow::Cow, fmt, str::FromStr};

use opentelemetry::TraceId;
use serde::{Serialize, de::DeserializeOwned};

use super::{DbError, load::Place};
use crate::{Id, Timestamp};

/// `None` is a NULL of that type.
#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    Int(Option<i64>),
    Time(Option<Timestamp>),
    Text(Option<Cow<'a, str>>),
    Place(Option<Place>),
}

impl Value<'_> {
    pub fn json(value: Option<&(impl Serialize + ?Sized)>) -> Self {
        // Nothing that is stored can fail to serialize. If it did, NOT NULL would reject the row.
        Self::Text(
            value
                .and_then(|value| serde_json::to_string(value).ok())
                .map(Cow::Owned),
        )
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(Some(number)) | Self::Time(Some(Timestamp(number))) => write!(f, "{number}"),
            Self::Text(Some(text)) => f.write_str(text),
            _ => f.write_str("NULL"),
        }
    }
}

macro_rules! value_from {
    ($($source:ty => |$value:ident| $variant:ident($convert:expr);)*) => {$(
        impl<'a> From<$source> for Value<'a> {
            fn from(value: $source) -> Self {
                Some(value).into()
            }
        }

        impl<'a> From<Option<$source>> for Value<'a> {
            fn from(value: Option<$source>) -> Self {
                Self::$variant(value.map(|$value| $convert))
            }
        }
    )*};
}

value_from! {
    i64 => |number| Int(number);
    Timestamp => |time| Time(time);
    &'a str => |text| Text(text.into());
    &'a Id => |id| Text(id.as_str().into());
    String => |text| Text(text.into());
    TraceId => |id| Text(crate::telemetry::hex(&id.to_bytes()).into());
}

/// A driver's row.
pub(super) trait Source {
    fn int(&self, column: usize) -> sqlx::Result<Option<i64>>;
    fn time(&self, column: usize) -> sqlx::Result<Option<Timestamp>>;
    fn text(&self, column: usize) -> sqlx::Result<Option<&str>>;
}

/// Reads a row's columns from left to right.
pub struct Row<'r> {
    source: &'r dyn Source,
    column: usize,
    /// Roughly what the columns read so far will take in a reply.
    pub(super) bytes: usize,
}

impl<'r> Row<'r> {
    pub(super) fn new(source: &'r dyn Source) -> Self {
        Self {
            source,
            column: 0,
            bytes: 0,
        }
    }

    pub fn get<T: Field>(&mut self) -> Result<T, DbError> {
        self.optional()?.ok_or_else(|| self.unreadable("NULL"))
    }

    pub fn optional<T: Field>(&mut self) -> Result<Option<T>, DbError> {
        self.bytes += 8;
        let field = T::read(self);
        self.column += 1;
        field
    }

    pub fn json<T: DeserializeOwned>(&mut self) -> Result<Option<T>, DbError> {
        Ok(self.optional()?.map(|Json(value)| value))
    }

    pub(super) fn skip(&mut self, columns: usize) {
        self.column += columns;
    }

    fn text<T, E: ToString>(
        &mut self,
        parse: impl FnOnce(&'r str) -> Result<T, E>,
    ) -> Result<Option<T>, DbError> {
        let text = self.source.text(self.column)?;
        self.bytes += text.map_or(0, str::len);
        text.map(parse)
            .transpose()
            .map_err(|error| self.unreadable(&error.to_string()))
    }

    fn unreadable(&self, why: &str) -> DbError {
        DbError::rejected(format!(
            "a stored row is unreadable near column {}: {why}",
            self.column
        ))
    }
}

/// What one column can be read as.
pub trait Field: Sized {
    fn read(row: &mut Row) -> Result<Option<Self>, DbError>;
}

/// A column that holds JSON text.
pub struct Json<T>(pub T);

/// A column that holds the name of an enum's variant.
pub struct Named<T>(pub T);

impl Field for i64 {
    fn read(row: &mut Row) -> Result<Option<Self>, DbError> {
        Ok(row.source.int(row.column)?)
    }
}

impl Field for Timestamp {
    fn read(row: &mut Row) -> Result<Option<Self>, DbError> {
        Ok(row.source.time(row.column)?)
    }
}

impl Field for Id {
    fn read(row: &mut Row) -> Result<Option<Self>, DbError> {
        row.text(Id::from_str)
    }
}

impl Field for TraceId {
    fn read(row: &mut Row) -> Result<Option<Self>, DbError> {
        row.text(TraceId::from_hex)
    }
}

impl<T: DeserializeOwned> Field for Json<T> {
    fn read(row: &mut Row) -> Result<Option<Self>, DbError> {
        row.text(|text| serde_json::from_str(text).map(Json))
    }
}

impl<T: FromStr<Err: ToString>> Field for Named<T> {
    fn read(row: &mut Row) -> Result<Option<Self>, DbError> {
        row.text(|text| text.parse().map(Named))
    }
}
