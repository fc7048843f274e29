//! Gear trains and cars, which coast or are driven at a steady speed.
//!
//! The units are one body's size and mass, with g = 1.

use std::f32::consts::{FRAC_PI_2, PI, TAU};

use cairn_scenes::{Body, Geometry, JointKind};
use fastrand::Rng;
use glam::{Quat, Vec3};

use crate::Parameters;
use crate::mechanism::{Energy, Mechanism, State, post, rotating_about_origin, worst};
use crate::random::Distributions;
use crate::structure::{frictionless_scene, scene_with_friction};

/// A train of gears and belts with whole ratios, whose last wheel is a flywheel of mass
/// `mass_ratio`. The train coasts, or a motor drives it against a brake. The wheels are mounted on
/// a fixed frame, or on a carrier, which is a frame that a motor turns. Teeth do not slip, so each
/// wheel keeps its speed in the frame, and each pair its phase.
pub(crate) fn gears(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let (top_speed, count) = (parameters.scaled_speed(), parameters.count as usize);
    let (is_driven, carrier_spin) =
        (rng.bool(), if rng.bool() { 0.0 } else { top_speed * rng.uniform(-0.2..=0.2) });
    let mut speeds = vec![1.0f32];
    let mut ratios = Vec::new();
    for i in 1..count {
        // A negative ratio is a belt, which turns both wheels the same way.
        let whole_ratio = rng.log_uniform_count(1..=100) as f32 * rng.pick([1.0, 1.0, -1.0]);
        // Step up from a slow wheel, and down from a fast one.
        let steps_up = if i == 1 { rng.bool() } else { speeds[i - 1].abs() < 1.0 };
        ratios.push(if steps_up { whole_ratio } else { whole_ratio.recip() });
        speeds.push(-ratios[i - 1] * speeds[i - 1]);
    }
    let fastest = worst(speeds.iter().map(|speed| speed.abs()));
    speeds.iter_mut().for_each(|speed| *speed *= top_speed / fastest);

    // The wheels stand in a row, or on one axis.
    let spacing = rng.pick([Vec3::X, Vec3::X, Vec3::Y * 0.5]);
    let mut scene = frictionless_scene();
    let mut frame = scene.add(post(Vec3::ZERO));
    if carrier_spin != 0.0 {
        let carrier = Body::new(Geometry::Cylinder(count as f32, 0.2), Vec3::ZERO)
            .weighing(10.0)
            .without_contacts();
        frame = scene.add(carrier.spinning(Vec3::Y * carrier_spin));
        scene.join(JointKind::Motor(carrier_spin), [0, frame], Vec3::ZERO, Vec3::Y);
    }
    for (i, &speed) in speeds.iter().enumerate() {
        let (center, mass) =
            (spacing * i as f32, if i + 1 == count { parameters.mass_ratio } else { 1.0 });
        let wheel = rotating_about_origin(
            Body::new(Geometry::Cylinder(0.5, 0.2), center).weighing(mass).without_contacts(),
            Vec3::Y * carrier_spin,
        );
        let wheel = scene.add(wheel.spinning(Vec3::Y * (carrier_spin + speed)));
        let bearing = match i {
            0 if is_driven => JointKind::Motor(speed),
            _ if is_driven && i + 1 == count => JointKind::Brake(0.5 * mass),
            _ => JointKind::Hinge,
        };
        scene.join(bearing, [frame, wheel], center, Vec3::Y);
        if i > 0 {
            scene.join(JointKind::Gear(ratios[i - 1]), [wheel - 1, wheel], center, Vec3::Y);
        }
    }

    let energy =
        if is_driven || carrier_spin != 0.0 { Energy::Supplied } else { Energy::Conserved };
    let angle = move |states: &[State], wheel: usize| {
        let turn =
            states[frame].pose.rotation.conjugate() * states[frame + 1 + wheel].pose.rotation;
        2.0 * turn.y.atan2(turn.w)
    };
    let phase_error = move |states: &[State], _| {
        worst(ratios.iter().enumerate().map(|(i, &ratio)| {
            let [slow, fast] = if ratio.abs() < 1.0 { [i + 1, i] } else { [i, i + 1] };
            let whole_ratio = if ratio.abs() < 1.0 { ratio.recip().round() } else { ratio };
            // The phase error, in half turns of the faster wheel.
            ((angle(states, fast) + whole_ratio * angle(states, slow) + PI).rem_euclid(TAU) - PI)
                .abs()
                / PI
        }))
    };
    // The least speed that an error is relative to. At a tolerance of 5%, it allows a hundredth of
    // a turn a second.
    let min_scale = 0.2 * TAU * parameters.units().time;
    let speed_error = move |states: &[State], _| {
        let wheels = states[frame + 1..].iter().zip(&speeds);
        worst(wheels.map(|(wheel, speed)| {
            (wheel.spin.y - carrier_spin - speed).abs()
                / (speed.abs() + carrier_spin.abs()).max(min_scale)
        }))
    };
    Mechanism::new(scene, energy, 20.0 * TAU / top_speed)
        .with_closed_form("mesh", phase_error)
        .with_closed_form("speed", speed_error)
}

/// A chassis on hinged wheels, which roll along a level road without slipping. Nothing brakes the
/// car.
pub(crate) fn car(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    const CHASSIS_HEIGHT: f32 = 0.8;
    let (spin, axles) = (parameters.scaled_speed(), parameters.count.div_ceil(2).max(2));
    let (velocity, duration) = (Vec3::X * 0.5 * spin, 3.0 / parameters.units().time);
    let (bearing, energy) = rng
        .pick([(JointKind::Hinge, Energy::Conserved), (JointKind::Motor(-spin), Energy::Supplied)]);
    let geometry = rng.pick([Geometry::Cylinder(0.5, 0.3), Geometry::Ball(0.5)]);
    let (mut scene, length) =
        (scene_with_friction(rng.uniform(0.5..=1.0)), 3.0 * (axles - 1) as f32);
    let travel = velocity * duration;
    let road = Geometry::Box(Vec3::new(travel.x + length + 10.0, 1.0, 10.0));
    scene.add(Body::new(road, (0.5 * travel).with_y(-0.5)).fixed());
    let chassis =
        Body::new(Geometry::Box(Vec3::new(length + 1.0, 0.6, 1.8)), Vec3::Y * CHASSIS_HEIGHT);
    let chassis = scene.add(chassis.moving(velocity).weighing(parameters.mass_ratio));
    for (axle, side) in (0..axles).flat_map(|axle| [(axle, -1.5), (axle, 1.5)]) {
        let center = Vec3::new(3.0 * axle as f32 - 0.5 * length, 0.5, side);
        let wheel = Body::new(geometry.clone(), center).turned(Quat::from_rotation_x(FRAC_PI_2));
        let wheel = scene.add(wheel.moving(velocity).spinning(Vec3::NEG_Z * spin).weighing(1.0));
        scene.join(bearing, [chassis, wheel], center, Vec3::Z);
    }
    Mechanism::new(scene, energy, duration)
        .with_closed_form("way", move |states, time| {
            states[chassis].position().with_y(0.0).distance(velocity * time)
                / (1.0 + velocity.x * time)
        })
        .with_closed_form("height", move |states, _| {
            (states[chassis].position().y - CHASSIS_HEIGHT).abs()
        })
}
