//! Random sequences of every write, with repeats and stale versions, checked answer by answer
//! against a model that was written from the contract and shares no code with the services.

mod command;
mod generator;
mod inventory;
mod orders;

use std::collections::{BTreeSet, HashMap};

use futures::future::join_all;
use tandem_tests::*;

use self::{
    command::{Command, Issued, Outcome, View, timeless_order, timeless_stock},
    generator::Generator,
    inventory::Inventory,
    orders::Orders,
};

const ROUNDS: u64 = 2;
/// They share the services' batches, and nothing else.
const SEQUENCES_AT_ONCE: u64 = 5;
const COMMANDS: usize = 200;

#[derive(Default)]
struct Model {
    inventory: Inventory,
    orders: Orders,
    /// What each request id is bound to, and how that first went.
    requests: HashMap<String, (Command, Outcome)>,
}

impl Model {
    fn apply(&mut self, command: &Command, issued: &Issued) -> Outcome {
        let Some(request_id) = command.request_id() else {
            return self.decide(command, issued);
        };
        if let Some((first, outcome)) = self.requests.get(request_id) {
            if first != command {
                return Err(Reason::RequestIdReused);
            }
            return outcome.clone().map(|view| self.as_it_is_now(view));
        }
        let outcome = self.decide(command, issued);
        if outcome.is_ok() || matches!(command, Command::Create(_)) {
            let first = (command.clone(), outcome.clone());
            self.requests.insert(request_id.into(), first);
        }
        outcome
    }

    fn decide(&mut self, command: &Command, issued: &Issued) -> Outcome {
        let Self {
            inventory, orders, ..
        } = self;
        let view = match command {
            Command::Set(request) => View::Stock(inventory.count(request.count.as_ref().unwrap())?),
            Command::SetMany(request) => View::Counts(inventory.count_each(&request.counts)),
            Command::Adjust(request) => View::Stock(inventory.adjust(request)?),
            Command::Apply(operation) => View::Reservation(inventory.apply(operation)?),
            Command::ApplyMany(operations) => View::Applied(inventory.apply_each(operations)),
            Command::Create(request) => View::Order(orders.create(request, issued, inventory)?),
            Command::Update(request) => View::Order(orders.update(request)?),
            Command::Cancel(request) => View::Order(orders.cancel(request)?),
            Command::StartPayment(request) => View::Order(orders.start_payment(request, issued)?),
            Command::Pay(request) => View::Payment(orders.pay(request)?),
            Command::Refund(request) => View::Refund(orders.refund(request)?),
            Command::Ship(request) => View::Order(orders.ship(request)?),
            Command::SubmitReturn(request) => View::Order(orders.submit_return(request, issued)?),
            Command::Review(request) => View::Order(orders.review(request)?),
        };
        if let View::Order(order) = &view
            && order.state() != OrderState::Failed
        {
            inventory.settle(&orders::totals(order)).unwrap();
        }
        Ok(view)
    }

    fn as_it_is_now(&self, view: View) -> View {
        match view {
            View::Stock(stock) => View::Stock(self.inventory.stock[&stock.sku].clone()),
            View::Order(order) => View::Order(self.orders.get(&order.order_id).unwrap()),
            other => other,
        }
    }
}

/// Returns every refusal that the sequence met, and the name of every command that succeeded.
async fn run_sequence(api: Api, seed: u64) -> BTreeSet<String> {
    let mut generator = Generator::new(seed);
    let mut model = Model::default();
    let mut met = BTreeSet::new();
    let own_stock = ListStockRequest {
        sku_prefix: generator.name(""),
        ..Default::default()
    };
    for step in 0..COMMANDS {
        let command = generator.next(&model);
        let context = format!("step {step} of seed {seed}: {command:?}");

        let (outcome, issued) = command.send(&api).await;

        assert_eq!(outcome, model.apply(&command, &issued), "{context}");
        let stock = api
            .all_stock(own_stock.clone())
            .await
            .into_iter()
            .map(timeless_stock);
        let expected = model.inventory.stock.values().cloned();
        assert_eq!(Vec::from_iter(stock), Vec::from_iter(expected), "{context}");
        met.insert(outcome.map_or_else(|reason| reason.to_string(), |_| command.name()));
    }
    for expected in model.orders.all {
        assert_eq!(
            timeless_order(api.order(&expected.order_id).await),
            expected
        );
    }
    met
}

#[apply(on_both_databases)]
async fn random_calls_get_the_answers_that_the_model_gives(on: Backend) {
    let shop = Shop::replicated(on).await;
    let replicas = [Api::clone(&shop), shop.other()];
    let mut seeds = crate::setting("TANDEM_TEST_SEED", 1) * ROUNDS * SEQUENCES_AT_ONCE..;
    let mut met = BTreeSet::new();

    for _ in 0..ROUNDS {
        let sequences = (0..SEQUENCES_AT_ONCE).zip(replicas.iter().cycle());
        let sequences = sequences.map(|(_, api)| run_sequence(api.clone(), seeds.next().unwrap()));
        met.extend(join_all(sequences).await.into_iter().flatten());
        Books::balanced(&shop).await;
    }

    // A generator that stopped reaching some rule would otherwise go unnoticed.
    let everything = "Adjust Apply ApplyMany Cancel Create Pay Refund Review Set SetMany Ship \
        StartPayment SubmitReturn Update EXCEEDS_REMAINING INVALID_STATE OUT_OF_STOCK \
        REQUEST_ID_REUSED RESERVATION_RELEASED SELF_REVIEW STOCK_EXISTS UNKNOWN_ORDER \
        UNKNOWN_RESERVATION UNKNOWN_RETURN UNKNOWN_STOCK VERSION_CONFLICT";
    assert_eq!(met, everything.split(' ').map(String::from).collect());
}
