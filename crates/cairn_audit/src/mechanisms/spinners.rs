//! Spinning bodies: free tumblers, jointed satellites, tops, rotors and governors.
//!
//! The units are one body's size and mass, with g = 1.

use std::f32::consts::{FRAC_PI_2, PI, TAU};

use cairn_scenes::{Body, Geometry, JointKind};
use fastrand::Rng;
use glam::{Quat, Vec3, Vec3Swizzles};

use crate::Parameters;
use crate::mechanism::{
    Energy, Mechanism, State, mass_properties, post, rotating_about_origin, worst,
};
use crate::random::Distributions;
use crate::structure::frictionless_scene;

/// The turns for which something that spins is watched.
const TURNS: f32 = 20.0;

/// A plate, rod, disc or block that is one size long.
pub(super) fn any_form(rng: &mut Rng) -> Geometry {
    let [a, b] = [(); 2].map(|()| rng.log_uniform(0.03..=1.0));
    let geometries = [
        Geometry::Box(Vec3::new(a, 1.0, b)),
        Geometry::Capsule(0.25 * a, 1.0 - 0.5 * a),
        Geometry::Cylinder(0.5 * a, 1.0),
        Geometry::Cylinder(0.5, a),
    ];
    rng.pick(geometries)
}

/// Free bodies in flight. With no torque, each keeps its angular momentum.
pub(crate) fn tumbler(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let (mut scene, scaled_speed) = (frictionless_scene(), parameters.scaled_speed());
    for i in 0..parameters.count {
        let body = Body::new(any_form(rng), Vec3::X * 2.0 * i as f32).turned(rng.rotation());
        let (velocity, spin) =
            (0.1 * scaled_speed * rng.direction(), scaled_speed * rng.direction());
        scene.add(body.moving(velocity).spinning(spin).weighing(1.0).without_contacts());
    }
    let start =
        |body| (mass_properties(body), State::initial(body).spin_momentum(&mass_properties(body)));
    let starts: Vec<_> = scene.bodies.iter().map(start).collect();
    let change = move |states: &[State], _| {
        let bodies = states.iter().zip(&starts);
        worst(bodies.map(|(state, (properties, start))| {
            state.spin_momentum(properties).distance(*start) / start.length()
        }))
    };
    let flight =
        Mechanism::new(scene, Energy::Conserved, TURNS * TAU / scaled_speed).isolated().chaotic();
    let flight = if rng.bool() { flight.weightless() } else { flight };
    flight.with_closed_form("angular momentum", change)
}

/// A tree of bodies on welds, hinges, sliders and ball joints, which is set turning as one in
/// space.
pub(crate) fn satellite(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let (mut scene, spin) = (frictionless_scene(), parameters.scaled_speed() * rng.direction());
    let all_welded = rng.chance(0.3);
    // A part on a slider flies off, and must stay near enough for `f32`.
    let sliding = if parameters.speed < 20.0 { JointKind::Slider } else { JointKind::Ball };
    let part = |position, rng: &mut Rng| {
        let lengths = Vec3::new(1.0, rng.uniform(0.1..=1.0), rng.uniform(0.1..=1.0));
        rotating_about_origin(
            Body::new(Geometry::Box(lengths), position).turned(rng.rotation()).without_contacts(),
            spin,
        )
    };
    scene.add(part(Vec3::ZERO, rng).weighing(parameters.mass_ratio));
    for _ in 1..parameters.count {
        let parent = rng.usize(..scene.bodies.len());
        let (root, direction) = (Vec3::from(scene.bodies[parent].pose.position), rng.direction());
        let child = scene.add(part(root + direction, rng).weighing(1.0));
        let kind = rng.pick([JointKind::Fixed, JointKind::Hinge, JointKind::Ball, sliding]);
        let kind = if all_welded { JointKind::Fixed } else { kind };
        scene.join(kind, [parent, child], root + 0.5 * direction, rng.direction());
    }
    let duration = TURNS * TAU / parameters.scaled_speed();
    Mechanism::new(scene, Energy::Conserved, duration).weightless().isolated().chaotic()
}

