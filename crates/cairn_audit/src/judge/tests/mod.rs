//! Tests the judge's checks. Each must pass a correct simulation, and fault one that is corrupted in
//! the way that it guards against.

mod motion;
mod statics;
