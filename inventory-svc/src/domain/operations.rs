//! Reserve, Release and Settle. Each is safe to repeat, and to arrive in any order.

use foldhash::HashMap;
use tandem_shared::{Cause, Demand, Failure, Id, Item, Reason};

use super::{
    Line, Movement, MovementKind, Note, Outcome, Reservation, ReservationState, Stock, Totals,
    reservation::Shelf, unknown_reservation, unknown_stock,
};

#[derive(Debug)]
pub struct Reserve {
    /// One for each item.
    pub demands: Vec<Demand>,
}

impl Reserve {
    /// Takes all lines or none. A refusal is an outcome too, kept in the reservation.
    pub fn decide<'s>(
        &self,
        id: &Id,
        stored: Option<&Reservation>,
        shelf: impl Shelf<'s>,
        cause: &Cause,
    ) -> Result<Outcome, Failure> {
        if let Some(stored) = stored {
            return self.repeat(stored).map(|()| Outcome::default());
        }
        let stocks: Vec<_> = self
            .demands
            .iter()
            .map(|demand| shelf(&demand.item))
            .collect::<Result<_, _>>()?;
        let refusal = self.check(&stocks).err();
        let mut lines: Vec<_> = self.demands.iter().map(unheld_line).collect();
        let mut movements = Vec::new();
        if refusal.is_none() {
            movements.reserve_exact(lines.len());
            for (line, stock) in lines.iter_mut().zip(stocks.into_iter().flatten()) {
                let movement = stock.moved(
                    MovementKind::Reserve,
                    0,
                    line.quantity,
                    &Note::default(),
                    cause,
                );
                line.stock_version = movement.stock.version;
                movements.push(Movement {
                    reservation_id: Some(id.clone()),
                    ..movement
                });
            }
        }
        Ok(Outcome {
            reservation: Some(Reservation::new(id, lines, refusal, cause)),
            movements,
        })
    }

    fn check(&self, stocks: &[Option<&Stock>]) -> Result<(), Failure> {
        let pairs = || self.demands.iter().zip(stocks);
        if let Some((demand, _)) = pairs().find(|(_, stock)| stock.is_none()) {
            return Err(unknown_stock(&demand.item));
        }
        let known = || pairs().filter_map(|(demand, stock)| Some((demand, (*stock)?)));
        known().try_for_each(|(demand, stock)| stock.check_version(demand.expected_version))?;
        Failure::unless_enough(
            known()
                .filter_map(|(demand, stock)| demand.shortage(stock.available()))
                .collect(),
        )
    }

    fn repeat(&self, stored: &Reservation) -> Result<(), Failure> {
        let id = &stored.id;
        let first: HashMap<_, _> = stored
            .lines
            .iter()
            .map(|line| (&line.item, (line.quantity, line.expected_version)))
            .collect();
        let again: HashMap<_, _> = self
            .demands
            .iter()
            .map(|line| (&line.item, (line.quantity, line.expected_version)))
            .collect();
        if !first.is_empty() && first != again {
            return Err(Failure::reused("reservation_id", id));
        }
        if stored.state() == ReservationState::Released {
            let message =
                format!("reservation {id} has been released; reserve again with a new id");
            return Err(
                Failure::new(Reason::ReservationReleased, message).with("reservation_id", id)
            );
        }
        Ok(())
    }
}

fn unheld_line(demand: &Demand) -> Line {
    let Demand {
        item,
        quantity,
        expected_version,
    } = demand.clone();
    Line {
        item,
        quantity,
        expected_version,
        stock_version: 0,
        totals: Totals::default(),
    }
}

#[derive(Debug)]
pub struct Release {
    pub expected_version: Option<i64>,
    pub reason: Id,
}

impl Release {
    pub fn decide<'s>(
        &self,
        id: &Id,
        stored: Option<&Reservation>,
        shelf: impl Shelf<'s>,
        cause: &Cause,
    ) -> Result<Outcome, Failure> {
        let Some(stored) = stored else {
            // It has overtaken its Reserve. With no record of that, the late Reserve would hold stock for ever.
            return Ok(Outcome {
                reservation: Some(Reservation::new(id, Vec::new(), None, cause)),
                movements: Vec::new(),
            });
        };
        if stored.state() != ReservationState::Held {
            return Ok(Outcome::default());
        }
        if let Some(expected) = self
            .expected_version
            .filter(|expected| *expected != stored.version)
        {
            let conflict = Failure::conflict(
                "reservation",
                id,
                expected,
                stored.version,
                &stored.last_actor,
            );
            return Err(conflict
                .with("id", id)
                .with("current_state", <&str>::from(stored.state())));
        }
        let give_back = |line: &Line| Totals {
            released: line.totals.released + line.held(),
            ..line.totals
        };
        let (reservation, movements) = stored.advance(give_back, &self.reason, shelf, cause)?;
        Ok(Outcome {
            reservation: Some(reservation),
            movements,
        })
    }
}

#[derive(Debug)]
pub struct Settle {
    pub owner_version: i64,
    /// Each item once.
    pub totals: Vec<(Item, Totals)>,
    pub reason: Id,
}

impl Settle {
    pub fn decide<'s>(
        &self,
        id: &Id,
        stored: Option<&Reservation>,
        shelf: impl Shelf<'s>,
        cause: &Cause,
    ) -> Result<Outcome, Failure> {
        let stored = stored.ok_or_else(|| unknown_reservation(id))?;
        if stored.state() == ReservationState::Refused {
            let message = format!("reservation {id} was refused, so it has nothing to settle");
            return Err(
                Failure::new(Reason::InvalidState, message).with("current_state", "REFUSED")
            );
        }
        if self.owner_version <= stored.owner_version {
            return Ok(Outcome::default());
        }
        let lines: HashMap<_, _> = stored
            .lines
            .iter()
            .map(|line| (&line.item, (line.quantity, line.totals)))
            .collect();
        for (item, totals) in &self.totals {
            let (quantity, settled) = lines.get(item).copied().unwrap_or_default();
            totals.check(settled, quantity).map_err(|problem| {
                Failure::new(
                    Reason::ExceedsRemaining,
                    format!("reservation {id} cannot settle {item}: {problem}"),
                )
                .with_item(item)
            })?;
        }
        let given: HashMap<_, _> = self
            .totals
            .iter()
            .map(|(item, totals)| (item, *totals))
            .collect();
        let target = |line: &Line| given.get(&line.item).copied().unwrap_or(line.totals);
        let (reservation, movements) = stored.advance(target, &self.reason, shelf, cause)?;
        Ok(Outcome {
            reservation: Some(Reservation {
                owner_version: self.owner_version,
                ..reservation
            }),
            movements,
        })
    }
}

impl Totals {
    fn check(self, settled: Self, quantity: i64) -> Result<(), String> {
        let Self {
            shipped,
            released,
            restocked,
        } = self;
        if shipped < settled.shipped || released < settled.released || restocked < settled.restocked
        {
            let Self {
                shipped,
                released,
                restocked,
            } = settled;
            Err(format!(
                "totals never fall, and they stand at {shipped} shipped, {released} released, {restocked} restocked"
            ))
        } else if shipped.saturating_add(released) > quantity {
            Err(format!(
                "{shipped} shipped and {released} released are more than the {quantity} reserved"
            ))
        } else if restocked > shipped {
            Err(format!(
                "{restocked} restocked are more than the {shipped} shipped"
            ))
        } else {
            Ok(())
        }
    }
}
