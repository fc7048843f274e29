//! Custom constraints: rows that a game describes as data, and that are solved with everything
//! else. A *row* is one scalar constraint on velocities, with its Jacobian. This file has only the
//! data, which `sync::custom` gives to the engine before each step and updates after it.

mod row;

use bevy::ecs::entity::MapEntities;
use bevy::prelude::*;
pub use row::{ConstraintRow, Jacobian, RowSet};

use crate::identity::InSnapshots;

/// Constraints of your own, and the scalar degrees of freedom that they use. It may be on any
/// entity.
///
/// Each step solves the rows as they stand, together with contacts and joints, and writes their
/// results back. A row whose Jacobian depends on the bodies' poses must be described again before
/// each step, such as in `FixedUpdate`. Keep the constraints and rows in a steady order, since each
/// starts from the force that the one in its place had. Bodies sleep while the rows stay the same.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// /// A winch: a drum of 0.2 m with a motor, whose rope holds `load` from above.
/// fn spawn_winch(commands: &mut Commands, load: Entity) {
///     let winch = commands.spawn_empty().id();
///     let (up, drum) = (Jacobian::along(Vec3::Y, Vec3::ZERO), Jacobian::dof(1.0));
///     let rope = ConstraintRow::position([up, drum * -0.2], 0.0).with_set(RowSet::HalfLine);
///     let motor = ConstraintRow::speed([Jacobian::ZERO, drum], 5.0).within(-300.0, 300.0);
///     let participants = [Participant::Body(load), Participant::Dof(winch, 0)];
///     commands.entity(winch).insert(CustomConstraints {
///         constraints: vec![Constraint::new(participants, [rope, motor])],
///         dofs: vec![Dof::new(0.5)],
///     });
/// }
/// ```
#[derive(Component, Clone, Debug, Default, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
#[require(InSnapshots)]
pub struct CustomConstraints {
    /// The constraints.
    #[entities]
    pub constraints: Vec<Constraint>,
    /// The degrees of freedom that this entity owns. Any entity's constraints may use them.
    pub dofs: Vec<Dof>,
}

impl From<Constraint> for CustomConstraints {
    fn from(constraint: Constraint) -> Self {
        Self { constraints: vec![constraint], dofs: Vec::new() }
    }
}

/// Rows on the same participants. Its rigid equations, the rows with no compliance and no bound on
/// their force, are solved as one block.
#[derive(Clone, Debug, Default, PartialEq, Reflect, MapEntities)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct Constraint {
    /// What the rows act on, in the order of their Jacobians. The same one may occur twice.
    #[entities]
    pub participants: [Participant; 3],
    /// At most [`MAX_CONSTRAINT_ROWS`](crate::limits::MAX_CONSTRAINT_ROWS) rows.
    pub rows: Vec<ConstraintRow>,
    /// For each participant that is a body, a point that its Jacobians are about, in place of its
    /// centre of mass. It is in metres in the body's frame, and unscaled. The solver follows the
    /// point as the body turns within a step, so give one wherever rows hold a fixed point of a body.
    pub anchors: [Option<Vec3>; 3],
}

impl Constraint {
    /// Rows on one, two or three participants.
    pub fn new<const N: usize>(
        participants: [impl Into<Participant>; N],
        rows: impl IntoIterator<Item = ConstraintRow>,
    ) -> Self {
        Self {
            participants: padded(participants.map(Into::into)),
            rows: rows.into_iter().collect(),
            anchors: [None; 3],
        }
    }

    /// Sets the [`anchors`](Self::anchors) of the first participants.
    pub fn with_anchors<const N: usize>(self, anchors: [Vec3; N]) -> Self {
        Self { anchors: padded(anchors.map(Some)), ..self }
    }
}

/// Something that a [`Constraint`] acts on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub enum Participant {
    /// The world, which never moves. It also fills the places that are not in use.
    #[default]
    World,
    /// A rigid body. The constraint waits until the entity is one.
    Body(Entity),
    /// The degree of freedom with this index in an entity's [`CustomConstraints::dofs`].
    Dof(Entity, usize),
}

impl From<Entity> for Participant {
    fn from(body: Entity) -> Self {
        Self::Body(body)
    }
}

impl MapEntities for Participant {
    fn map_entities<M: EntityMapper>(&mut self, mapper: &mut M) {
        if let Self::Body(entity) | Self::Dof(entity, _) = self {
            *entity = mapper.get_mapped(*entity);
        }
    }
}

/// A scalar degree of freedom, such as the spin of a wheel or a shaft. Only rows act on it.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct Dof {
    /// The moment of inertia in kg·m², or the mass in kilograms.
    pub inertia: f32,
    /// The speed, in rad/s or m/s. Each step reads it and writes it.
    pub speed: f32,
}

impl Dof {
    /// A degree of freedom at rest.
    pub const fn new(inertia: f32) -> Self {
        Self { inertia, speed: 0.0 }
    }
}

/// Fills up to three places, and leaves the default in the rest.
#[inline]
fn padded<T: Copy + Default, const N: usize>(items: [T; N]) -> [T; 3] {
    const { assert!(N <= 3, "a constraint has at most three participants") };
    std::array::from_fn(|index| items.get(index).copied().unwrap_or_default())
}
