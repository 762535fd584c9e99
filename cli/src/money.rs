//! Amounts as people write them, in the currency's own decimals.

use iso_currency::Currency;

use crate::error::Error;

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

/// A clap parser for an ISO 4217 code, in either letter case.
pub fn currency(code: &str) -> Result<Currency, String> {
    Currency::from_code(&code.to_ascii_uppercase())
        .ok_or_else(|| "not an ISO 4217 code, such as EUR, USD or CNY".to_owned())
}

/// Takes an amount only with all of the currency's decimals. The API counts in the smallest unit
/// and people do not, so a bare `1250` could mean either 12.50 or 1250.00.
pub fn parse(text: &str, currency: Currency) -> Result<i64, Error> {
    let (code, decimals) = (currency.code(), decimals(currency));
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let digits = format!("{whole}{fraction}");
    let example = || format!("write it like {}", decimal(1250, decimals));
    if whole.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(Error::usage(format!("{text:?} is not an amount")).hint(example()));
    }
    let amount: i64 = digits
        .parse()
        .map_err(|_| Error::usage(format!("the amount {text} is too large")))?;
    if fraction.len() == decimals || amount == 0 {
        return Ok(amount);
    }
    let hint = match fraction {
        "" => format!(
            "write {whole}.{} or {}, whichever you mean",
            "0".repeat(decimals),
            decimal(amount, decimals)
        ),
        _ => example(),
    };
    let message = format!("an amount of {code} has {decimals} decimals, and {text} does not");
    Err(Error::usage(message).hint(hint))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_amount_is_read_and_shown_in_its_currency_s_decimals() {
        for (text, currency, amount) in [
            ("12.50", Currency::EUR, 1250),
            ("0.05", Currency::EUR, 5),
            ("1250", Currency::JPY, 1250),
            ("1.250", Currency::KWD, 1250),
            ("10000000000000.00", Currency::USD, 10_i64.pow(15)),
        ] {
            let code = currency.code();
            assert_eq!(parse(text, currency).unwrap(), amount);
            assert_eq!(show(amount, code), format!("{text} {code}"));
        }
        assert_eq!(parse("0", Currency::EUR).unwrap(), 0);
        assert_eq!(show(-5, "EUR"), "-0.05 EUR");
    }

    #[test]
    fn an_amount_that_could_be_misread_is_refused() {
        for text in ["1250", "12.5", "1.250", "12,50", "-1.00", ".50", "", "1e2"] {
            assert_eq!(parse(text, Currency::EUR).ok(), None, "{text}");
        }
        assert_eq!(parse("12.50", Currency::JPY).ok(), None);
        assert_eq!(parse("99999999999999999999.00", Currency::EUR).ok(), None);
    }
}
