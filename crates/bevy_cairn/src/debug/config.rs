//! The settings of the debug drawing, for the whole world and for one entity.

use bevy::color::palettes::css;
use bevy::prelude::*;

/// The settings for what [`PhysicsDebugPlugin`](crate::PhysicsDebugPlugin) draws. Anything whose
/// colour is `None` is not drawn.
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
    /// The lengths of each body's axes in metres, or `None` for no axes. The axes are drawn at the
    /// centre of mass.
    pub axis_lengths: Option<Vec3>,
    /// The colour of each collider's bounding box.
    pub aabb_color: Option<Color>,
    /// The colour of each collider's shape.
    pub collider_color: Option<Color>,
    /// The factors on the hue, saturation, lightness and alpha of a sleeping body's colours. With
    /// `None` a sleeping body is drawn like any other.
    pub sleeping_color_multiplier: Option<[f32; 4]>,
    /// The colour of contact points.
    pub contact_point_color: Option<Color>,
    /// The colour of contact normals.
    pub contact_normal_color: Option<Color>,
    /// The length at which contact normals are drawn.
    pub contact_normal_scale: ContactGizmoScale,
    /// The colour of the line from each body to its joints' anchors, and of custom constraints.
    pub joint_anchor_color: Option<Color>,
    /// The colour of the line between the two anchors of a joint.
    pub joint_separation_color: Option<Color>,
    /// The colour of the range that each joint limit allows, and of the joint's position in that
    /// range.
    pub joint_limit_color: Option<Color>,
    /// The colour of the path and hits of each [`RayCaster`](crate::RayCaster).
    pub raycast_color: Option<Color>,
    /// The colour of the path and hits of each [`ShapeCaster`](crate::ShapeCaster).
    pub shapecast_color: Option<Color>,
    /// The colour of a box around each island.
    pub island_color: Option<Color>,
}

/// The length at which contact normals are drawn.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[non_exhaustive]
pub enum ContactGizmoScale {
    /// A fixed length, in metres.
    Constant(f32),
    /// This many metres for each newton of the last step's normal force.
    Scaled(f32),
}

impl Default for PhysicsGizmos {
    /// Draws shapes, axes, joints and casters, and tints sleeping bodies.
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

    /// Draws only the shapes of colliders, in this colour.
    pub fn colliders(color: Color) -> Self {
        Self { collider_color: Some(color), ..Self::none() }
    }
}

/// Overrides [`PhysicsGizmos`] for the axes of the body, and for the collider, on this entity.
#[derive(Component, Clone, Copy, Debug, PartialEq, Reflect)]
#[reflect(Component, Default)]
pub struct DebugRender {
    /// The lengths of the body's axes in metres, as in [`PhysicsGizmos`].
    pub axis_lengths: Option<Vec3>,
    /// The colour of the collider's bounding box, as in [`PhysicsGizmos`].
    pub aabb_color: Option<Color>,
    /// The colour of the collider's shape, as in [`PhysicsGizmos`].
    pub collider_color: Option<Color>,
    /// The factors on the colours while the body sleeps, as in [`PhysicsGizmos`].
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

    /// Draws only the collider's shape, in this colour.
    pub fn collider(color: Color) -> Self {
        Self::none().with_collider_color(color)
    }

    /// Draws the collider's shape in this colour.
    pub fn with_collider_color(self, color: Color) -> Self {
        Self { collider_color: Some(color), ..self }
    }

    /// Draws the collider's bounding box in this colour.
    pub fn with_aabb_color(self, color: Color) -> Self {
        Self { aabb_color: Some(color), ..self }
    }

    /// Draws the body's axes with these lengths, in metres.
    pub fn with_axes(self, axis_lengths: Vec3) -> Self {
        Self { axis_lengths: Some(axis_lengths), ..self }
    }

    /// Hides the body's axes.
    pub fn without_axes(self) -> Self {
        Self { axis_lengths: None, ..self }
    }
}
