use sha2::{Digest, Sha256};

pub fn secret_of(caller: &str) -> String {
    format!("secret-of-{caller}-0123456789abcdef")
}

/// The text of a tokens file, from pairs of a caller and its role.
pub fn tokens_file(callers: &[(&str, &str)]) -> String {
    let entry = |(caller, role): &(&str, &str)| {
        let hash = hex::encode(Sha256::digest(secret_of(caller)));
        format!("[[token]]\ncaller = {caller:?}\nroles = [{role:?}]\nsha256 = {hash:?}\n")
    };
    callers.iter().map(entry).collect()
}
