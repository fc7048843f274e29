//! The vehicle's systems. Before a step, [`describe`] casts the wheels and rewrites the vehicle's
//! `CustomConstraints`. It also updates `WheelState` and the `Drivetrain`'s gear, reports bad
//! parameters as faults, and keeps a swaying vehicle awake. After the step, [`read_results`] writes
//! the wheels' states and `Transform`s, and the drivetrain's `engine_speed`.
//!
//! A vehicle's first constraints and degrees of freedom are those of its wheels, in their order.
//! The drivetrain's follow.

use std::f32::consts::TAU;
use std::time::Duration;

use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::query::QueryData;
use bevy::prelude::*;

use super::cast::{Discs, Terrain};
use super::rows::{self, Chassis, Corner};
use crate::kit::bodies::Body;
use crate::prelude::*;

/// A vehicle is kept awake while its speed is in this range, in m/s or rad/s. Otherwise it would
/// fall asleep while it still sways on its springs.
const SWAYING_SPEEDS: std::ops::Range<f32> = 2e-3..0.15;

/// What describes a vehicle.
#[derive(QueryData)]
#[query_data(mutable)]
pub(super) struct Parts {
    entity: Entity,
    controls: &'static Vehicle,
    body: Body,
    velocity: (&'static LinearVelocity, &'static AngularVelocity),
    children: Option<&'static Children>,
    bars: Option<&'static AntiRollBars>,
    drivetrain: Option<&'static mut Drivetrain>,
    custom: &'static mut CustomConstraints,
}

type Wheels<'w, 's> =
    Query<'w, 's, (Entity, &'static Wheel, Option<&'static WheelInput>, &'static mut WheelState)>;

/// Working memory that each vehicle reuses, and the cached shapes of the wheels.
#[derive(Default)]
pub(super) struct Scratch {
    /// Each wheel of the present vehicle, with its state and its ground.
    corners: Vec<Corner>,
    /// The entity and the own controls of each of the `corners`.
    inputs: Vec<(Entity, WheelInput)>,
    /// The present vehicle's degrees of freedom from the last step.
    old_dofs: Vec<Dof>,
    discs: Discs,
}

/// Casts the wheels of every vehicle, and describes its rows.
pub(super) fn describe(
    mut vehicles: Query<Parts>,
    mut wheels: Wheels,
    terrain: Terrain,
    worlds: SubWorlds,
    mut faults: PhysicsFaults,
    mut scratch: Local<Scratch>,
    mut commands: Commands,
) {
    let Scratch { corners, inputs, old_dofs, discs } = &mut *scratch;
    discs.trim(wheels.count());
    for mut parts in &mut vehicles {
        let entity = parts.entity;
        let Some(step) = worlds.world_of(entity).zip(worlds.step_of(entity)) else { continue };
        // Invalid controls count as released, and an invalid part is left out.
        let mut controls =
            faults.check::<Vehicle, _>(entity, parts.controls.checked()).unwrap_or_default();
        let children = parts.children.map_or(&[][..], |it| it);
        let Some(chassis) = chassis(&parts, wheels.iter_many(children).count(), step) else {
            *parts.custom = default();
            continue;
        };
        let speed = chassis.linear_velocity.length().max(chassis.angular_velocity.length());
        if SWAYING_SPEEDS.contains(&speed) {
            commands.queue(WakeBody(entity));
        }
        let CustomConstraints { constraints, dofs } = &mut *parts.custom;
        std::mem::swap(dofs, old_dofs);
        dofs.clear();

        let pivot = rear_axle(wheels.iter_many(children).map(|(_, wheel, ..)| wheel));
        for (entity, wheel, input, &state) in wheels.iter_many(children) {
            let input = input.copied().unwrap_or_default();
            let own = faults.check::<Wheel, _>(entity, wheel.check().and(input.over(controls)));
            let wheel = if own.is_some() { *wheel } else { default() };
            let steering = ackermann_angle(&wheel, own.map_or(0.0, |own| own.steering), pivot);
            let axle = chassis.pose.rotation * Quat::from_rotation_y(steering) * Vec3::X;
            let ground = own.and_then(|_| terrain.cast(&chassis, (entity, &wheel), axle, discs));
            let state = WheelState { steering, ..state };
            let mut corner =
                Corner { wheel, state, axle, ground, bar_stiffness: 0.0, bar_force: 0.0 };
            if old_dofs.is_empty() || !state.spin.is_finite() {
                // A vehicle that is spawned on the move has its wheels rolling.
                corner.state.spin = corner.ground_speed(&chassis).x / wheel.radius;
            }
            dofs.push(corner.dof(&chassis, parts.drivetrain.is_some()));
            corners.push(corner);
            inputs.push((entity, input));
        }
        let bars = parts.bars.filter(|it| {
            faults.check::<AntiRollBars, _>(entity, it.check(corners.len())).is_some()
        });
        for &AntiRollBar { wheels: [a, b], stiffness } in bars.into_iter().flat_map(|bars| &bars.0)
        {
            let [first, second] = [corners[a], corners[b]];
            corners[a].add_bar(&chassis, &second, stiffness);
            corners[b].add_bar(&chassis, &first, stiffness);
        }

        let mut used = corners.len();
        if let Some(drivetrain) = &mut parts.drivetrain
            && faults.check::<Drivetrain, _>(entity, drivetrain.check(corners.len())).is_some()
        {
            let driven = &corners[drivetrain.first_wheel()];
            let rolling_speed = driven.ground_speed(&chassis).x / driven.wheel.radius;
            drivetrain.describe(
                (entity, &mut controls),
                dofs,
                old_dofs,
                (rolling_speed, chassis.dt),
                |participants, rows| {
                    start(constraints, used, participants).extend_from_slice(rows);
                    used += 1;
                },
            );
        }
        for (index, (mut corner, (wheel, input))) in
            corners.drain(..).zip(inputs.drain(..)).enumerate()
        {
            let ground = corner.ground.map_or(Participant::World, |it| it.participant);
            let rows =
                start(constraints, index, [entity.into(), ground, Participant::Dof(entity, index)]);
            corner.add_rows(&chassis, &input.over(controls).unwrap_or_default(), rows);
            if let Ok((.., mut state)) = wheels.get_mut(wheel) {
                *state = corner.state;
            }
        }
        constraints.truncate(used);
    }
}

/// The body of a vehicle with this many wheels, if it is dynamic and finite. Physics itself reports
/// one that is not finite.
fn chassis(
    parts: &PartsItem,
    wheels: usize,
    (world, step): (InWorld, Duration),
) -> Option<Chassis> {
    let mass_data = parts.body.mass_data()?;
    let chassis = Chassis {
        entity: parts.entity,
        pose: parts.body.pose(),
        center: mass_data.center,
        linear_velocity: parts.velocity.0.0,
        angular_velocity: parts.velocity.1.0,
        mass_per_wheel: mass_data.mass / wheels.max(1) as f32,
        filter: SpatialQueryFilter::default()
            .with_excluded_bodies([parts.entity])
            .without_sensors()
            .in_world(world),
        dt: step.as_secs_f32(),
    };
    (chassis.velocity_at(Vec3::ZERO).is_finite() && chassis.pose.rotation.is_normalized())
        .then_some(chassis)
}

/// Gives the constraint with this index new participants, and returns its rows, emptied.
fn start(
    constraints: &mut Vec<Constraint>,
    index: usize,
    participants: [Participant; 3],
) -> &mut Vec<ConstraintRow> {
    constraints.resize_with(constraints.len().max(index + 1), default);
    constraints[index].participants = participants;
    constraints[index].rows.clear();
    &mut constraints[index].rows
}

/// The mean z of the wheels that do not steer, in the vehicle's frame.
fn rear_axle<'a>(wheels: impl Iterator<Item = &'a Wheel>) -> f32 {
    let fixed = wheels.filter(|wheel| wheel.steering_angle == 0.0 && wheel.anchor.is_finite());
    let (sum, count) = fixed.fold((0.0, 0.0), |(sum, count), it| (sum + it.anchor.z, count + 1.0));
    sum / f32::max(count, 1.0)
}

