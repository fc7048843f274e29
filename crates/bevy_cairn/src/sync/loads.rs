//! Hands *loads*, which are forces, impulses and accelerations, to the engine before each step. It
//! reads the `Constant…` components, empties each body's list of `Loads`, and reports a bad load as
//! a fault, which the game gets as a `PhysicsError`. In the body's `BodyLink`, its tie to the
//! engine's body, it keeps a hash of the constant loads.
//!
//! The other systems here edit only `Loads`, so that forces do not pile up in a world that takes no
//! step. A world is *frozen* while another is stepped alone, and then keeps its loads.

use bevy::prelude::*;
use cairn_physics::{BodyId, Error, Waking};

use super::Simulations;
use super::change_ticks::{ChangeScanner, for_each_changed};
use crate::body::*;
use crate::engine::Engine;
use crate::error::FaultKind;
use crate::worlds::Worlds;

type Constants = AnyOf<(
    &'static ConstantForce,
    &'static ConstantTorque,
    &'static ConstantLocalForce,
    &'static ConstantLocalTorque,
    &'static ConstantLinearAcceleration,
    &'static ConstantAngularAcceleration,
    &'static ConstantLocalLinearAcceleration,
    &'static ConstantLocalAngularAcceleration,
)>;

/// Adds the constant loads to each body's list, and applies every list for the coming step.
pub(crate) fn apply_loads(
    mut sims: Simulations,
    mut queries: ParamSet<(
        Query<(Entity, &mut Loads, &mut BodyLink, &Rotation, Constants)>,
        Query<(Entity, Ref<Loads>)>,
        Query<(Entity, &BodyLink, &mut Loads)>,
    )>,
    (mut scanner, mut loaded): (ChangeScanner, Local<Vec<Entity>>),
) {
    for (entity, mut loads, mut link, rotation, constants) in &mut queries.p0() {
        if sims.worlds.stepping_of(entity).is_none() {
            continue;
        }
        macro_rules! read {
            ($($index:tt)*) => {
                [$(constants.$index.map_or(Vec3::ZERO, |load| load.0)),*]
            };
        }
        // Each is a linear and an angular vector in world axes, and then the same in the body's
        // axes.
        let (forces, accelerations) = (read!(0 1 2 3), read!(4 5 6 7));
        // Constant loads wake a body only when they change. Otherwise, like gravity, they let it
        // sleep.
        let digest =
            crate::math::digest(forces.iter().chain(&accelerations).flat_map(|load| load.as_ref()));
        let changed =
            std::mem::replace(&mut link.bypass_change_detection().constant_loads_digest, digest)
                != digest;
        let waking = if changed { Waking::Wake } else { Waking::LetSleep };
        for (kind, [linear, angular, local_linear, local_angular]) in
            [(LoadKind::Force, forces), (LoadKind::Acceleration, accelerations)]
        {
            let load = Load::new(
                kind,
                linear + rotation * local_linear,
                angular + rotation * local_angular,
            );
            loads.0.push(Load { waking, ..load });
        }
    }

    // Only a list that has changed can hold loads. Emptying it does not count as a change.
    let since = scanner.ticks.last_run();
    for_each_changed!(scanner, queries.p1(), since, |entity| loaded.push(entity));
    let mut bodies = queries.p2();
    let mut rows = bodies.iter_many_mut(loaded.drain(..));
    while let Some((entity, link, mut loads)) = rows.fetch_next() {
        let loads = &mut loads.bypass_change_detection().0;
        if let Some(id) = link.id.filter(|_| !loads.is_empty())
            && let Some(world) = sims.worlds.of_mut(entity).filter(|world| world.step.is_some())
        {
            // The body's good loads are applied even if one is bad.
            let results = loads.iter().map(|&load| apply(&mut world.engine, id, load));
            let result = results.fold(Ok(()), Result::and);
            sims.faults.check(entity, FaultKind::Load, result);
        }
        loads.clear();
    }
}

/// Applies one load, with accelerations turned into forces and an offset into a torque. All its
/// vectors are in world axes. `offset` leads from the body's origin to where `linear` acts, and
/// `None` is the centre of mass.
fn apply(
    engine: &mut Engine,
    id: BodyId,
    Load { kind, mut linear, mut angular, offset, waking }: Load,
) -> Result<(), Error> {
    let Some(body) = engine.body(id) else { return Ok(()) };
    let (mass, rotation) = (body.mass_properties(), body.pose().rotation);
    if kind == LoadKind::Acceleration {
        (linear, angular) =
            (linear * mass.mass, rotation * (mass.inertia * (rotation.conjugate() * angular)));
    }
    if let Some(offset) = offset {
        angular += (offset - rotation * mass.center).cross(linear);
    }
    match kind {
        LoadKind::Impulse => engine.apply_impulse(id, linear, angular, waking),
        LoadKind::Force | LoadKind::Acceleration => engine.apply_force(id, linear, angular, waking),
    }
}

/// Drops the forces in the worlds that take no step, unless they are frozen. Forces are for one
/// step, and must not pile up. Impulses wait for the next step.
pub(crate) fn drop_forces(
    mut bodies: Query<(Entity, &mut Loads), Changed<Loads>>,
    worlds: Res<Worlds>,
) {
    for (entity, mut loads) in &mut bodies {
        if worlds.stepping_of(entity).is_none() && !worlds.is_frozen(entity) {
            loads.bypass_change_detection().0.retain(|load| load.kind == LoadKind::Impulse);
        }
    }
}

/// Takes the loads from the bodies whose world stands still while others step. Together with
/// [`put_back_loads`], this keeps the game's systems within the step from loading those bodies.
pub(crate) fn take_idle_loads(
    mut bodies: Query<(Entity, &mut Loads)>,
    worlds: Res<Worlds>,
) -> Vec<(Entity, Loads)> {
    let loaded = bodies.iter_mut().filter(|(_, loads)| !loads.0.is_empty());
    let idle = loaded.filter(|&(entity, _)| worlds.stepping_of(entity).is_none());
    idle.map(|(entity, mut loads)| (entity, std::mem::take(&mut *loads))).collect()
}

/// Gives the bodies that stood still the loads that they had before the step, and no others.
pub(crate) fn put_back_loads(
    In(taken): In<Vec<(Entity, Loads)>>,
    mut bodies: Query<(Entity, &mut Loads)>,
    worlds: Res<Worlds>,
) {
    // This discards what was added during the step.
    take_idle_loads(bodies.reborrow(), worlds);
    for (entity, loads) in taken {
        if let Ok((_, mut own)) = bodies.get_mut(entity) {
            *own = loads;
        }
    }
}
