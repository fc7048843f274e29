//! Smooths `Transform`s between steps, by `bevy_transform_interpolation`. It writes the `Transform`
//! and the easing state of eased bodies, and never their physical state.
//!
//! *Easing* is interpolation or extrapolation. After the fixed loop, that crate sets the
//! `Transform` to a pose between the `start` and the `end` of the easing state. This file puts the
//! *true* pose, that of the last step, back before physics reads it.
//!
//! That crate takes any change of an eased `Transform` to mean that the game has set the whole
//! `Transform`. This file treats translation and rotation separately, so that the game may turn a
//! body without also moving it back to its eased position. A teleport is never eased.

use bevy::ecs::query::QueryData;
use bevy::ecs::schedule::{ConditionWithAccess, InternedScheduleLabel, ScheduleLabel, SystemKey};
use bevy::prelude::*;
use bevy_transform_interpolation::prelude::*;
use bevy_transform_interpolation::{
    RotationEasingState, ScaleEasingState, TransformEasingSystems, TranslationEasingState,
    VelocitySource, reset_easing_states_on_transform_change,
};

use crate::body::{AngularVelocity, BodyLink, LinearVelocity, RigidBody};
use crate::origin::OriginMoved;
use crate::schedule::{FixedLoop, PhysicsSchedule, PhysicsStepSystems, is_hosted_by_fixed_loop};
use crate::snapshot::SnapshotApp;
use crate::worlds::Worlds;

/// Smooths the motion of bodies between steps. A body with [`TransformInterpolation`] is shown
/// between its last two poses, and a body with [`TransformExtrapolation`] is shown ahead of its
/// last pose. The plugin is one of the [`PhysicsPlugins`](crate::PhysicsPlugins).
///
/// Only the `Transform` is eased, and [`Position`](crate::Position) keeps its value from the last
/// step. If physics runs outside the fixed loop, nothing is eased.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// App::new().add_plugins(PhysicsPlugins::default().set(PhysicsInterpolationPlugin::interpolate_all()));
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct PhysicsInterpolationPlugin {
    translation: Easing,
    rotation: Easing,
}

/// The easing that every body gets.
#[derive(Clone, Copy, Debug, Default)]
enum Easing {
    #[default]
    None,
    Interpolation,
    Extrapolation,
}

