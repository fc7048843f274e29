//! Levers and bats. They are weightless, and move in the XZ plane.

use cairn_scenes::{Body, BodyKind, Form, JointKind};
use fastrand::Rng;
use glam::{Quat, Vec3};

use crate::Parameters;
use crate::mechanism::{Energy, Mechanism, State, matter, post};
use crate::random::Spread;
use crate::structure::empty_scene;

/// The time of a blow: anywhere in an early step.
pub(crate) fn time_of_blow(parameters: &Parameters, rng: &mut Rng) -> f32 {
    parameters.timestep() * rng.uniform(1.0..=3.0)
}

/// A weight strikes the short arm of a smooth lever, and a ball lies against the long one. The blow keeps the
/// angular momentum about the hinge, which gives the ball its speed. The lever can only add to that.
pub(crate) fn catapult(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let (short, long) = (rng.uniform(1.0..=2.0), rng.uniform(3.0..=10.0));
    let (speed, blow) = (parameters.pace() * short / long, time_of_blow(parameters, rng));
    let mut scene = empty_scene(0.0);
    let stand = scene.add(post(Vec3::ZERO));
    let plank = Body::new(Form::Box(Vec3::new(2.0 * long + 0.2, 1.0, 0.3)), Vec3::ZERO);
    let lever = scene.add(plank.weighing(1.0));
    scene.join(JointKind::Hinge, [stand, lever], Vec3::ZERO, Vec3::Y);
    let ball = scene.add(Body::new(Form::Ball(0.35), Vec3::new(long, 0.0, 0.5)).weighing(0.1));
    let weight = Body::new(Form::Ball(0.5), Vec3::new(-short, 0.0, 0.65 + speed * blow));
    scene.add(weight.moving(Vec3::NEG_Z * speed).weighing(parameters.mass_ratio));

    let all: Vec<_> = scene.bodies.iter().map(matter).collect();
    let momentum = parameters.mass_ratio * speed * short;
    let inertia =
        parameters.mass_ratio * short * short + all[lever].inertia.y_axis.y + 0.1 * long * long;
    let (thrown, after) = (long * momentum / inertia, blow + 2.0 * parameters.timestep());
    Mechanism::new(scene, Energy::Dissipated, short / speed)
        .weightless()
        .chaotic()
        .knowing("throw", after, move |states, _| 1.0 - states[ball].velocity.length() / thrown)
        .knowing("angular momentum", 0.0, move |states: &[State], _| {
            let now: f32 =
                states.iter().zip(&all).map(|(it, matter)| it.angular_momentum(matter).y).sum();
            (now / momentum + 1.0).abs()
        })
}

/// A smooth bar, kinematic or on a hinge, meets a ball at the radius r. With the restitution e, that leaves at
/// (1 + e)·ω·r/(1 + m·r²/I), and is too far out for the bar to catch up with it.
pub(crate) fn bat(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let (radius, blow) = (rng.uniform(2.0..=6.0), time_of_blow(parameters, rng));
    let (spin, mut scene) = (parameters.pace() / radius, empty_scene(0.0));
    // The other end must not come by first.
    let blow = blow.min(2.0 / spin);
    scene.restitution = rng.pick([0.6, 0.8, 1.0]);
    let form = Form::Box(Vec3::new(2.4 * radius, 0.5, 0.5));
    let bar = Body::new(form, Vec3::ZERO)
        .turned(Quat::from_rotation_y(-spin * blow))
        .spinning(Vec3::Y * spin);
    let (mut energy, mut yielding) = (Energy::Supplied, 0.0);
    if rng.bool() {
        scene.add(Body { kind: BodyKind::Kinematic, ..bar });
    } else {
        let bodies =
            [scene.add(post(Vec3::ZERO)), scene.add(bar.weighing(4.0 * parameters.mass_ratio))];
        scene.join(JointKind::Hinge, bodies, Vec3::ZERO, Vec3::Y);
        energy = if scene.restitution == 1.0 { Energy::Kept } else { Energy::Dissipated };
        yielding = radius * radius / matter(&scene.bodies[1]).inertia.y_axis.y;
    }
    let ball = scene.add(Body::new(Form::Ball(0.5), Vec3::new(radius, 0.0, -0.75)).weighing(1.0));
    let speed = (1.0 + scene.restitution) * spin * radius / (1.0 + yielding);
    let after = blow + 2.0 * parameters.timestep();
    Mechanism::new(scene, energy, 2.0 / spin).weightless().knowing(
        "hit",
        after,
        move |states, _| states[ball].velocity.distance(Vec3::NEG_Z * speed) / speed,
    )
}

/// A ball strikes a free rod or plate off its centre. The impulse is (1 + e)·v/(1/M + 1/m + a²/I). Later blows
/// may take some back, but leave the rod the energy of half of it.
pub(crate) fn off_centre(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let (speed, blow) = (parameters.pace(), time_of_blow(parameters, rng));
    let lengths =
        Vec3::new(rng.uniform(2.0..=5.0), rng.log_uniform(0.05..=2.0), rng.log_uniform(0.05..=0.5));
    let arm = lengths.x * rng.uniform(0.05..=0.4);
    let mut scene = empty_scene(rng.pick([0.0, 0.5]));
    scene.restitution = rng.pick([0.0, 0.5]);
    let rod = scene.add(Body::new(Form::Box(lengths), Vec3::ZERO).weighing(1.0));
    let ball =
        Body::new(Form::Ball(0.5), Vec3::new(arm, 0.0, 0.5 + 0.5 * lengths.z + speed * blow));
    scene.add(ball.moving(Vec3::NEG_Z * speed).weighing(parameters.mass_ratio));
    let inertia = matter(&scene.bodies[rod]).inertia.y_axis.y;
    let impulse = (1.0 + scene.restitution) * speed
        / (1.0 + parameters.mass_ratio.recip() + arm * arm / inertia);
    let after = blow + 2.0 * parameters.timestep();
    Mechanism::new(scene, Energy::Dissipated, 10.0 / speed)
        .weightless()
        .isolated()
        .chaotic()
        .knowing("recoil", after, move |states, _| {
            let State { velocity, spin, .. } = states[rod];
            1.0 - 2.0 * (velocity.length_squared() + inertia * spin.y * spin.y).sqrt() / impulse
        })
}
