//! The command that sets off an explosion. The blast waits in its world until that next steps.

use bevy::prelude::*;

use crate::collider::LayerMask;
use crate::error::Faults;
use crate::worlds::{InWorld, WorldState, Worlds, no_such_world};

/// A command that sets off a blast at the start of the next step. It pushes each dynamic body in
/// proportion to the area that faces the blast, and walls and other bodies shelter what is behind
/// them.
///
/// A dynamic body with the centre deep inside it, such as a grenade, is not pushed and shelters
/// nothing. A blast that lies on a mesh counts as being on the front side of the triangle, so to
/// set one off on the back, keep it a millimetre away.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// # fn setup(mut commands: Commands) {
/// commands.queue(Explosion::new(Vec3::new(3.0, 0.5, 0.0), 8.0, 2000.0));
/// # }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[non_exhaustive]
pub struct Explosion {
    /// Where the blast is.
    pub center: Vec3,
    /// The distance at which the blast has faded to nothing, in metres.
    pub radius: f32,
    /// The strength of the blast. A square metre that faces it from d metres away gets
    /// `impulse·(1 − d/radius)/d²` N·s.
    pub impulse: f32,
    /// The most speed that any point of a body gains, by default 50 m/s.
    pub max_speed: f32,
    /// The layers of the colliders that are pushed. By default all.
    pub mask: LayerMask,
    /// The layers of the colliders that shelter what is behind them. By default all.
    pub blockers: LayerMask,
    /// The world that the blast is in.
    pub world: InWorld,
}

impl Explosion {
    /// Creates a blast that everything feels, and that everything blocks.
    pub fn new(center: Vec3, radius: f32, impulse: f32) -> Self {
        let max_speed = cairn_physics::Explosion::new(default(), radius, impulse).max_speed;
        let (mask, blockers) = (LayerMask::ALL, LayerMask::ALL);
        Self { center, radius, impulse, max_speed, mask, blockers, world: InWorld::Default }
    }

    /// Sets the most speed that any point of a body gains.
    pub const fn with_max_speed(self, max_speed: f32) -> Self {
        Self { max_speed, ..self }
    }

    /// Sets the layers that are pushed.
    pub fn with_mask(self, mask: impl Into<LayerMask>) -> Self {
        Self { mask: mask.into(), ..self }
    }

    /// Sets the layers that give shelter.
    pub fn with_blockers(self, blockers: impl Into<LayerMask>) -> Self {
        Self { blockers: blockers.into(), ..self }
    }

    /// Sets the world that the blast is in.
    pub fn in_world(self, world: impl Into<InWorld>) -> Self {
        Self { world: world.into(), ..self }
    }
}

impl Command for Explosion {
    type Out = ();

    fn apply(self, world: &mut World) {
        let Some(mut worlds) = world.get_resource_mut::<Worlds>() else { return };
        let Self { center, radius, impulse, max_speed, mask, blockers, .. } = self;
        let mut blast =
            cairn_physics::Explosion::new(worlds.origin() + center.into(), radius, impulse);
        (blast.max_speed, blast.mask, blast.blockers) = (max_speed, mask.0, blockers.0);
        match worlds.states.get_mut(self.world) {
            Some(state) => state.explosions.push(blast),
            None => world.resource_mut::<Faults>().refuse("Explosion", no_such_world(self.world)),
        }
    }
}

/// Sets off the explosions that wait in the worlds that take a step.
pub(crate) fn detonate(mut worlds: ResMut<Worlds>, mut faults: ResMut<Faults>) {
    for WorldState { engine, explosions, .. } in worlds.stepping_mut() {
        for blast in explosions.drain(..) {
            engine.explode(&blast).unwrap_or_else(|cause| faults.refuse("Explosion", cause));
        }
    }
}