macro_rules! presets {
    ($($(#[$doc:meta])* $name:ident: $translation:ident, $rotation:ident;)*) => {$(
        $(#[$doc])*
        pub const fn $name() -> Self {
            Self { translation: Easing::$translation, rotation: Easing::$rotation }
        }
    )*};
}

impl PhysicsInterpolationPlugin {
    presets! {
        /// Interpolates every body.
        interpolate_all: Interpolation, Interpolation;
        /// Interpolates every body's translation.
        interpolate_translation_all: Interpolation, None;
        /// Interpolates every body's rotation.
        interpolate_rotation_all: None, Interpolation;
        /// Extrapolates every body.
        extrapolate_all: Extrapolation, Extrapolation;
        /// Extrapolates every body's translation.
        extrapolate_translation_all: Extrapolation, None;
        /// Extrapolates every body's rotation.
        extrapolate_rotation_all: None, Extrapolation;
    }
}

impl Plugin for PhysicsInterpolationPlugin {
    fn build(&self, app: &mut App) {
        only_while_easing(app, |app| {
            if !app.is_plugin_added::<TransformEasingPlugin>() {
                app.add_plugins(TransformEasingPlugin);
            }
            if !app.is_plugin_added::<TransformInterpolationPlugin>() {
                app.add_plugins(TransformInterpolationPlugin::default());
            }
            app.add_plugins((
                TransformExtrapolationPlugin::<Linear, Angular>::default(),
                TransformHermiteEasingPlugin::<Linear, Angular>::default(),
            ));
        });
        app.snapshot_component::<TranslationInterpolation>()
            .snapshot_component::<RotationInterpolation>()
            .snapshot_component::<TranslationExtrapolation>()
            .snapshot_component::<RotationExtrapolation>()
            .snapshot_component::<TranslationEasingState>()
            .snapshot_component::<RotationEasingState>()
            .snapshot_component::<EasedTransform>();
        require::<TranslationEasingState, EasedTransform>(app);
        require::<RotationEasingState, EasedTransform>(app);
        require::<TranslationHermiteEasing, PreviousVelocity>(app);
        require::<RotationHermiteEasing, PreviousVelocity>(app);
        match self.translation {
            Easing::None => {}
            Easing::Interpolation => require::<RigidBody, TranslationInterpolation>(app),
            Easing::Extrapolation => require::<RigidBody, TranslationExtrapolation>(app),
        }
        match self.rotation {
            Easing::None => {}
            Easing::Interpolation => require::<RigidBody, RotationInterpolation>(app),
            Easing::Extrapolation => require::<RigidBody, RotationExtrapolation>(app),
        }

        let before_loop = keep_edits_and_undo_easing
            .in_set(RunFixedMainLoopSystems::BeforeFixedMainLoop)
            .before(reset_easing_states_on_transform_change)
            .run_if(is_hosted_by_fixed_loop);
        let no_easing = reset_easing
            .in_set(RunFixedMainLoopSystems::AfterFixedMainLoop)
            .before(TransformEasingSystems::Ease)
            .run_if(not(is_hosted_by_fixed_loop));
        app.add_systems(
            RunFixedMainLoop,
            (
                before_loop,
                no_easing,
                record_eased_transforms.in_set(TransformEasingSystems::UpdateEasingTick),
            ),
        )
        .add_systems(
            PhysicsSchedule,
            record_velocities
                .after(PhysicsStepSystems::Sync)
                .before(PhysicsStepSystems::BroadPhase),
        )
        .add_observer(rebase_eased_transforms)
        .add_observer(
            // A body that stops being eased gets its true pose back.
            |gone: On<Remove, EasedTransform>, mut bodies: Query<EasedBody, With<BodyLink>>| {
                bodies.get_mut(gone.entity).into_iter().for_each(|mut body| body.undo_easing())
            },
        );
    }
}

/// Makes the systems that `build` adds run only while some entity is eased. Bevy
/// would otherwise hand many of them to another thread, which takes longer than a small step. They
/// are private, and some are in no set, so they are found in the schedules' graphs.
fn only_while_easing(app: &mut App, build: impl FnOnce(&mut App)) {
    type IsEased =
        Or<(With<TranslationEasingState>, With<RotationEasingState>, With<ScaleEasingState>)>;
    fn keys(app: &App, label: InternedScheduleLabel) -> Vec<SystemKey> {
        let systems = app.get_schedule(label).map(|schedule| schedule.graph().systems.iter());
        systems.into_iter().flatten().map(|(key, ..)| key).collect()
    }
    let before = [FixedFirst.intern(), FixedLast.intern(), RunFixedMainLoop.intern()]
        .map(|label| (label, keys(app, label)));
    build(app);
    for (label, old) in before {
        for key in keys(app, label).into_iter().filter(|key| !old.contains(key)) {
            let Some(schedule) = app.get_schedule_mut(label) else { continue };
            let any = IntoSystem::into_system(|eased: Query<(), IsEased>| !eased.is_empty());
            if let Some(conditions) = schedule.graph_mut().systems.get_conditions_mut(key) {
                conditions.push(ConditionWithAccess::new(Box::new(any)));
            }
        }
    }
}

/// Makes `C` require `R`, or warns that it is too late for that.
fn require<C: Component, R: Component + Default>(app: &mut App) {
    if let Err(cause) = app.try_register_required_components::<C, R>() {
        warn!("add PhysicsPlugins before spawning what is to be eased: {cause}");
    }
}

/// The `Transform` as easing last wrote it, or `None` if the body is not shown eased now. A part
/// that differs from this was edited by the game. Snapshots store this type under the name that is
/// given here.
#[derive(Component, Clone, Default, Reflect)]
#[reflect(Component)]
#[type_path = "bevy_cairn::interpolation"]
#[type_name = "Shown"]
pub(crate) struct EasedTransform(Option<Transform>);

/// A body's linear and angular velocity before the last step, for Hermite easing.
#[derive(Component, Default)]
#[component(clone_behavior = Ignore)]
struct PreviousVelocity(Vec3, Vec3);

macro_rules! velocity_source {
    ($name:ident, $component:ty, $field:tt) => {
        #[derive(QueryData)]
        struct $name;

        impl VelocitySource for $name {
            type Previous = PreviousVelocity;
            type Current = $component;

            fn previous(previous: &PreviousVelocity) -> Vec3 {
                previous.$field
            }

            fn current(velocity: &$component) -> Vec3 {
                velocity.0
            }
        }
    };
}

velocity_source!(Linear, LinearVelocity, 0);
velocity_source!(Angular, AngularVelocity, 1);

fn record_velocities(
    mut bodies: Query<(Entity, &mut PreviousVelocity, &LinearVelocity, &AngularVelocity)>,
    worlds: Res<Worlds>,
) {
    for (entity, mut previous, linear, angular) in &mut bodies {
        if worlds.stepping_of(entity).is_some() {
            *previous = PreviousVelocity(linear.0, angular.0);
        }
    }
}

fn record_eased_transforms(mut bodies: Query<(&mut EasedTransform, &Transform), With<RigidBody>>) {
    bodies.iter_mut().for_each(|(mut shown, transform)| shown.0 = Some(*transform));
}

/// Restates each [`EasedTransform`] relative to a new origin, so that the origin's move does not
/// pass for an edit.
fn rebase_eased_transforms(
    moved: On<OriginMoved>,
    mut roots: Query<(&mut EasedTransform, &Transform), Without<ChildOf>>,
) {
    for (mut shown, transform) in &mut roots {
        if let Some(shown) = &mut shown.0 {
            shown.translation = moved.rebase_towards(shown.translation, transform.translation);
        }
    }
}

/// An eased body's `Transform`, and the state that it is eased by.
#[derive(QueryData)]
#[query_data(mutable)]
pub(crate) struct EasedBody {
    transform: &'static mut Transform,
    shown: &'static mut EasedTransform,
    translation: Option<&'static mut TranslationEasingState>,
    rotation: Option<&'static mut RotationEasingState>,
    extrapolates_translation: Has<TranslationExtrapolation>,
    extrapolates_rotation: Has<RotationExtrapolation>,
}

impl EasedBodyItem<'_, '_> {
    /// Gives the true value back to each part of the `Transform` that only easing has changed. An
    /// interpolation ends at the true pose, and an extrapolation starts there.
    fn undo_easing(&mut self) {
        let Some(shown) = self.shown.0 else { return };
        let mut transform = *self.transform;
        if let Some(easing) = &self.translation
            && transform.translation == shown.translation
        {
            let true_value = if self.extrapolates_translation { easing.start } else { easing.end };
            transform.translation = true_value.unwrap_or(shown.translation);
        }
        if let Some(easing) = &self.rotation
            && transform.rotation == shown.rotation
        {
            let true_value = if self.extrapolates_rotation { easing.start } else { easing.end };
            transform.rotation = true_value.unwrap_or(shown.rotation);
        }
        self.transform.set_if_neq(transform);
    }
}

/// Runs before the fixed loop. A translation that the game has set stays, and its easing restarts
/// there along the body's velocity. A rotation that it has set stays, and is not eased. Every other
/// part of the `Transform` gets its true value back.
fn keep_edits_and_undo_easing(
    mut bodies: Query<
        (EasedBody, &LinearVelocity, Has<ChildOf>),
        (Changed<Transform>, With<BodyLink>),
    >,
    time: Res<Time<Fixed>>,
) {
    for (mut body, velocity, has_parent) in &mut bodies {
        let Some(shown) = body.shown.0 else { continue };
        let here = body.transform.translation;
        if let Some(easing) = body.translation.as_mut().filter(|_| here != shown.translation) {
            let travel =
                if has_parent { Vec3::ZERO } else { velocity.0 * time.timestep().as_secs_f32() };
            let [start, end] = match body.extrapolates_translation {
                true => [here, here + travel],
                false => [here - travel, here],
            };
            **easing = TranslationEasingState { start: Some(start), end: Some(end) };
        }
        if let Some(easing) = body.rotation.as_mut()
            && body.transform.rotation != shown.rotation
        {
            **easing = default();
        }
        body.undo_easing();
    }
}

/// Whether physics belongs to the fixed loop but is running outside it, as in a pause or in
/// `step_physics`.
pub(crate) fn is_between_ticks(fixed: Res<FixedLoop>) -> bool {
    fixed.hosts_physics && !fixed.is_running
}

/// Gives eased bodies their true `Transform` before physics runs between two ticks of the fixed
/// loop.
pub(crate) fn undo_easing(
    mut bodies: Query<(Entity, EasedBody), With<BodyLink>>,
    worlds: Res<Worlds>,
) {
    for (_, mut body) in bodies.iter_mut().filter(|it| !worlds.is_frozen(it.0)) {
        body.undo_easing();
        body.shown.0 = None;
    }
}

/// Clears each easing that would show a body in the wrong place. If physics runs outside the fixed
/// loop, that is every easing. Otherwise it is each easing that neither starts nor ends where its
/// body now is.
pub(crate) fn reset_easing(
    mut bodies: Query<
        (Entity, &Transform, AnyOf<(&mut TranslationEasingState, &mut RotationEasingState)>),
        With<RigidBody>,
    >,
    (fixed, worlds): (Res<FixedLoop>, Res<Worlds>),
) {
    let thawed = bodies.iter_mut().filter(|it| !worlds.is_frozen(it.0));
    for (_, transform, (translation, rotation)) in thawed {
        if let Some(mut easing) = translation
            && !(fixed.hosts_physics
                && [easing.start, easing.end].contains(&Some(transform.translation)))
        {
            *easing = default();
        }
        if let Some(mut easing) = rotation
            && !(fixed.hosts_physics
                && [easing.start, easing.end].contains(&Some(transform.rotation)))
        {
            *easing = default();
        }
    }
}

/// For a body that was teleported within the fixed loop, makes the interpolation start one step's
/// travel before the new place, and not at the old place.
pub(crate) fn skip_teleports(
    worlds: Res<Worlds>,
    mut bodies: Query<
        (&Transform, &LinearVelocity, &mut TranslationEasingState, Has<ChildOf>),
        With<TranslationInterpolation>,
    >,
    time: Res<Time>,
) {
    for &entity in worlds.thawed().flat_map(|world| &world.registry.teleported) {
        if let Ok((transform, velocity, mut easing, has_parent)) = bodies.get_mut(entity) {
            let travel = if has_parent { Vec3::ZERO } else { velocity.0 * time.delta_secs() };
            let start = transform.translation - travel;
            // A body that was only turned, or nudged, keeps its path.
            if easing.start.is_some_and(|old| old.distance(start) > travel.length()) {
                easing.start = Some(start);
            }
        }
    }
}
