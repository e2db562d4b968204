//! `faq`: a map over some indices, and a reduction over the others.
//!
//! | module | what is asked for |
//! |---|---|
//! | `reduce` | the result, as a fold, a scan, or the index of the best term |
//! | `nest` | its loops, and the rows of ragged sets |
//! | `join` | its conditions, and the bounds and rows by which they shorten a loop |
//! | `key` | keys, and their ranks |
//! | `derived` | the members of a derived set |

mod derived;
mod join;
mod key;
mod nest;
mod reduce;
