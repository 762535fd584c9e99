use std::{
    collections::BTreeMap,
    fmt::{self, Display},
    ops::Deref,
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use crate::{Item, Reason};

/// More would not fit in a status that every client accepts.
const MAX_SHORTAGES: usize = 10;

/// Why a call was refused or could not finish. Plain data: the rules return it, and a refusal that
/// must be repeated later is stored as it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure(Arc<Facts>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Facts {
    pub reason: Reason,
    pub message: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub metadata: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shortages: Vec<Shortage>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shortage {
    #[serde(flatten)]
    pub item: Item,
    pub requested: i64,
    pub available: i64,
}

impl Failure {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self::from(Facts {
            reason,
            message: message.into(),
            metadata: BTreeMap::new(),
            shortages: Vec::new(),
        })
    }

    /// `problem` continues a sentence that starts with the field's name.
    pub fn invalid(field: &str, problem: impl Display) -> Self {
        Self::new(Reason::InvalidArgument, format!("{field} {problem}")).with("field", field)
    }

    pub fn reused(field: &str, id: &str) -> Self {
        let message = format!("{field} {id} was already used for something else; choose a new one");
        Self::new(Reason::RequestIdReused, message).with(field, id)
    }

    pub fn conflict(
        resource: &str,
        name: impl Display,
        expected: i64,
        current: i64,
        by: &str,
    ) -> Self {
        let message = format!(
            "{resource} {name} is at version {current}, not {expected}, last changed by {by}; \
             read it again before you decide"
        );
        Self::new(Reason::VersionConflict, message)
            .with("resource", resource)
            .with("expected_version", expected)
            .with("current_version", current)
            .with("last_actor", by)
    }

    /// `OUT_OF_STOCK`, if anything is short.
    pub fn unless_enough(mut shortages: Vec<Shortage>) -> Result<(), Self> {
        let short_items = shortages.len();
        let Some(Shortage {
            item,
            requested,
            available,
        }) = shortages.first()
        else {
            return Ok(());
        };
        let mut message = format!(
            "not enough of {}: {requested} requested, {available} available",
            item.brief()
        );
        if short_items > 1 {
            message += &format!(" ({short_items} items are short)");
        }
        shortages.truncate(MAX_SHORTAGES);
        let mut failure = Self::new(Reason::OutOfStock, message).with("short_items", short_items);
        failure.facts().shortages = shortages;
        Err(failure)
    }

    pub fn overloaded() -> Self {
        Self::new(
            Reason::Overloaded,
            "too many calls at once, and nothing was done; try again shortly",
        )
    }

    pub fn database_unavailable() -> Self {
        Self::new(
            Reason::DatabaseUnavailable,
            "the database did not answer; repeat the call with the same id",
        )
    }

    pub fn stopping() -> Self {
        Self::new(
            Reason::DatabaseUnavailable,
            "this replica is stopping; repeat the call with the same id",
        )
    }

    /// Says nothing of the cause, which belongs in the log.
    pub fn internal() -> Self {
        Self::new(
            Reason::Internal,
            "something went wrong in the service; its log has the cause under this trace id",
        )
    }

    pub fn with(mut self, key: &str, value: impl Display) -> Self {
        self.facts()
            .metadata
            .insert(key.to_owned(), value.to_string());
        self
    }

    pub fn with_item(self, item: &Item) -> Self {
        self.with("sku", &item.sku).with("location", &item.location)
    }

    /// Moves a bad argument's field into its parent message: `sku` becomes `lines[2].sku`.
    pub fn within(mut self, parent: impl Display) -> Self {
        let facts = self.facts();
        if let Some(field) = facts.metadata.get_mut("field") {
            *field = format!("{parent}.{field}");
            facts.message = format!("{parent}.{}", facts.message);
        }
        self
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.metadata.get(key).map(String::as_str)
    }

    fn facts(&mut self) -> &mut Facts {
        Arc::make_mut(&mut self.0)
    }
}

impl From<Facts> for Failure {
    fn from(facts: Facts) -> Self {
        Self(Arc::new(facts))
    }
}

impl Deref for Failure {
    type Target = Facts;

    fn deref(&self) -> &Facts {
        &self.0
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.reason, self.message)
    }
}

impl std::error::Error for Failure {}