/// A wheel's angle to the left in radians, for a `steering` from −1 to 1. By Ackermann's geometry,
/// all wheels roll about one point on the line z = `pivot` of the vehicle's frame.
fn ackermann_angle(wheel: &Wheel, steering: f32, pivot: f32) -> f32 {
    if steering * wheel.steering_angle == 0.0 {
        return 0.0;
    }
    let (sin, cos) = ops::sin_cos(steering * wheel.steering_angle);
    let base = pivot - wheel.anchor.z;
    let spread = if base.abs() > wheel.radius { wheel.anchor.x / base } else { 0.0 };
    ops::atan2(sin, cos + spread * sin)
}

/// Restates where the wheels touch when the floating origin moves.
pub(super) fn rebase_contacts(
    moved: On<OriginMoved>,
    mut wheels: Query<&mut WheelState, Allow<Disabled>>,
) {
    for mut state in &mut wheels {
        state.contact.iter_mut().for_each(|contact| contact.point = moved.rebase(contact.point));
    }
}

/// Writes the state and the `Transform` of every wheel, and the speed of every engine.
pub(super) fn read_results(
    mut vehicles: Query<
        (Entity, &CustomConstraints, &Children, &GlobalTransform, Option<&mut Drivetrain>),
        With<Vehicle>,
    >,
    mut wheels: Query<(&Wheel, &mut WheelState, &mut Transform)>,
    worlds: SubWorlds,
) {
    for (entity, custom, children, chassis, drivetrain) in &mut vehicles {
        let Some(dt) = worlds.step_of(entity).map(|step| step.as_secs_f32()) else { continue };
        let (mut results, scale) = (custom.constraints.iter().zip(&custom.dofs), chassis.scale());
        let mut own_wheels = wheels.iter_many_mut(children);
        while let Some(((wheel, mut state, mut transform), (constraint, dof))) =
            own_wheels.fetch_next().and_then(|wheel| Some((wheel, results.next()?)))
        {
            if wheel.check().is_err() {
                continue;
            }
            state.spin = dof.speed;
            state.angle = (state.angle + dof.speed * dt) % TAU;
            rows::read(&mut state, wheel, &constraint.rows, dt);
            let hub = wheel.anchor - Vec3::Y * (wheel.travel - state.compression);
            let rotation =
                Quat::from_rotation_y(state.steering) * Quat::from_rotation_x(-state.angle);
            transform.set_if_neq(Transform { translation: hub / scale, rotation, ..*transform });
        }
        if let Some((mut drivetrain, (_, engine))) = drivetrain.zip(results.next()) {
            drivetrain.engine_speed = engine.speed;
        }
    }
}
