//! Amounts as people write them, in the currency's own decimals.

use iso_currency::Currency;

/// An amount of a currency's smallest unit, as in `12.50 EUR` or `1250 JPY`.
pub fn show(amount: i64, currency: &str) -> String {
    let Some(currency) = Currency::from_code(currency) else {
        return format!("{amount} minor units of {}", currency.escape_debug());
    };
    format!(
        "{} {}",
        decimal(amount, decimals(currency)),
        currency.code()
    )
}

fn decimals(currency: Currency) -> usize {
    currency.exponent().unwrap_or(0).into()
}

fn decimal(amount: i64, decimals: usize) -> String {
    let sign = if amount < 0 { "-" } else { "" };
    let digits = format!("{:01$}", amount.unsigned_abs(), decimals + 1);
    match digits.split_at(digits.len() - decimals) {
        (whole, "") => format!("{sign}{whole}"),
        (whole, fraction) => format!("{sign}{whole}.{fraction}"),
    }
}
