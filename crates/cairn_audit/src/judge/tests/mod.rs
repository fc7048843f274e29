//! Each check is shown a run that is right, and one that is broken in the way that it guards
//! against.

mod motion;
mod statics;
