//! Tests of the flat model, on small documents and on models that are altered by hand.

mod arithmetic;
mod events;
mod left_sides;
mod listing;
mod support;
mod terms;
mod verify;
mod walk;
