//! The harness of the system tests: real processes, a database for each test, and relays that
//! bring faults in from outside. It knows the services only by their flags and their contract.

mod api;
mod binaries;
mod books;
mod certificates;
mod cluster;
mod collector;
mod database;
mod feed;
mod grpc_relay;
mod port;
mod postgres_relay;
mod process;
mod refusal;
mod replica;
pub mod request;
mod shop;
mod steps;
mod tokens;
mod wait;

pub use api::{Answer, Api};
pub use binaries::command;
pub use books::Books;
pub use certificates::Authority;
pub use cluster::Cluster;
pub use collector::{Collector, Span, Trace};
pub use database::{Backend, Database};
pub use feed::{Feed, Follower};
pub use grpc_relay::{Call, GrpcRelay, Reply, Step, Trap};
pub use macro_rules_attribute::apply;
pub use port::Port;
pub use postgres_relay::{Commit, PostgresRelay};
pub use refusal::{Carries, Refused};
pub use replica::{Replica, Service};
pub use rustix::process::Signal;
pub use shop::Shop;
pub use tandem_proto::{Reason, inventory::v1::*, order::v1::*};
pub use tokens::secret_of;
pub use wait::{eventually, insist, pass_time, soon, until};

/// Makes `async fn name(on: Backend)` into the tests `name::sqlite` and `name::postgres`.
#[macro_export]
macro_rules! on_both_databases {
    ($(#[$attribute:meta])* async fn $name:ident $parameters:tt $body:block) => {
        $(#[$attribute])*
        async fn $name $parameters $body

        mod $name {
            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn sqlite() {
                super::$name($crate::Backend::Sqlite).await;
            }

            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            #[ignore = "needs PostgreSQL: use tests/run"]
            async fn postgres() {
                super::$name($crate::Backend::Postgres).await;
            }
        }
    };
}

/// For what SQLite has no part in: several replicas, or a database across a network.
#[macro_export]
macro_rules! on_postgres {
    ($test:item) => {
        #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
        #[ignore = "needs PostgreSQL: use tests/run"]
        $test
    };
}
