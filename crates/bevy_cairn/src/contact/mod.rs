//! Contacts as a game sees them: events, a system parameter to read them, and hooks to change them.

mod collisions;
pub(crate) mod events;
pub(crate) mod hooks;
pub(crate) mod report;

pub use cairn_physics::{ContactManifold, ContactPoint};
pub use collisions::{Collisions, ContactPair};
pub use events::{
    CollidingEntities, CollisionEnd, CollisionEventsEnabled, CollisionImpact, CollisionStart,
    ImpactThreshold,
};
pub use hooks::{ActiveCollisionHooks, CollisionHooks};
