//! Vehicles, from toy cars to lorries, judged by statics, closed forms and their energy.

mod design;

use std::f32::consts::TAU;

use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_audit::{Distributions, FaultKind, Parameters};
use design::Design;
use fastrand::Rng;

use super::energy::EnergyCheck;
use super::{Stage, at};

/// The most lengths that a vehicle travels over rough ground or litter.
const MAX_JOURNEY: f32 = 15.0;

fn yawed(rng: &mut Rng) -> Transform {
    Transform::from_rotation(Quat::from_rotation_y(rng.f32() * TAU))
}

/// A braked vehicle faces any way on a slope that is well short of sliding or tipping it. It may
/// stand on a mat of hinged planks, each of which it outweighs by the mass ratio. It keeps its place,
/// and its wheels carry its weight at the sag of their springs.
pub(super) fn parked(stage: &mut Stage, parameters: &Parameters, rng: &mut Rng) {
    let design = Design::draw(parameters, rng);
    let size = design.length;
    let tipping = if parameters.count == 3 { 0.2 } else { 0.35 };
    let angle = rng.f32() * (0.6 * design.friction.atan()).min(tipping);
    let mut ground = Transform::from_rotation(Quat::from_rotation_x(angle)) * yawed(rng);
    design.spawn_road(stage, ground, size, rng);
    if parameters.mass_ratio > 1.0 {
        let [width, thickness, pitch] = [1.0, 0.02, 0.25].map(|share| share * size);
        let mut last = None;
        for z in (-3..=3i8).map(|index| f32::from(index) * pitch) {
            let plank = design.slab([width, thickness, pitch], design.mass / parameters.mass_ratio);
            let plank = stage.place(plank, ground * at(0.0, 0.5 * thickness, z));
            if let Some(last) = last.replace(plank) {
                let hinge = Joint::revolute(last, plank)
                    .with_anchor(stage.rotation * (ground * vec3(0.0, 0.0, z - 0.5 * pitch)))
                    .with_hinge_axis(Vec3::X);
                stage.spawn((hinge, JointCollisionDisabled));
            }
        }
        ground = ground * at(0.0, thickness, 0.0);
    }
    let body = design.spawn(stage, ground * design.at_rest(), Vec3::ZERO);
    stage.get_mut::<Vehicle>(body).brake = 1.0;
    stage.play(design.settling, |_| {});

    let rest = stage.position(body);
    stage.play(2.0, |stage| {
        stage.bound("the vehicle's creep", stage.position(body).distance(rest), 0.005 * size);
    });
    // The body leans on its springs, so its place is that of the point between its tyres.
    let foot = stage.pose(body) * -design.at_rest().translation;
    let foot = ground.to_isometry().inverse_transform_point(foot);
    stage.bound("the vehicle's slip", foot.xz().length(), 0.05 * size);
    stage.bound(
        "the error in its height",
        (foot.y - design.sag * (1.0 - angle.cos())).abs(),
        0.01 * size,
    );
    let contact = |wheel| stage.get::<WheelState>(wheel).contact;
    let force: Vec3 =
        stage.get::<Children>(body).iter().filter_map(contact).map(|it| it.force).sum();
    let weight = stage.rotation * Vec3::NEG_Y * design.mass * stage.gravity;
    stage.grade("force on the wheels", (force + weight).length() / weight.length());
}

/// With its wheels locked, a vehicle stops in v²/2μg. Its speed is at most what takes 4 s to lose.
pub(super) fn braking(stage: &mut Stage, parameters: &Parameters, rng: &mut Rng) {
    let design = Design::draw(parameters, rng);
    let deceleration = design.friction * stage.gravity;
    let speed = (parameters.speed * design.length).min(4.0 * deceleration);
    let (distance, start) = (speed * speed / (2.0 * deceleration), yawed(rng) * design.at_rest());
    design.spawn_road(stage, default(), 2.0 * distance, rng);
    let body = design.spawn(stage, start, start.forward() * speed);
    stage.get_mut::<Vehicle>(body).brake = 1.0;
    stage.play(speed / deceleration + 0.5 * design.settling, |_| {});
    let error = stage.position(body).distance(start.translation + start.forward() * distance);
    stage.grade("stopping distance", error / distance.max(design.length));
}