/// A disc on a ball joint, or on a hinge at the end of a stem, in steady precession. With the
/// moment of inertia I across the axis and the angular momentum L along the axis, the lean θ and
/// the arm l of the centre of mass, the rate Ω solves I·Ω²·cos θ − L·Ω + m·g·l = 0.
pub(crate) fn top(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let (arm, has_stem) = (rng.uniform(0.2..=1.0), rng.bool());
    let disc =
        Body::new(Geometry::Cylinder(0.5, 0.1), Vec3::Y * arm).weighing(parameters.mass_ratio);
    let stem = Body::new(Geometry::Cylinder(0.05, arm), Vec3::Y * 0.5 * arm).weighing(1.0);
    let parts: Vec<_> = has_stem
        .then_some((stem, 0.0))
        .into_iter()
        .chain([(disc, parameters.scaled_speed())])
        .collect();
    let [mut transverse_inertia, mut axial_momentum, mut torque] = [0.0; 3];
    for (body, spin) in &parts {
        let (properties, height) = (mass_properties(body), body.pose.position.y);
        transverse_inertia += properties.inertia.x_axis.x + properties.mass * height * height;
        axial_momentum += properties.inertia.y_axis.y * spin;
        torque += properties.mass * height;
    }
    // A top that spins too slowly to stand hangs below its pivot.
    let lean = rng.uniform(0.15..=FRAC_PI_2);
    let lean = if axial_momentum * axial_momentum > 8.0 * transverse_inertia * torque * lean.cos() {
        lean
    } else {
        PI - lean
    };
    let discriminant =
        axial_momentum * axial_momentum - 4.0 * transverse_inertia * torque * lean.cos();
    let precession_rate = 2.0 * torque / (axial_momentum + discriminant.sqrt());

    let (mut scene, tilt) = (frictionless_scene(), Quat::from_rotation_z(lean));
    let (mut last, axis) = (scene.add(post(Vec3::ZERO)), tilt * Vec3::Y);
    for (mut body, spin) in parts {
        body.pose.position = tilt * body.pose.position;
        let body = rotating_about_origin(
            body.turned(tilt).without_contacts(),
            (precession_rate * Vec3::Y).reject_from(axis) + spin * axis,
        );
        let next = scene.add(body);
        let (kind, height) =
            if last == 0 { (JointKind::Ball, 0.0) } else { (JointKind::Hinge, arm) };
        scene.join(kind, [last, next], axis * height, axis);
        last = next;
    }
    let axis_of = move |states: &[State]| states[last].pose.rotation * Vec3::Y;
    Mechanism::new(scene, Energy::Conserved, 2.0 * TAU / precession_rate)
        .with_closed_form("lean", move |states, _| {
            (axis_of(states).angle_between(Vec3::Y) - lean).abs()
        })
        .with_closed_form("precession", move |states, time| {
            axis_of(states).distance(Quat::from_rotation_y(precession_rate * time) * axis)
                / (1.0 + precession_rate * time)
        })
}

/// Flyweights around a hub, on welds or on upright hinges. The centrifugal force holds them
/// straight out.
pub(crate) fn rotor(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let (kind, radius) = (rng.pick([JointKind::Fixed, JointKind::Hinge]), rng.uniform(1.0..=3.0));
    carousel(parameters, kind, Vec3::X * radius, rng)
}

/// Balls that hang from the rim of a hub of radius r, on rods or ropes of length l. They fly out to
/// the angle θ at which g·tan θ = ω²·(r + l·sin θ).
pub(crate) fn governor(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let (kind, length) = (rng.pick([JointKind::Rod, JointKind::Rope]), rng.uniform(1.0..=3.0));
    // A fixed-point iteration on θ, from the horizontal.
    let steeper =
        |angle: f32, _| (parameters.scaled_speed().powi(2) * (0.5 + length * angle.sin())).atan();
    let (sin, cos) = (0..200).fold(FRAC_PI_2, steeper).sin_cos();
    carousel(parameters, kind, Vec3::new(0.5 + length * sin, -length * cos, 0.0), rng)
}

/// A hub, free or on a motor, with flyweights around it. Each flyweight is in equilibrium at
/// `place` in the frame that turns with the hub.
fn carousel(parameters: &Parameters, kind: JointKind, place: Vec3, rng: &mut Rng) -> Mechanism {
    let (mut scene, scaled_speed) = (frictionless_scene(), parameters.scaled_speed());
    let (bearing, energy) = rng.pick([
        (JointKind::Hinge, Energy::Conserved),
        (JointKind::Motor(scaled_speed), Energy::Supplied),
    ]);
    let part = |body: Body| rotating_about_origin(body.without_contacts(), Vec3::Y * scaled_speed);
    let stand = scene.add(post(Vec3::ZERO));
    let hub = scene.add(part(Body::new(Geometry::Cylinder(0.5, 0.2), Vec3::ZERO).weighing(1.0)));
    scene.join(bearing, [stand, hub], Vec3::ZERO, Vec3::Y);
    for i in 0..parameters.count {
        let turn = Quat::from_rotation_y(TAU * i as f32 / parameters.count as f32);
        let flyweight =
            Body::new(Geometry::Box(Vec3::new(0.6, 0.3, 0.4)), turn * place).turned(turn);
        let flyweight = scene.add(part(flyweight.weighing(parameters.mass_ratio)));
        scene.join(kind, [hub, flyweight], turn * Vec3::X * 0.5, Vec3::Y);
    }
    let worst_flyweight = move |error: fn(&State, Vec3, f32) -> f32| {
        move |states: &[State], _| {
            worst(states[hub + 1..].iter().map(|it| error(it, place, scaled_speed).abs()))
        }
    };
    Mechanism::new(scene, energy, TURNS * TAU / scaled_speed)
        .with_closed_form(
            "speed",
            worst_flyweight(|it, place, scaled_speed| {
                it.velocity.length() / (scaled_speed * place.x) - 1.0
            }),
        )
        .with_closed_form(
            "circle",
            worst_flyweight(|it, place, _| {
                Vec3::new(it.position().xz().length(), it.position().y, 0.0).distance(place)
                    / place.length()
            }),
        )
}
