//! [`PhysicsPlugins`], which adds every resource, message and observer, and lists the systems of a
//! step in order. The `schedule` module decides when those lists run.

use bevy::app::PluginGroupBuilder;
use bevy::ecs::schedule::{InternedScheduleLabel, ScheduleLabel};
use bevy::ecs::system::SystemParamItem;
use bevy::prelude::*;

use crate::contact::{events, hooks, report};
use crate::prelude::*;
use crate::{
    budget, collider, config, error, field, interpolation, parallel, query, registry, resources,
    schedule, snapshot, stats, sync, worlds,
};

/// Adds physics to an app. It needs only Bevy's `MinimalPlugins` and `TransformPlugin`.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// // At the fixed timestep, in `FixedPostUpdate`.
/// App::new().add_plugins((MinimalPlugins, PhysicsPlugins::default()));
/// // Or in a schedule of your choice, by that schedule's clock.
/// App::new().add_plugins((MinimalPlugins, PhysicsPlugins::new(PostUpdate)));
/// ```
pub struct PhysicsPlugins {
    schedule: InternedScheduleLabel,
    /// Adds the system that runs the game's collision hooks. By default it adds nothing.
    add_hooks: fn(&mut App),
}

impl PhysicsPlugins {
    /// Creates the plugins so that physics runs in the given schedule.
    pub fn new(schedule: impl ScheduleLabel) -> Self {
        Self { schedule: schedule.intern(), add_hooks: |_| {} }
    }

    /// Sets the [`CollisionHooks`] that filter and modify contacts.
    pub fn with_collision_hooks<H: CollisionHooks + 'static>(self) -> Self
    where
        for<'w, 's> SystemParamItem<'w, 's, H>: CollisionHooks,
    {
        let add_hooks = |app: &mut App| {
            let run_hooks_and_apply = hooks::run_hooks::<H>.pipe(hooks::apply_decisions);
            app.add_systems(
                PhysicsSchedule,
                run_hooks_and_apply
                    .after(PhysicsStepSystems::NarrowPhase)
                    .before(PhysicsStepSystems::Assembly),
            );
        };
        Self { add_hooks, ..self }
    }
}

impl Default for PhysicsPlugins {
    fn default() -> Self {
        Self::new(FixedPostUpdate)
    }
}

impl PluginGroup for PhysicsPlugins {
    fn build(self) -> PluginGroupBuilder {
        PluginGroupBuilder::start::<Self>()
            .add(SimulationPlugin(self))
            .add(PhysicsInterpolationPlugin::default())
            .add(PhysicsDiagnosticsPlugin)
    }
}

/// The simulation itself, without interpolation and diagnostics.
struct SimulationPlugin(PhysicsPlugins);

impl Plugin for SimulationPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<config::MeasureAccuracy>()
            .init_resource::<config::DefaultMaterials>()
            .init_resource::<worlds::Worlds>()
            .init_resource::<error::Faults>()
            .init_resource::<budget::FrameBudget>()
            .init_resource::<stats::Timestamps>()
            .add_message::<PhysicsOverload>()
            .init_resource::<registry::MovedBodies>()
            .init_resource::<sync::WritebackTicks>()
            .init_resource::<sync::LastScan>()
            .init_resource::<sync::LastMotionScan>()
            .init_resource::<parallel::Threads>()
            .init_resource::<snapshot::RestoreHistory>()
            .init_resource::<collider::ColliderBuilds>()
            .add_message::<CollisionImpact>()
            .add_message::<PhysicsError>()
            .add_message::<CollisionStart>()
            .add_message::<CollisionEnd>()
            .add_message::<JointBroken>()
            .add_systems(First, budget::begin_frame)
            .add_systems(PreUpdate, collider::construct())
            .add_observer(collider::restart_hierarchy)
            .add_systems(
                RunFixedMainLoop,
                sync::detect_frame_moves
                    .in_set(RunFixedMainLoopSystems::BeforeFixedMainLoop)
                    .run_if(schedule::is_hosted_by_fixed_loop),
            )
            .add_systems(
                FixedLast,
                sync::skip_tick_moves
                    .run_if(schedule::is_hosted_by_fixed_loop)
                    .ambiguous_with_all(),
            );
        #[cfg(feature = "bevy_scene")]
        app.add_observer(sync::place_scene_instance);
        resources::init(app.world_mut());
        app.register_type::<PhysicsBudget>()
            .register_type::<(IgnoreOrigin, WorldTime, WorldSolverConfig)>();
        snapshot::register_builtin_types(app);
        sync::observe_components(app);
        sync::observe_disabling(app.world_mut());
        let PhysicsPlugins { schedule, add_hooks } = self.0;
        schedule::configure(app, schedule);
        add_hooks(app);

        // The path of a step, from the ECS to the solver and back, is `prepare`, `begin`, the
        // engine's stages, `results` and `write_back`. The first and the last also run when no step
        // is taken, as in a pause.
        let prepare = (
            budget::start_clock,
            stats::begin_sync,
            config::apply,
            collider::construct(),
            sync::observe_disabling,
            sync::restore_required_components,
            sync::assign_worlds,
            sync::report_bad_names,
            interpolation::undo_easing.run_if(interpolation::is_between_ticks),
            sync::read_exact_positions,
            sync::find_changes,
            sync::track_motion,
            report::end_contacts_of_leavers,
            sync::reconcile,
            sync::apply_fields,
            report::close_worlds,
        );
        let write_back = (
            sync::with_own_tick(sync::write_transforms),
            interpolation::reset_easing.run_if(interpolation::is_between_ticks),
            interpolation::skip_teleports,
            sync::write_teleported_bounds,
            sync::write_exact_positions,
            query::casters::cast,
            error::publish,
            stats::end_writeback,
            budget::stop_clock,
        );
        app.add_systems(schedule::SyncSchedule::Prepare, prepare.chain())
            .add_systems(schedule::SyncSchedule::Writeback, write_back.chain());

        use PhysicsStepSystems as Step;
        // `schedule` counts on one system before `track_late_motion`, to tell that no other ran.
        let begin = (
            sync::assign_new_entities,
            sync::track_late_motion,
            sync::drive_to_targets,
            sync::apply_loads,
            field::detonate,
            sync::apply_custom,
            stats::end_sync,
            worlds::begin_step,
        );
        let results = (
            stats::begin_writeback,
            worlds::dismiss_helpers,
            budget::count_work,
            sync::with_own_tick(sync::write_bodies),
            sync::reject_runaway_bodies,
            sync::write_joints,
            sync::write_custom,
            stats::record,
            stats::warn_of_large_errors,
            report::report_contacts,
            events::fill_new_colliding_entities,
            events::report_impacts,
        );
        app.add_systems(
            PhysicsSchedule,
            (
                begin.chain().in_set(Step::Sync),
                worlds::stage(cairn_physics::World::find_pairs).in_set(Step::BroadPhase),
                worlds::stage(cairn_physics::World::find_contacts).in_set(Step::NarrowPhase),
                (budget::plan, worlds::assemble).chain().in_set(Step::Assembly),
                worlds::stage(cairn_physics::World::solve).in_set(Step::Solver),
                worlds::stage(cairn_physics::World::finish_step).in_set(Step::Sleeping),
                results.chain_ignore_deferred().in_set(Step::Finalize),
            ),
        );
    }
}
