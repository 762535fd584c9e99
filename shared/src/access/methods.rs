//! The one table of who may make each call, and how it ranks under overload.

use super::Role::{
    self, Checkout, OrderService, Payments, Read, Reserve, Review, Support, Warehouse,
};

/// Under overload, the lowest is refused first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Priority {
    /// Notes and listings.
    Low,
    /// New orders, and ordinary reads and writes.
    Normal,
    /// Calls that bring money in or give stock back, and work that `order-svc` has admitted.
    High,
}

pub struct Method {
    pub path: &'static str,
    pub priority: Priority,
    /// Any one of these will do, and so will `admin`.
    pub roles: &'static [Role],
}

macro_rules! methods {
    ($($service:literal { $($name:ident: $priority:ident, $roles:expr;)* })*) => {
        &[$($(Method {
            path: concat!("/", $service, "/", stringify!($name)),
            priority: Priority::$priority,
            roles: &$roles,
        },)*)*]
    };
}

const METHODS: &[Method] = methods! {
    "tandem.order.v1.OrderService" {
        CreateOrder:      Normal, [Checkout];
        GetOrder:         Normal, [Read, Checkout, Payments, Warehouse, Support, Review];
        ListOrders:       Low,    [Read, Warehouse, Support, Review];
        UpdateOrder:      Low,    [Checkout, Support];
        CancelOrder:      High,   [Checkout, Support];
        StartPayment:     High,   [Checkout, Payments];
        RecordPayment:    High,   [Payments];
        RecordRefund:     Normal, [Payments, Support];
        ShipOrder:        Normal, [Warehouse];
        SubmitReturn:     Normal, [Checkout, Support];
        ReviewReturn:     Normal, [Review];
        ListOrderEvents:  Low,    [Read, Support, Review];
        WatchOrderEvents: Low,    [Read];
    }
    "tandem.inventory.v1.InventoryService" {
        GetStock:         Normal, [Read, Checkout, Warehouse, Support, Reserve, OrderService];
        BatchGetStock:    Normal, [Read, Checkout, Warehouse, Support, Reserve, OrderService];
        ListStock:        Low,    [Read, Warehouse];
        SetStock:         Normal, [Warehouse];
        BatchSetStock:    Normal, [Warehouse];
        AdjustStock:      Normal, [Warehouse];
        Reserve:          Normal, [Reserve, OrderService];
        Release:          High,   [Reserve, OrderService];
        Settle:           High,   [Reserve, OrderService];
        BatchApply:       High,   [Reserve, OrderService];
        GetReservation:   Normal, [Read, Warehouse, Support, Reserve, OrderService];
        ListReservations: Low,    [Read, Warehouse];
        ListMovements:    Low,    [Read, Warehouse, Support];
        WatchMovements:   Low,    [Read];
    }
};

impl Method {
    /// A call that is not in the table is never served.
    pub fn find(path: &str) -> Option<&'static Self> {
        METHODS.iter().find(|method| method.path == path)
    }

    /// As in `tandem.order.v1.OrderService/CreateOrder`.
    pub fn full_name(&self) -> &'static str {
        self.path.trim_start_matches('/')
    }

    pub fn service(&self) -> &'static str {
        self.full_name().split('/').next().unwrap_or_default()
    }

    pub fn name(&self) -> &'static str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use prost::Message;

    use super::*;

    #[test]
    fn the_table_has_exactly_the_calls_of_the_contract() {
        let files =
            prost_types::FileDescriptorSet::decode(tandem_proto::FILE_DESCRIPTOR_SET).unwrap();
        let mut contract = BTreeSet::new();
        for file in &files.file {
            for service in &file.service {
                let path = |name| format!("/{}.{}/{name}", file.package(), service.name());
                contract.extend(service.method.iter().map(|method| path(method.name())));
            }
        }
        assert_eq!(
            METHODS
                .iter()
                .map(|method| method.path.to_owned())
                .collect::<BTreeSet<_>>(),
            contract
        );
    }
}
