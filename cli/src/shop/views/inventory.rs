//! Stock, movements and reservations.

use console::style;
use tandem_client::inventory::{Movement, Reservation, Stock};

use super::{Row, fields, section, state, text, who};
use crate::{
    error::Result,
    output::{Output, enum_name, time, to_json},
};

impl Row for Stock {
    const TITLES: &[&str] = &[
        "SKU",
        "LOCATION",
        ">ON HAND",
        ">RESERVED",
        ">AVAILABLE",
        ">VERSION",
    ];

    fn cells(&self) -> Vec<String> {
        let available = match self.available {
            ..=0 => style(self.available).red(),
            _ => style(self.available),
        };
        vec![
            text(&self.sku),
            text(&self.location),
            self.on_hand.to_string(),
            self.reserved.to_string(),
            available.to_string(),
            self.version.to_string(),
        ]
    }
}

impl Row for Movement {
    const TITLES: &[&str] = &[
        "TIME",
        "SKU",
        "LOCATION",
        ">VERSION",
        "KIND",
        ">ON HAND",
        ">RESERVED",
        "RESERVATION",
        "BY",
        "REASON",
    ];

    fn cells(&self) -> Vec<String> {
        let stock = self.stock.clone().unwrap_or_default();
        vec![
            time(stock.update_time),
            text(&stock.sku),
            text(&stock.location),
            stock.version.to_string(),
            enum_name(self.kind().as_str_name()).to_owned(),
            level(stock.on_hand, self.on_hand_delta),
            level(stock.reserved, self.reserved_delta),
            text(&self.reservation_id),
            who(&self.caller, &self.actor),
            text(&self.reason),
        ]
    }
}

/// A figure after a movement, and how far that moved it.
pub fn level(after: i64, delta: i64) -> String {
    match delta {
        0 => after.to_string(),
        _ => format!("({delta:+}) {after}"),
    }
}

impl Row for Reservation {
    const TITLES: &[&str] = &["RESERVATION", "STATE", ">VERSION", ">LINES", "CREATED"];

    fn cells(&self) -> Vec<String> {
        vec![
            text(&self.reservation_id),
            state(self.state().as_str_name()),
            self.version.to_string(),
            self.lines.len().to_string(),
            time(self.create_time),
        ]
    }
}

pub fn reservation(output: Output, reservation: &Reservation) -> Result<()> {
    if output.is_json() {
        return output.json(&to_json(reservation));
    }
    fields(
        output,
        &[
            ("Reservation", text(&reservation.reservation_id)),
            ("State", state(reservation.state().as_str_name())),
            ("Version", reservation.version.to_string()),
            ("Created", time(reservation.create_time)),
        ],
    )?;
    let titles = [
        "SKU",
        "LOCATION",
        ">QUANTITY",
        ">SHIPPED",
        ">RELEASED",
        ">RESTOCKED",
    ];
    let lines = reservation.lines.iter().map(|line| {
        vec![
            text(&line.sku),
            text(&line.location),
            line.quantity.to_string(),
            line.shipped.to_string(),
            line.released.to_string(),
            line.restocked.to_string(),
        ]
    });
    section(output, &titles, lines)
}
