//! A model as text: whole, for a modeller to read, and in brief, for messages.

mod brief;
mod entries;
mod faq;
mod infix;
mod listing;
mod piece;
mod row;
mod sharing;
mod text;
