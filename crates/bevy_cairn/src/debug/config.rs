//! The settings of the debug drawing, for the whole world and for one entity.

use bevy::color::palettes::css;
use bevy::prelude::*;

/// What [`PhysicsDebugPlugin`](crate::PhysicsDebugPlugin) draws. What has no colour is left out.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// fn show_everything(mut store: ResMut<GizmoConfigStore>) {
///     *store.config_mut::<PhysicsGizmos>().1 = PhysicsGizmos::all();
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Reflect, GizmoConfigGroup)]
pub struct PhysicsGizmos {
    /// The length of each body's axes, which are drawn at its centre of mass.
    pub axis_lengths: Option<Vec3>,
    /// Each collider's box.
    pub aabb_color: Option<Color>,
    /// Each collider's shape.
    pub collider_color: Option<Color>,
    /// What the hue, saturation, lightness and alpha of a sleeper are multiplied by.
    pub sleeping_color_multiplier: Option<[f32; 4]>,
    /// Contact points.
    pub contact_point_color: Option<Color>,
    /// Contact normals.
    pub contact_normal_color: Option<Color>,
    /// How long contact normals are drawn.
    pub contact_normal_scale: ContactGizmoScale,
    /// The line from each body to its joints' anchors.
    pub joint_anchor_color: Option<Color>,
    /// The line between the two anchors of a joint.
    pub joint_separation_color: Option<Color>,
    /// The range that each limit allows, and where in it the joint stands.
    pub joint_limit_color: Option<Color>,
    /// The path and hits of each [`RayCaster`](crate::RayCaster).
    pub raycast_color: Option<Color>,
    /// The path and hits of each [`ShapeCaster`](crate::ShapeCaster).
    pub shapecast_color: Option<Color>,
    /// A box around each island.
    pub island_color: Option<Color>,
}

/// How long contact normals are drawn.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[non_exhaustive]
pub enum ContactGizmoScale {
    /// A fixed length, in metres.
    Constant(f32),
    /// This many metres for each newton of the last step's normal force.
    Scaled(f32),
}

impl Default for PhysicsGizmos {
    /// Shapes, axes, sleep, joints and casters.
    fn default() -> Self {
        Self {
            aabb_color: None,
            contact_point_color: None,
            contact_normal_color: None,
            island_color: None,
            ..Self::all()
        }
    }
}

impl PhysicsGizmos {
    /// Draws everything.
    pub fn all() -> Self {
        Self {
            axis_lengths: Some(Vec3::splat(0.5)),
            aabb_color: Some(css::SILVER.into()),
            collider_color: Some(css::ORANGE.into()),
            sleeping_color_multiplier: Some([1.0, 0.4, 0.5, 1.0]),
            contact_point_color: Some(css::AQUA.into()),
            contact_normal_color: Some(css::RED.into()),
            joint_anchor_color: Some(css::HOT_PINK.into()),
            joint_separation_color: Some(css::RED.into()),
            joint_limit_color: Some(css::YELLOW.into()),
            raycast_color: Some(css::LIME.into()),
            shapecast_color: Some(css::DODGER_BLUE.into()),
            island_color: Some(css::MEDIUM_PURPLE.into()),
            ..Self::none()
        }
    }

    /// Draws nothing.
    pub fn none() -> Self {
        Self {
            axis_lengths: None,
            aabb_color: None,
            collider_color: None,
            sleeping_color_multiplier: None,
            contact_point_color: None,
            contact_normal_color: None,
            contact_normal_scale: ContactGizmoScale::Scaled(0.025),
            joint_anchor_color: None,
            joint_separation_color: None,
            joint_limit_color: None,
            raycast_color: None,
            shapecast_color: None,
            island_color: None,
        }
    }

    /// Only shapes.
    pub fn colliders(color: Color) -> Self {
        Self { collider_color: Some(color), ..Self::none() }
    }
}

/// Takes the place of [`PhysicsGizmos`] for this body's axes and for this collider.
#[derive(Component, Clone, Copy, Debug, PartialEq, Reflect)]
#[reflect(Component, Default)]
pub struct DebugRender {
    /// As in [`PhysicsGizmos`].
    pub axis_lengths: Option<Vec3>,
    /// As in [`PhysicsGizmos`].
    pub aabb_color: Option<Color>,
    /// As in [`PhysicsGizmos`].
    pub collider_color: Option<Color>,
    /// As in [`PhysicsGizmos`].
    pub sleeping_color_multiplier: Option<[f32; 4]>,
}

impl From<&PhysicsGizmos> for DebugRender {
    fn from(all: &PhysicsGizmos) -> Self {
        let &PhysicsGizmos {
            axis_lengths,
            aabb_color,
            collider_color,
            sleeping_color_multiplier,
            ..
        } = all;
        Self { axis_lengths, aabb_color, collider_color, sleeping_color_multiplier }
    }
}

impl Default for DebugRender {
    fn default() -> Self {
        Self::from(&PhysicsGizmos::default())
    }
}

impl DebugRender {
    /// Draws everything.
    pub fn all() -> Self {
        Self::from(&PhysicsGizmos::all())
    }

    /// Draws nothing.
    pub fn none() -> Self {
        Self::from(&PhysicsGizmos::none())
    }

    /// Only the shape.
    pub fn collider(color: Color) -> Self {
        Self::none().with_collider_color(color)
    }

    /// With the shape in this colour.
    pub fn with_collider_color(self, color: Color) -> Self {
        Self { collider_color: Some(color), ..self }
    }

    /// With the box in this colour.
    pub fn with_aabb_color(self, color: Color) -> Self {
        Self { aabb_color: Some(color), ..self }
    }

    /// With axes of these lengths.
    pub fn with_axes(self, axis_lengths: Vec3) -> Self {
        Self { axis_lengths: Some(axis_lengths), ..self }
    }

    /// Without axes.
    pub fn without_axes(self) -> Self {
        Self { axis_lengths: None, ..self }
    }
}
