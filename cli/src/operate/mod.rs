//! Commands for running Tandem, rather than for running a shop.

use crate::{Context, error::Result};

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub async fn run(self, _context: &Context) -> Result<()> {
        match self {}
    }
}
