//! Two writers start from the same version: one wins, and the other is told who did.

use tandem_client::{
    ErrorKind,
    inventory::{Count, SetStockRequest, count::Precondition},
};

use super::{Shop, count, script::Script};
use crate::error::Result;

const SKU: &str = "LAMP";
const COUNTS: [(&str, i64); 2] = [("scanner-1", 8), ("scanner-2", 12)];

pub async fn play(shop: &Shop, script: &mut Script) -> Result<()> {
    script.scene("Two writers start from the same version")?;
    let seen = shop.create_item(SKU, 10).await?.version;
    script.say(format_args!(
        "  Both read {SKU} at version {seen}. At once, scanner-1 counts 8 and scanner-2 counts 12.\n"
    ))?;

    let [first, second] = COUNTS.map(|(actor, on_hand)| {
        shop.inventory.set_stock(SetStockRequest {
            count: Some(Count {
                precondition: Some(Precondition::ExpectedVersion(seen)),
                ..count(SKU, on_hand)
            }),
            actor: actor.into(),
            ..Default::default()
        })
    });
    let answers: [_; 2] = tokio::join!(first, second).into();

    let (winner, counted) = COUNTS[usize::from(answers[0].is_err())];
    let refusal = answers.iter().find_map(|answer| answer.as_ref().err());
    let conflict =
        |actor: &str, version| format!("VERSION_CONFLICT: {actor} wrote version {version}");
    let told = refusal.map_or("nothing".into(), |error| match error.kind() {
        ErrorKind::VersionConflict {
            current_version: Some(version),
            last_actor: Some(actor),
            ..
        } => conflict(actor, version),
        _ => error.to_string(),
    });
    script.check("Counts accepted", answers.iter().flatten().count(), 1)?;
    script.check("The other writer is told", told, conflict(winner, seen + 1))?;
    script.check_stock(&shop.stock(SKU).await?, [counted, 0, seen + 1])
}
