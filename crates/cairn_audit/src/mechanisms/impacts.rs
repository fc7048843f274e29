//! Impacts with levers, bats and rods. The scenes are weightless, and move in the XZ plane.
//!
//! The units are one body's size and mass, with the unit of time in which g would be 1.

use cairn_scenes::{Body, BodyKind, Geometry, JointKind};
use fastrand::Rng;
use glam::{Quat, Vec3};

use crate::Parameters;
use crate::mechanism::{Energy, Mechanism, State, mass_properties, post};
use crate::random::Distributions;
use crate::structure::{frictionless_scene, scene_with_friction};

/// A random time of impact, anywhere in the second or third step.
pub(crate) fn draw_impact_time(parameters: &Parameters, rng: &mut Rng) -> f32 {
    parameters.timestep() * rng.uniform(1.0..=3.0)
}

/// A hammer, a ball of mass `mass_ratio`, strikes the short arm of a frictionless lever, and a
/// light ball lies against the long arm. The impact conserves the angular momentum about the hinge,
/// which gives the light ball its speed. The lever can only add to that speed.
pub(crate) fn catapult(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    const BALL_MASS: f32 = 0.1;
    let (short, long) = (rng.uniform(1.0..=2.0), rng.uniform(3.0..=10.0));
    let (speed, impact_time) =
        (parameters.scaled_speed() * short / long, draw_impact_time(parameters, rng));
    let mut scene = frictionless_scene();
    let stand = scene.add(post(Vec3::ZERO));
    let plank = Body::new(Geometry::Box(Vec3::new(2.0 * long + 0.2, 1.0, 0.3)), Vec3::ZERO);
    let lever = scene.add(plank.weighing(1.0));
    scene.join(JointKind::Hinge, [stand, lever], Vec3::ZERO, Vec3::Y);
    let ball =
        scene.add(Body::new(Geometry::Ball(0.35), Vec3::new(long, 0.0, 0.5)).weighing(BALL_MASS));
    let hammer = Body::new(Geometry::Ball(0.5), Vec3::new(-short, 0.0, 0.65 + speed * impact_time));
    scene.add(hammer.moving(Vec3::NEG_Z * speed).weighing(parameters.mass_ratio));

    let properties: Vec<_> = scene.bodies.iter().map(mass_properties).collect();
    let angular_momentum = parameters.mass_ratio * speed * short;
    let inertia = parameters.mass_ratio * short * short
        + properties[lever].inertia.y_axis.y
        + BALL_MASS * long * long;
    let (throw_speed, after) =
        (long * angular_momentum / inertia, impact_time + 2.0 * parameters.timestep());
    Mechanism::new(scene, Energy::Dissipated, short / speed)
        .weightless()
        .chaotic()
        .with_closed_form_from("throw", after, move |states, _| {
            1.0 - states[ball].velocity.length() / throw_speed
        })
        .with_closed_form("angular momentum", move |states: &[State], _| {
            let now: f32 = states
                .iter()
                .zip(&properties)
                .map(|(state, properties)| state.angular_momentum(properties).y)
                .sum();
            (now / angular_momentum + 1.0).abs()
        })
}

/// A frictionless bar, kinematic or on a hinge, hits a ball at the radius r. With the restitution
/// e, the bar's spin ω and its moment of inertia I, the ball of mass m leaves at
/// (1 + e)·ω·r/(1 + m·r²/I), and is too far out for the bar to catch up with it.
pub(crate) fn bat(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let (radius, impact_time) = (rng.uniform(2.0..=6.0), draw_impact_time(parameters, rng));
    let (spin, mut scene) = (parameters.scaled_speed() / radius, frictionless_scene());
    // The bar's other end must not pass the ball first.
    let impact_time = impact_time.min(2.0 / spin);
    scene.restitution = rng.pick([0.6, 0.8, 1.0]);
    let geometry = Geometry::Box(Vec3::new(2.4 * radius, 0.5, 0.5));
    let bar = Body::new(geometry, Vec3::ZERO)
        .turned(Quat::from_rotation_y(-spin * impact_time))
        .spinning(Vec3::Y * spin);
    let (mut energy, mut inertia_ratio) = (Energy::Supplied, 0.0);
    if rng.bool() {
        scene.add(Body { kind: BodyKind::Kinematic, ..bar });
    } else {
        let bodies =
            [scene.add(post(Vec3::ZERO)), scene.add(bar.weighing(4.0 * parameters.mass_ratio))];
        scene.join(JointKind::Hinge, bodies, Vec3::ZERO, Vec3::Y);
        energy = if scene.restitution == 1.0 { Energy::Conserved } else { Energy::Dissipated };
        inertia_ratio = radius * radius / mass_properties(&scene.bodies[1]).inertia.y_axis.y;
    }
    let ball =
        scene.add(Body::new(Geometry::Ball(0.5), Vec3::new(radius, 0.0, -0.75)).weighing(1.0));
    let speed = (1.0 + scene.restitution) * spin * radius / (1.0 + inertia_ratio);
    let after = impact_time + 2.0 * parameters.timestep();
    Mechanism::new(scene, energy, 2.0 / spin).weightless().with_closed_form_from(
        "hit",
        after,
        move |states, _| states[ball].velocity.distance(Vec3::NEG_Z * speed) / speed,
    )
}

/// A ball of mass M and speed v strikes a free rod or plate of mass m and moment of inertia I, at
/// the distance a from its centre. With the restitution e, the impulse is
/// (1 + e)·v/(1/M + 1/m + a²/I). Later impacts may take some of the impulse back, but leave the rod
/// at least the energy of half that impulse.
pub(crate) fn off_centre(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let (speed, impact_time) = (parameters.scaled_speed(), draw_impact_time(parameters, rng));
    let lengths =
        Vec3::new(rng.uniform(2.0..=5.0), rng.log_uniform(0.05..=2.0), rng.log_uniform(0.05..=0.5));
    let arm = lengths.x * rng.uniform(0.05..=0.4);
    let mut scene = scene_with_friction(rng.pick([0.0, 0.5]));
    scene.restitution = rng.pick([0.0, 0.5]);
    let rod = scene.add(Body::new(Geometry::Box(lengths), Vec3::ZERO).weighing(1.0));
    let ball = Body::new(
        Geometry::Ball(0.5),
        Vec3::new(arm, 0.0, 0.5 + 0.5 * lengths.z + speed * impact_time),
    );
    scene.add(ball.moving(Vec3::NEG_Z * speed).weighing(parameters.mass_ratio));
    let inertia = mass_properties(&scene.bodies[rod]).inertia.y_axis.y;
    let impulse = (1.0 + scene.restitution) * speed
        / (1.0 + parameters.mass_ratio.recip() + arm * arm / inertia);
    let after = impact_time + 2.0 * parameters.timestep();
    Mechanism::new(scene, Energy::Dissipated, 10.0 / speed)
        .weightless()
        .isolated()
        .chaotic()
        .with_closed_form_from("recoil", after, move |states, _| {
            let State { velocity, spin, .. } = states[rod];
            1.0 - 2.0 * (velocity.length_squared() + inertia * spin.y * spin.y).sqrt() / impulse
        })
}
