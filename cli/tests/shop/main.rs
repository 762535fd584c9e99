#![allow(clippy::unwrap_used)]

mod conventions;
mod files;
mod harness;
mod lost_replies;
mod orders;
mod readme;
mod stock;
