//! Arguments that several commands take.

use clap::builder::{
    NonEmptyStringValueParser, PossibleValue, PossibleValuesParser, TypedValueParser,
};
use futures::StreamExt;
use tandem_client::{Stream, order::LineQuantity};
use tandem_shared::input::MAX_ENTRIES;

use crate::{
    error::{Error, Exit},
    output::enum_name,
};

#[derive(clap::Args)]
pub struct Location {
    /// Where the stock is kept
    #[arg(long, short, default_value = tandem_proto::DEFAULT_LOCATION)]
    pub location: String,
}

#[derive(clap::Args)]
pub struct Actor {
    /// The person who does this, for the record
    #[arg(long, value_name = "NAME", env = "TANDEM_ACTOR")]
    actor: Option<String>,
}

impl Actor {
    pub fn name(&self) -> String {
        self.actor.clone().unwrap_or_default()
    }

    pub fn required(&self) -> Result<String, Error> {
        self.actor.clone().ok_or_else(|| {
            Error::usage("a return records who submits it and who reviews it")
                .hint("add --actor NAME, or set TANDEM_ACTOR")
        })
    }
}

#[derive(clap::Args)]
pub struct Reason {
    /// Why, for the record
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

impl Reason {
    pub fn text(&self) -> String {
        self.reason.clone().unwrap_or_default()
    }
}

#[derive(clap::Args)]
pub struct RequestId {
    /// Repeat the command that had this id: it takes effect only once [default: a new id]
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    request_id: Option<String>,
}

impl RequestId {
    pub fn is_given(&self) -> bool {
        self.request_id.is_some()
    }

    pub fn or_new(&self) -> String {
        let given = self.request_id.clone();
        given.unwrap_or_else(tandem_client::new_request_id)
    }
}

/// For a change that got no verdict, says how to repeat it without doing it twice.
pub fn repeatable(error: tandem_client::Error) -> Error {
    repeatable_with(error, "")
}

pub fn repeatable_with(error: tandem_client::Error, more_flags: &str) -> Error {
    let request_id = error.request_id().map(str::to_owned);
    match (Error::from(error), request_id) {
        (error, Some(id)) if error.exit() == Exit::Unreachable => error.then(format!(
            "repeat with `--request-id {id}{more_flags}`, so that it cannot happen twice"
        )),
        (error, _) => error,
    }
}

#[derive(clap::Args)]
pub struct Limit {
    /// Stop after this many [default: all]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
}

impl Limit {
    pub fn page_size(&self) -> i32 {
        self.limit.unwrap_or(MAX_ENTRIES).min(MAX_ENTRIES) as i32
    }

    pub fn apply<T: 'static>(&self, listing: Stream<T>) -> Stream<T> {
        listing.take(self.limit.unwrap_or(usize::MAX)).boxed()
    }
}

/// A clap parser for `LINE:QUANTITY`.
pub fn line_quantity(text: &str) -> Result<LineQuantity, &'static str> {
    let parse = || {
        let (line, quantity) = text.split_once(':')?;
        Some(LineQuantity {
            line: line.parse().ok()?,
            quantity: quantity.parse().ok()?,
        })
    };
    parse().ok_or("write LINE:QUANTITY, such as 0:2 for two units of the order's first line")
}

/// A clap parser for one of the contract's enums, whose values it spells like `partly-shipped`.
pub fn enum_parser<E: TryFrom<i32>>(
    name: fn(&E) -> &'static str,
) -> impl TypedValueParser<Value = i32> {
    let names: Vec<String> = (1..)
        .map_while(|number| E::try_from(number).ok())
        .map(|value| enum_name(name(&value)).to_lowercase().replace('_', "-"))
        .collect();
    // The alias accepts a state as the tables show it.
    let values = names
        .iter()
        .map(|name| PossibleValue::new(name).alias(name.to_uppercase().replace('-', "_")));
    PossibleValuesParser::new(values).map(move |given| {
        let given = given.to_lowercase().replace('_', "-");
        let numbered = (1..).zip(&names).find(|(_, name)| **name == given);
        numbered.map_or(0, |(number, _)| number)
    })
}
