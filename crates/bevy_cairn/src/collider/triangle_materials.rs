//! A component with a material for each triangle of a mesh or a heightfield, and its conversion to
//! the engine's materials. Physics only reads it.

use std::sync::Arc;

use bevy::prelude::*;
use cairn_physics::{Material, Spring};

use super::{ContactSoftness, Friction, Restitution};

/// Gives each triangle of a mesh or heightfield [`Collider`](crate::Collider) a material of its own,
/// in place of the collider's [`Friction`] and the like. Hits, contacts, impacts and wheels report
/// the index of the material that they met.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// # fn setup(mut commands: Commands) {
/// let road = SurfaceMaterial::new(0.9);
/// let ice = SurfaceMaterial::new(Friction::new(0.02).with_combine_rule(CoefficientCombine::Min));
/// // Two cells of two triangles each.
/// let ground = Collider::heightfield(vec![vec![0.0; 3]; 2], Vec3::new(10.0, 1.0, 20.0));
/// commands.spawn((ground, TriangleMaterials::new([road, ice], [0, 0, 1, 1])));
/// # }
/// ```
#[derive(Component, Clone, Debug, Default, PartialEq, Reflect)]
#[reflect(opaque, Component, Clone, Debug, Default, PartialEq)]
#[cfg_attr(
    feature = "serialize",
    derive(serde::Serialize, serde::Deserialize),
    reflect(Serialize, Deserialize)
)]
pub struct TriangleMaterials {
    /// At most 256 materials.
    pub materials: Vec<SurfaceMaterial>,
    /// For each triangle, as [`HitPart::triangle`](crate::HitPart::triangle) counts them, an index
    /// into `materials`. Snapshots share the list, so edit it through [`Arc::make_mut`].
    pub indices: Arc<[u8]>,
}

impl TriangleMaterials {
    /// Creates the component from the materials, and the index of each triangle's.
    pub fn new(
        materials: impl IntoIterator<Item = SurfaceMaterial>,
        indices: impl IntoIterator<Item = u8>,
    ) -> Self {
        Self { materials: materials.into_iter().collect(), indices: indices.into_iter().collect() }
    }

    pub(crate) fn for_engine(&self) -> Box<cairn_physics::TriangleMaterials> {
        let materials = self.materials.iter().map(SurfaceMaterial::for_engine).collect();
        Box::new(cairn_physics::TriangleMaterials { materials, indices: self.indices.clone() })
    }
}

/// One of the [`TriangleMaterials`]. Each field acts as the component of its name does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct SurfaceMaterial {
    /// The friction.
    pub friction: Friction,
    /// The bounciness.
    pub restitution: Restitution,
    /// The [`RollingResistance`](crate::RollingResistance), in metres.
    pub rolling_resistance: f32,
    /// The [`SpinningResistance`](crate::SpinningResistance), in metres.
    pub spinning_resistance: f32,
    /// The [`SurfaceVelocity`](crate::SurfaceVelocity), in m/s along the collider's axes.
    pub surface_velocity: Vec3,
    /// The softness, or `None` for a rigid surface.
    pub softness: Option<ContactSoftness>,
}

impl SurfaceMaterial {
    /// Creates a plain rigid surface with this friction.
    pub fn new(friction: impl Into<Friction>) -> Self {
        Self { friction: friction.into(), ..default() }
    }

    pub(crate) fn for_engine(&self) -> Material {
        let Self { friction, restitution, .. } = self;
        let mut material = Material::new(friction.dynamic_coefficient, restitution.coefficient);
        material.static_friction = friction.static_coefficient;
        material.friction_combine = friction.combine_rule.for_engine();
        material.restitution_combine = restitution.combine_rule.for_engine();
        material.rolling_resistance = self.rolling_resistance;
        material.spinning_resistance = self.spinning_resistance;
        material.surface_velocity = self.surface_velocity;
        material.softness =
            self.softness.map(|soft| Spring::new(soft.frequency, soft.damping_ratio));
        material
    }
}