/// At full throttle from rest, the drive less the rolling resistance accelerates the vehicle, its
/// wheels and its engine.
pub(super) fn pulling(stage: &mut Stage, parameters: &Parameters, rng: &mut Rng) {
    let (design, seconds) = (Design::draw(parameters, rng), 2.0);
    let rotating = design.drivetrain.as_ref().map_or(0.01 * design.mass, |it| {
        0.04 * design.mass
            + it.engine.inertia * (it.gearbox.ratios[0] / design.wheel.radius).powi(2)
    });
    let resistance = design.wheel.rolling_resistance * design.mass * stage.gravity;
    let acceleration = (design.pull(stage.gravity) - resistance) / (design.mass + rotating);
    design.spawn_road(stage, default(), acceleration * seconds * seconds, rng);
    let start = yawed(rng) * design.at_rest();
    let body = design.spawn(stage, start, Vec3::ZERO);
    stage.get_mut::<Vehicle>(body).throttle = 1.0;
    stage.play(seconds, |_| {});
    let expected = start.forward() * acceleration * stage.time();
    let error = (stage.velocity(body) - expected).xz().length();
    stage.grade("velocity", error / expected.length());
}

/// Checks that a vehicle is above y = 0. While it is upright, its wheels must be so too when they are
/// at their stops.
fn check_above_ground(stage: &mut Stage, design: &Design, body: Entity) {
    let (pose, radius) = (stage.pose(body), design.wheel.radius);
    stage.report_if(pose.translation.y < 0.0, FaultKind::Escape, 1.0);
    if pose.up().y > 0.7 {
        let lowest = design.anchors.iter().map(|&it| (pose * it).y).fold(f32::MAX, f32::min);
        stage.bound("a wheel's depth in the ground", radius * pose.up().y - lowest, 0.25 * radius);
    }
}

/// A vehicle hits a road from above, level or askew, with or without its brakes.
pub(super) fn drop(stage: &mut Stage, parameters: &Parameters, rng: &mut Rng) {
    let design = Design::draw(parameters, rng);
    let (size, speed) = (design.length, parameters.speed * design.length);
    design.spawn_road(stage, default(), 3.0 * (speed + (2.0 * stage.gravity * size).sqrt()), rng);
    let rotation = rng.rotation();
    let rotation = Quat::IDENTITY.slerp(rotation, rng.pick([0.0, 0.05, 0.2, 1.0]));
    // It is still in the air after the first step.
    let start = at(0.0, size + speed * stage.timestep(), 0.0).with_rotation(rotation);
    let body = design.spawn(stage, start, Vec3::NEG_Y * speed);
    stage.get_mut::<Vehicle>(body).brake = rng.pick([0.0, 1.0]);
    let mut energy = EnergyCheck::new(stage, vec![body], size);
    stage.play(3.0, |stage| {
        energy.check(stage);
        check_above_ground(stage, &design, body);
    });
}

/// A vehicle coasts over a mesh with bumps of up to one and a half times its wheels' radius, and
/// steers at random.
pub(super) fn rough(stage: &mut Stage, parameters: &Parameters, rng: &mut Rng) {
    let design = Design::draw(parameters, rng);
    let (size, speed) = (design.length, parameters.speed * design.length);
    let (side, bumps) = (2.0 * (MAX_JOURNEY + 2.0) * size, rng.f32() * 1.5 * design.wheel.radius);
    let points = rng.usize(24..=64);
    let heights = (0..points).map(|_| (0..points).map(|_| rng.f32()).collect()).collect();
    let mesh = Collider::heightfield(heights, Vec3::new(side, bumps, side));
    stage.place((RigidBody::Static, mesh, Friction::new(design.friction)), default());
    let start = yawed(rng) * at(0.0, design.relaxed_height() + bumps, 0.0);
    let body = design.spawn(stage, start, start.forward() * speed);
    let mut energy = EnergyCheck::new(stage, vec![body], size);
    let fastest = (speed * speed + 2.0 * stage.gravity * start.translation.y).sqrt();
    let end = (MAX_JOURNEY * size / fastest).min(3.0);
    for quarter in 1..=4u8 {
        stage.get_mut::<Vehicle>(body).steering = rng.uniform(-1.0..=1.0);
        stage.play(end * f32::from(quarter) / 4.0 - stage.time(), |stage| {
            energy.check(stage);
            // A long catch-up frame may carry it past the edge.
            if stage.position(body).xz().abs().max_element() < 0.5 * side - size {
                check_above_ground(stage, &design, body);
            }
        });
    }
}

