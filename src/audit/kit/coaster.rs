//! Carts on random paths.

use std::f32::consts::TAU;

use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_audit::{Distributions, Parameters};
use fastrand::Rng;

use super::Stage;
use super::energy::EnergyCheck;

/// The chords by which the judge follows the curve. They stray from it by under 1% of a size.
const CHORDS: usize = 400;

/// Carts run freely on a wavy ring, or on three quarters of one. Each may carry a gondola, which
/// outweighs it by the mass ratio. They stay on the curve, and keep their energy unless there is an
/// impact: on a stop, or of a gondola whose cart is a free link that it can snap taut.
pub(super) fn coaster(stage: &mut Stage, parameters: &Parameters, rng: &mut Rng) {
    let Parameters { size, count, mass_ratio, speed, .. } = *parameters;
    let (radius, is_closed) = (size * rng.log_uniform(5.0..=30.0), rng.chance(0.7));
    let waves = [1.0, 2.0, 3.0].map(|order| (order, vec2(0.2, 0.5) * rng.f32() / order, rng.f32()));
    let curve = FunctionCurve::new(Interval::UNIT, |share: f32| {
        let angle = share * TAU * if is_closed { 1.0 } else { 0.75 };
        let wave = |&(order, reach, phase): &(f32, Vec2, f32)| {
            reach * Vec2::from_angle(order * angle + TAU * phase)
        };
        let Vec2 { x: out, y: up } = waves.iter().map(wave).sum();
        radius * vec3((1.0 + out) * angle.cos(), up, (1.0 + out) * angle.sin())
    });
    let points: Vec<_> = curve.samples(CHORDS + 1).expect("a bounded curve").collect();
    let mut path = JointPath::new(&curve, rng.usize(100..300));
    if rng.bool() {
        path = path.with_up(|_| Vec3::Y);
    }
    let track = stage.place(path.clone(), default());

    let (mass, mut bodies, mut carts) = (200.0 * size.powi(3), Vec::new(), Vec::new());
    let body = |mass| {
        let shape = Collider::cuboid(0.5 * size, 0.4 * size, size);
        (RigidBody::Dynamic, shape, Mass(mass), CollisionLayers::NONE)
    };
    let mut can_snap = false;
    for _ in 0..count {
        let on_path = Transform::from_isometry(path.pose_at(rng.f32() * path.length()));
        let anchor = rng.direction() * size * rng.pick([0.0, 0.5]);
        let pose = on_path * Transform::from_translation(-anchor);
        let velocity = on_path.forward() * speed * size;
        let cart = stage.launch(body(mass), pose, velocity);
        let joint = PathJoint::new(cart, track).with_anchor(anchor);
        let swivels = rng.chance(0.3);
        stage.spawn(if swivels { joint.swivelling() } else { joint });
        carts.push((cart, anchor));
        bodies.push(cart);
        if mass_ratio > 1.0 && rng.bool() {
            let below = pose.with_translation(pose.translation - Vec3::Y * 2.0 * size);
            let gondola = stage.launch(body(mass * mass_ratio), below, velocity);
            let hook = stage.rotation * pose.translation;
            stage.spawn(Joint::spherical(cart, gondola).with_anchor(hook));
            bodies.push(gondola);
            can_snap |= swivels && anchor != Vec3::ZERO;
        }
    }
    let mut energy =
        EnergyCheck::new(stage, bodies, radius).conserved_if(is_closed && !can_snap, size);
    stage.play(3.0, |stage| {
        energy.check(stage);
        for &(cart, anchor) in &carts {
            let point = stage.pose(cart) * anchor;
            let gap = |ends: &[Vec3]| {
                Segment3d::new(ends[0], ends[1]).closest_point(point).distance(point)
            };
            let gap = points.windows(2).map(gap).fold(f32::MAX, f32::min);
            stage.bound("a cart's distance from the path", gap, 0.05 * size);
        }
    });
}
