//! Contacts, as a game hears of them, reads them and has a say in them.

mod collisions;
pub(crate) mod events;
pub(crate) mod hooks;

pub use cairn_physics::{ContactManifold, ContactPoint};
pub use collisions::{Collisions, ContactPair};
pub use events::{
    CollidingEntities, CollisionEnd, CollisionEventsEnabled, CollisionImpact, CollisionStart,
    ImpactThreshold,
};
pub use hooks::{ActiveCollisionHooks, CollisionHooks};
