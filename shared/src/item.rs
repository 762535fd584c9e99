use std::fmt;

use indexmap::{IndexMap, map::Entry};
use serde::{Deserialize, Serialize};
use tandem_proto::{DEFAULT_LOCATION, inventory::v1 as proto};

use crate::{Failure, Id, Shortage, input};

/// One SKU at one location.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Item {
    pub sku: Id,
    pub location: Id,
}

impl Item {
    pub fn parse(sku: &str, location: &str) -> Result<Self, Failure> {
        Ok(Self {
            sku: input::id("sku", sku)?,
            location: parse_location(location)?,
        })
    }

    /// As [`Item::parse`], and spells the default location out, so that both ways to name it are
    /// the same content to a repeated request.
    pub fn normalize(sku: &str, location: &mut String) -> Result<Self, Failure> {
        if location.is_empty() {
            location.push_str(DEFAULT_LOCATION);
        }
        Self::parse(sku, location)
    }

    /// Its first word or so, for a message that must stay short.
    pub(crate) fn brief(&self) -> String {
        format!("{} at {}", brief(&self.sku), brief(&self.location))
    }
}

fn brief(name: &str) -> String {
    match name.split_at(name.floor_char_boundary(32)) {
        (whole, "") => whole.to_owned(),
        (start, _) => format!("{start}..."),
    }
}

pub(crate) fn parse_location(location: &str) -> Result<Id, Failure> {
    match location {
        "" => Ok(Id::const_new(DEFAULT_LOCATION)),
        named => input::id("location", named),
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}", self.sku, self.location)
    }
}

impl From<&Item> for proto::Item {
    fn from(item: &Item) -> Self {
        Self {
            sku: item.sku.to_string(),
            location: item.location.to_string(),
        }
    }
}

/// How much of an item a reservation asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Demand {
    pub item: Item,
    pub quantity: i64,
    pub expected_version: Option<i64>,
}

impl Demand {
    /// One demand for each item, in order of first mention.
    pub fn sum(lines: impl IntoIterator<Item = Self>) -> Result<Vec<Self>, Failure> {
        let mut sums = IndexMap::with_hasher(foldhash::fast::RandomState::default());
        for (position, line) in lines.into_iter().enumerate() {
            match sums.entry(line.item.clone()) {
                Entry::Vacant(entry) => drop(entry.insert(line)),
                Entry::Occupied(entry) => (entry.into_mut().absorb(&line))
                    .map_err(|failure| failure.within(format_args!("lines[{position}]")))?,
            }
        }
        Ok(sums.into_values().collect())
    }

    pub fn shortage(&self, available: i64) -> Option<Shortage> {
        (self.quantity > available).then(|| Shortage {
            item: self.item.clone(),
            requested: self.quantity,
            available,
        })
    }

    fn absorb(&mut self, other: &Self) -> Result<(), Failure> {
        self.quantity = self.quantity.saturating_add(other.quantity);
        if self.quantity > input::MAX_QUANTITY {
            let problem = format!("brings {} to more than {}", self.item, input::MAX_QUANTITY);
            return Err(Failure::invalid("quantity", problem));
        }
        self.expected_version = match (self.expected_version, other.expected_version) {
            (Some(first), Some(second)) if first != second => {
                let problem = format!("is expected at two versions, {first} and {second}");
                return Err(Failure::invalid("sku", problem));
            }
            (first, second) => first.or(second),
        };
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn demand(sku: &str, quantity: i64, expected_version: Option<i64>) -> Demand {
        let item = Item::parse(sku, "").unwrap();
        Demand {
            item,
            quantity,
            expected_version,
        }
    }

    #[test]
    fn repeated_items_are_summed_where_they_were_first_named() {
        let lines = [
            demand("B", 3, None),
            demand("A", 1, None),
            demand("B", 2, Some(7)),
        ];
        assert_eq!(
            Demand::sum(lines),
            Ok(vec![demand("B", 5, Some(7)), demand("A", 1, None)])
        );
    }

    #[test]
    fn lines_that_pass_alone_can_fail_together() {
        let field = |lines: [Demand; 2]| {
            Demand::sum(lines)
                .unwrap_err()
                .get("field")
                .map(String::from)
        };
        let most = input::MAX_QUANTITY;
        assert_eq!(
            field([demand("A", most, None), demand("A", 1, None)]).unwrap(),
            "lines[1].quantity"
        );
        assert_eq!(
            field([demand("A", 1, Some(1)), demand("A", 1, Some(2))]).unwrap(),
            "lines[1].sku"
        );
    }
}
