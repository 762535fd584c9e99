//! The connections of a run, opened and tried before the clock starts.

use std::{iter, net::IpAddr, time::Duration};

use http::Uri;
use tandem_client::{Inventory, Orders};

use super::{args::Args, workload::Connections};
use crate::{
    error::Result,
    operate::lookup::{self, OrderKey},
    output::confirm,
    services::Services,
};

/// Outlasts a restart of a service or of its database.
const RETRY_FOR: Duration = Duration::from_secs(60);
/// Well under the streams that a service allows on one connection.
const CALLERS_A_CONNECTION: u32 = 4096;

/// Gives the connections for the load, and those for setting up and checking, which always retry.
pub async fn connect(args: &Args, services: &Services) -> Result<(Connections, Connections)> {
    let order_urls: Vec<_> = iter::once(&services.orders_url)
        .chain(&args.replicas)
        .collect();
    let steady = services.options()?.retry_for(RETRY_FOR);
    let checks = Connections {
        orders: vec![Orders::new(&services.orders_url, &steady)?],
        inventory: Inventory::new(&services.inventory_url, &steady)?,
    };
    let mut urls = order_urls.iter().copied().chain([&services.inventory_url]);
    if let Some(url) = urls.find(|url| !is_loopback(url)) {
        let question = format!("Write items and orders that can never be deleted to {url}?");
        confirm(&question, args.yes)?;
    }

    let options = if args.retry {
        steady
    } else {
        steady.without_retries()
    };
    let inventory = Inventory::new(&services.inventory_url, &options)?;
    lookup::reservation(&inventory, "bench").await?;
    let a_replica = args.callers().div_ceil(order_urls.len() as u32);
    let mut orders = Vec::new();
    for _ in 0..a_replica.div_ceil(CALLERS_A_CONNECTION) {
        for url in &order_urls {
            let connection = Orders::new(url, &options)?;
            lookup::order(&connection, OrderKey::RequestId("bench".into())).await?;
            orders.push(connection);
        }
    }
    Ok((Connections { orders, inventory }, checks))
}

fn is_loopback(url: &str) -> bool {
    let uri = url.parse::<Uri>().unwrap_or_default();
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_counts_as_loopback() {
        for url in ["http://127.0.0.2:1", "https://[::1]:1", "http://localhost"] {
            assert!(is_loopback(url), "{url}");
        }
        for url in [
            "http://192.0.2.1:1",
            "http://localhost.example.com",
            "http://127.0.0.1@example.com",
            "",
        ] {
            assert!(!is_loopback(url), "{url}");
        }
    }
}
