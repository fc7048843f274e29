//! The features by which the restore of a snapshot recognises an entity that has no `PhysicsId`:
//! its name, kind, shape and `Transform`. They are plain values, which `similarity` compares
//! between the snapshot's entities and the world's.

use bevy::prelude::*;

use crate::body::RigidBody;
use crate::collider::Collider;
use crate::joint::Joint;

/// What an entity is to physics.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Role {
    /// A dynamic or kinematic body.
    Moving,
    /// A static body, or a collider or a field (gravity, wind or water) without a body on the same
    /// entity.
    Fixed,
    Joint,
    /// None of the others: a parent, a bone, a wheel and the like.
    Other,
}

/// Which parts of two signatures must be equal, from the most to the fewest.
#[derive(Clone, Copy)]
pub(super) enum Criterion {
    /// Every part. A moving body never passes this criterion.
    Place,
    /// All but the `Transform`. The entity must have a name, or else have a parent and be
    /// *tracked*, which means that snapshots hold its components.
    Shape,
    /// Only the name.
    Name,
}

/// The features by which an entity is recognised.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Signature<'a> {
    pub name: Option<&'a str>,
    pub role: Role,
    /// The least and greatest corner of the collider's unscaled shape in its own frame, in
    /// millimetres.
    pub bounds: Option<[IVec3; 2]>,
    /// Whether the entity has a `GravityField`, a `Wind`, a `Water` and a `SubWorld`.
    pub fields: [bool; 4],
    /// The bits of the `Transform` as a matrix.
    pub transform: [u32; 16],
    /// Whether snapshots hold the entity's components, and not only its place as an ancestor.
    pub is_tracked: bool,
}

impl<'a> Signature<'a> {
    pub fn new(
        name: Option<&'a Name>,
        (body, collider, joint): (Option<&RigidBody>, Option<&Collider>, Option<&Joint>),
        fields: [bool; 4],
        transform: Option<&Transform>,
        is_tracked: bool,
    ) -> Self {
        let role = match (body, collider, joint) {
            (Some(RigidBody::Dynamic | RigidBody::Kinematic), ..) => Role::Moving,
            (Some(_), ..) | (_, Some(_), _) => Role::Fixed,
            (.., Some(_)) => Role::Joint,
            _ if fields.contains(&true) => Role::Fixed,
            _ => Role::Other,
        };
        let shape = collider.and_then(|collider| collider.0.as_ref().ok());
        let bounds = shape.map(|it| it.bounds(default()).map(|it| (it * 1e3).round().as_ivec3()));
        let transform =
            transform.copied().unwrap_or_default().to_matrix().to_cols_array().map(f32::to_bits);
        Self { name: name.map(Name::as_str), role, bounds, fields, transform, is_tracked }
    }

    /// This signature with the parts that `criterion` ignores blanked out, so that equal keys are a
    /// match. The result is `None` if the criterion does not apply, as for a joint or a nameless
    /// moving body.
    pub fn key(self, criterion: Criterion, has_parent: bool) -> Option<Self> {
        let (is_named, anywhere) = (self.name.is_some(), Self { transform: [0; 16], ..self });
        let name_alone = Self {
            role: Role::Other,
            bounds: None,
            fields: [false; 4],
            is_tracked: false,
            ..anywhere
        };
        match criterion {
            _ if self.role == Role::Joint || self.role == Role::Moving && !is_named => None,
            Criterion::Place => (self.role != Role::Moving).then_some(self),
            Criterion::Shape => (is_named || has_parent && self.is_tracked).then_some(anywhere),
            Criterion::Name => is_named.then_some(name_alone),
        }
    }
}
