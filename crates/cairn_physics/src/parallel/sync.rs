//! The primitives through which a leader and its helpers synchronise, wait and tell the time.
//!
//! The model check in `tests/loom` compiles this module's siblings as they are, against a module of
//! the same name that holds loom's primitives.

pub(super) use std::sync::Mutex;
pub(super) use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize, fence};
pub(super) use std::time::Instant;

pub(super) use crossbeam_utils::Backoff;
