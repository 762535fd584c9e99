//! `kill -9` of each service at each step of the saga.

use futures::future::join_all;
use tandem_tests::*;
use tokio::spawn;

/// Where the conversation stands when the process dies.
#[derive(Clone, Copy, Debug)]
enum Moment {
    /// The order service has committed and asked, and inventory has not heard.
    Sent(Step),
    /// Inventory has committed, and the order service has not heard.
    Applied(Step),
}

async fn crash_at_every_moment(on: Backend, victim: Service) {
    let steps = [Step::Reserve, Step::Release, Step::Settle];
    let moments = steps
        .into_iter()
        .flat_map(|step| [Moment::Sent(step), Moment::Applied(step)]);
    join_all(moments.map(|moment| crash_at(moment, on, victim))).await;
}

async fn crash_at(moment: Moment, on: Backend, victim: Service) {
    let (Moment::Sent(step) | Moment::Applied(step)) = moment;
    let shop = Shop::selling(5, on).await;
    let mut trap = shop.link.trap(step);
    lead_up_to(step, &shop).await;
    let mut call = trap.next().await;
    let order_id = call.order_id();

    let victim = &shop.replicas(victim)[0];
    let straggler = match moment {
        Moment::Sent(_) => {
            victim.kill();
            call.cut_caller();
            Some(call)
        }
        Moment::Applied(_) => {
            let _lost = call.deliver().await;
            victim.kill();
            None
        }
    };
    drop(trap);
    if victim.service == Service::Inventory {
        // It stays down until the order service has given up on it.
        let gave_up = |order: &Order| order.pending_stock_update.is_some();
        shop.order_once(&order_id, gave_up).await;
    }
    victim.start().await;

    let api = shop.other();
    let order = api.settled(&order_id).await;
    if let Some(call) = straggler {
        call.pass().await;
    }
    let expected = match moment {
        Moment::Sent(Step::Reserve) => (OrderState::Failed, 2, (5, 0, 1)),
        Moment::Sent(Step::Settle) | Moment::Applied(Step::Settle) => {
            (OrderState::Cancelled, 3, (5, 0, 3))
        }
        _ => (OrderState::Failed, 2, (5, 0, 3)),
    };
    let outcome = (order.state(), order.version, api.level("A").await);
    assert_eq!(outcome, expected, "after a crash at {moment:?}");
    Books::balanced(&api).await;
}

/// Makes the order service take this step next, for an order whose caller never hears back.
async fn lead_up_to(step: Step, shop: &Shop) {
    let create = shop.create_order(request::order(&[("A", 2)]));
    match step {
        Step::Reserve => drop(spawn(create)),
        Step::Release => {
            let reserves = shop.link.trap(Step::Reserve);
            let losing = reserves.for_each(|call| async { drop(call.deliver().await) });
            spawn(async { (create.await, losing) });
        }
        Step::Settle => {
            let order = create.await.unwrap();
            spawn(shop.cancel_order(request::cancel(&order, &[])));
        }
    }
}

#[apply(on_both_databases)]
async fn stock_comes_back_once_wherever_the_order_service_dies(on: Backend) {
    crash_at_every_moment(on, Service::Orders).await;
}

#[apply(on_both_databases)]
async fn stock_comes_back_once_wherever_inventory_dies(on: Backend) {
    crash_at_every_moment(on, Service::Inventory).await;
}

#[apply(on_both_databases)]
async fn an_answered_order_survives_the_death_of_both_services(on: Backend) {
    let shop = Shop::selling(5, on).await;
    let order = shop.place_paid(&[("A", 2)]).await;

    shop.every_replica().for_each(Replica::kill);
    let api = shop.started().await;

    assert_eq!(api.other().order(&order.order_id).await, order);
    assert_eq!(api.other().level("A").await, (5, 2, 2));
}

#[apply(on_postgres)]
async fn an_order_whose_first_commit_dies_with_its_replica_is_neither_answered_nor_stored() {
    let shop = Shop::replicated(Backend::Postgres).await;
    shop.stock_up("A", 5).await;
    let request = request::order(&[("A", 2)]);
    let commit = shop.orders[0]
        .postgres_relay()
        .catch_commit(&request.request_id);

    let answer = spawn(shop.create_order(request.clone()));
    let commit = commit.await;
    shop.orders[0].kill();
    drop(commit);

    assert_eq!(answer.await.unwrap().unwrap_err().known_reason(), None);
    let survivor = shop.other();
    let found = survivor.get_order(request::find_order(&request.request_id));
    found.await.refused(Reason::UnknownOrder);
    assert_eq!(shop.level("A").await, (5, 0, 1));
    assert_eq!(survivor.create_order(request).await.unwrap().version, 2);
}
