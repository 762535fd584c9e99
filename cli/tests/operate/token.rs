use std::fs;

use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::shop::{run, tandem};

#[test]
fn a_new_token_is_appended_as_a_hash_and_its_secret_is_printed_alone() {
    let directory = TempDir::new().unwrap();
    let file = directory.path().join("tokens.toml");
    fs::write(&file, "# no newline").unwrap();

    let made = run(tandem("token new web-shop --role read,checkout --add-to").arg(&file));

    assert_eq!(made.code, 0, "{made:?}");
    let hash = hex::encode(Sha256::digest(made.stdout.trim_end()));
    assert_eq!(
        fs::read_to_string(&file).unwrap(),
        format!(
            "# no newline\n[[token]]\ncaller = \"web-shop\"\nroles = [\"read\", \"checkout\"]\n\
             sha256 = \"{hash}\"\n"
        )
    );
}

#[test]
fn a_token_needs_a_known_role_and_a_printable_caller() {
    for line in ["web-shop", "web-shop --role root", "a\x1bb --role read"] {
        let refused = run(&mut tandem(&format!("token new {line}")));

        assert_eq!((refused.code, refused.stdout.as_str()), (2, ""), "{line}");
    }
}
