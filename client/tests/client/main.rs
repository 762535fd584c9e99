#![allow(clippy::unwrap_used)]

mod headers;
mod retries;
mod script;
mod services;
mod streams;
