//! Returns, and the one verdict that each gets.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use tandem_shared::{Cause, Failure, Id, Reason, Timestamp};

use super::{Details, EventKind, Order, State, Step, Units, ids};

const MAX_RETURNS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Verdict {
    Approved,
    Rejected,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Return {
    pub return_id: Id,
    pub lines: Vec<Units>,
    pub reason: Id,
    pub submitter: Id,
    pub submit_time: Timestamp,
    pub review: Option<Review>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Review {
    pub verdict: Verdict,
    pub reviewer: Id,
    pub comment: Id,
    pub restock: Vec<Units>,
    pub review_time: Timestamp,
}

impl Order {
    pub fn open_return(&self) -> Option<&Return> {
        self.returns.last().filter(|last| last.review.is_none())
    }
}

#[derive(Clone, Debug)]
pub struct SubmitReturn {
    pub expected_version: i64,
    pub lines: Vec<Units>,
    pub reason: Id,
    pub actor: Id,
}

impl SubmitReturn {
    pub fn decide(&self, order: &Order, cause: &Cause) -> Result<Step, Failure> {
        order.check_positions("lines", &self.lines)?;
        order.check_version(Some(self.expected_version))?;
        order.check_state(
            matches!(order.state, State::PartlyShipped | State::Shipped),
            "take a return, since nothing has shipped",
        )?;
        order.check_state(
            order.open_return().is_none(),
            "take a return while another is under review",
        )?;
        order.check_state(
            order.returns.len() < MAX_RETURNS,
            &format!("take more than {MAX_RETURNS} returns"),
        )?;
        order.check_left(&self.lines, "return", |_, line| {
            line.shipped - line.returned
        })?;
        let return_id = ids::return_id(&order.id, order.returns.len() + 1);
        let mut next = order.clone();
        next.returns.push(Return {
            return_id: return_id.clone(),
            lines: self.lines.clone(),
            reason: self.reason.clone(),
            submitter: self.actor.clone(),
            submit_time: cause.now,
            review: None,
        });
        let details = Details {
            lines: self.lines.clone(),
            ..Details::by(&self.actor, &self.reason)
        };
        Ok(next.step(EventKind::ReturnSubmitted, Some(return_id), details, cause))
    }
}

#[derive(Clone, Debug)]
pub struct ReviewReturn {
    pub return_id: Id,
    pub expected_version: i64,
    pub verdict: Verdict,
    pub restock: Vec<Units>,
    pub comment: Id,
    pub actor: Id,
}

impl ReviewReturn {
    pub fn decide(&self, order: &Order, cause: &Cause) -> Result<Step, Failure> {
        order.check_positions("restock", &self.restock)?;
        let id = &self.return_id;
        let mut next = order.clone();
        let Some(reviewed) = next.returns.iter_mut().find(|found| found.return_id == *id) else {
            let message = format!("order {} has no return {id}", order.id);
            return Err(Failure::new(Reason::UnknownReturn, message)
                .with("order_id", &order.id)
                .with("return_id", id));
        };
        if reviewed.submitter == self.actor {
            let message = format!(
                "{} submitted return {id}, so someone else must review it",
                self.actor
            );
            return Err(Failure::new(Reason::SelfReview, message));
        }
        order.check_version(Some(self.expected_version))?;
        order.check_state(
            reviewed.review.is_none(),
            &format!("take a second verdict on return {id}"),
        )?;
        let lines = reviewed.lines.clone();
        let in_return: HashMap<_, _> = lines
            .iter()
            .map(|units| (units.line, units.quantity))
            .collect();
        order.check_left(&self.restock, "restock from this return", |line, _| {
            in_return.get(&line).copied().unwrap_or(0)
        })?;

        reviewed.review = Some(Review {
            verdict: self.verdict,
            reviewer: self.actor.clone(),
            comment: self.comment.clone(),
            restock: self.restock.clone(),
            review_time: cause.now,
        });
        if self.verdict == Verdict::Approved {
            next.add(&lines, |line| &mut line.returned);
            next.add(&self.restock, |line| &mut line.restocked);
        }
        let details = Details {
            lines,
            verdict: Some(self.verdict),
            ..Details::by(&self.actor, &self.comment)
        };
        let step = next.step(EventKind::ReturnReviewed, Some(id.clone()), details, cause);
        Ok(if self.restock.is_empty() {
            step
        } else {
            step.changing_stock()
        })
    }
}
