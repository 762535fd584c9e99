//! The commands that run Tandem, as real processes against a real `tandem dev`.

#![cfg(test)]

mod audit;
mod bench;
mod demo;
mod dev;
mod explain;
mod shop;
mod token;
