//! Tests of both services from outside: real processes, real gRPC and real databases.
//!
//! They share one binary, so that they link once. `tests/run` runs them all.

mod access;
mod cached_reads;
mod commits;
mod counts;
mod crashes;
mod expiry;
mod faults;
mod feeds;
mod lifecycle;
mod limits;
mod listings;
mod logs;
mod metrics;
mod model;
mod money;
mod overload;
mod placing;
mod pruning;
mod repeats;
mod reservations;
mod restore;
mod saga;
mod shipping;
mod stock_updates;
mod tls;
mod traces;

/// A number from the environment, with which to rerun or lengthen a seeded test.
fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect(name))
}