/// A vehicle coasts over loose things in the tracks of its wheels, each of which it outweighs by the
/// mass ratio. None may leave at over three times the vehicle's speed, since a bounce gives twice.
pub(super) fn litter(stage: &mut Stage, parameters: &Parameters, rng: &mut Rng) {
    let design = Design::draw(parameters, rng);
    let (size, speed) = (design.length, parameters.speed * design.length);
    let fastest = (speed * speed + 2.0 * stage.gravity * design.relaxed_height()).sqrt();
    let seconds = (MAX_JOURNEY * size / speed).min(3.0);
    design.spawn_road(stage, default(), 3.0 * fastest * seconds, rng);
    let item = |index: u8| {
        let [x, y, z] = [(); 3].map(|()| design.wheel.radius * rng.uniform(0.2..=0.8));
        let shape = rng.pick([
            Collider::sphere(0.5 * y),
            Collider::cylinder(x, y),
            Collider::cuboid(x, y, z),
        ]);
        let track = rng.pick([-0.5, 0.5]) * design.width + rng.uniform(-0.5..=0.5) * x;
        let pose = at(track, 0.5 * y, -size * (0.8 + 0.25 * f32::from(index))) * yawed(rng);
        stage.place((RigidBody::Dynamic, shape, Mass(design.mass / parameters.mass_ratio)), pose)
    };
    let items: Vec<_> = (0..8).map(item).collect();
    let body = design.spawn(stage, at(0.0, design.relaxed_height(), 0.0), Vec3::NEG_Z * speed);
    let mut energy = EnergyCheck::new(stage, [&items[..], &[body]].concat(), size);
    stage.play(seconds, |stage| {
        energy.check(stage);
        check_above_ground(stage, &design, body);
        for &item in &items {
            let is_flung = stage.velocity(item).length() > 3.0 * fastest;
            stage.require(!is_flung, "a piece of litter is flung");
            stage.report_if(stage.position(item).y < 0.0 && !is_flung, FaultKind::Escape, 1.0);
        }
    });
}

/// A vehicle is set down on a slack bridge of planks, each of which it outweighs by the mass ratio.
/// The joints hold, and the vehicle stays on the planks.
pub(super) fn deck(stage: &mut Stage, parameters: &Parameters, rng: &mut Rng) {
    let design = Design::draw(parameters, rng);
    let (size, planks) = (design.length, rng.u8(6..=14));
    let (width, thickness, dip) = (1.5 * size, 0.02 * size, size * rng.uniform(0.1..=0.3));
    let knot = |index: u8| {
        let along = 2.0 * f32::from(index) / f32::from(planks) - 1.0;
        Vec3::new(0.0, dip * along * along, 1.5 * size * along)
    };
    let bank = stage.place(RigidBody::Static, default());
    let plank = |index| {
        let (a, b) = (knot(index), knot(index + 1));
        let plank =
            design.slab([width, thickness, a.distance(b)], design.mass / parameters.mass_ratio);
        stage.place(plank, Transform::from_translation(a.midpoint(b)).looking_to(a - b, Vec3::Y))
    };
    let mut bodies: Vec<_> = (0..planks).map(plank).collect();
    let mut pins = Vec::new();
    for (index, pair) in (0..).zip([&[bank], &bodies[..], &[bank]].concat().windows(2)) {
        for point in [-0.5, 0.5].map(|side| knot(index) + Vec3::X * side * width) {
            let pin = Joint::spherical(pair[0], pair[1]).with_anchor(stage.rotation * point);
            stage.spawn((pin, JointCollisionDisabled));
            pins.push([pair[0], pair[1]].map(|it| {
                (it, Vec3::from(stage.pose(it).to_isometry().inverse_transform_point(point)))
            }));
        }
    }
    // The deck rises by under a fifth of its dip between the middle and the furthest wheel.
    let start = at(0.0, design.relaxed_height() + thickness + 0.2 * dip, 0.0);
    let body = design.spawn(stage, start, Vec3::ZERO);
    stage.get_mut::<Vehicle>(body).brake = 1.0;
    bodies.push(body);
    let mut energy = EnergyCheck::new(stage, bodies, size);
    stage.play(2.0, |stage| {
        energy.check(stage);
        // Pulled into a V, the parabola dips by under a third more.
        stage.report_if(stage.position(body).y < -dip, FaultKind::Escape, 1.0);
        for pin in &pins {
            let [a, b] = pin.map(|(body, point)| stage.pose(body) * point);
            stage.bound("a joint's gap", a.distance(b), 0.05 * size);
        }
    });
}
