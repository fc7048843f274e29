//! Sand, gravel and ball pits on the GPU. `cairn_grains` simulates them. `set` is the resource that
//! owns them, `components` makes, counts and removes them, `step` ties them to the step and the
//! budget, and `draw` shows them.

mod components;
mod set;

mod step;

mod draw;

use bevy::prelude::*;
pub use cairn_grains::{Grain, GrainStats};
pub use components::{GrainCount, GrainEmitter, GrainFill, GrainSensor, GrainSink, GrainSource};
pub use set::Grains;

use crate::schedule::{PhysicsSchedule, PhysicsStepSystems, PrePhysicsSchedule};

/// Simulates the resource [`Grains`] on the GPU, and draws it. Needs the feature `grains`.
///
/// Add it after Bevy's `DefaultPlugins`. In an app without a renderer, it opens a device of its own.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// fn setup(mut commands: Commands) {
///     commands.insert_resource(Grains::new(0.009..=0.011).with_capacity(50_000));
///     commands.spawn((RigidBody::Static, Collider::half_space(Vec3::Y)));
///     commands.spawn((GrainEmitter::new(Vec2::splat(0.3), 2000.0), Transform::from_xyz(0.0, 1.0, 0.0)));
/// }
///
/// App::new()
///     .add_plugins((MinimalPlugins, TransformPlugin, PhysicsPlugins::default(), GrainsPlugin::default()))
///     .add_systems(Startup, setup);
/// ```
#[derive(Default)]
#[non_exhaustive]
pub struct GrainsPlugin;

impl Plugin for GrainsPlugin {
    fn build(&self, app: &mut App) {
        use PhysicsStepSystems as Step;
        let has_physics = resource_exists::<crate::worlds::Worlds>;
        app.register_type::<(GrainEmitter, GrainFill, GrainSource, GrainSink, GrainSensor, GrainCount)>()
            .add_systems(PrePhysicsSchedule, (step::start, step::receive).chain().run_if(has_physics))
            .add_systems(
                PhysicsSchedule,
                (
                    step::push_bodies.after(Step::Sync).before(Step::BroadPhase),
                    (step::emit, step::advance).chain().after(Step::Sleeping).before(Step::Finalize),
                ),
            );
        app.init_resource::<step::RendererFlushed>().add_systems(Last, step::flush);
        if app.is_plugin_added::<bevy::pbr::PbrPlugin>() {
            app.add_plugins(draw::plugin);
        }
    }

    fn finish(&self, app: &mut App) {
        crate::error::expect_physics::<Self>(app);
    }
}
