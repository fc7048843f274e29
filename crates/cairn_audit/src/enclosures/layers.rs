//! Thin things that lie on each other, and closed meshes that cross.
//!
//! The units are one body's size and mass, with g = 1.

use std::f32::consts::TAU;

use cairn_scenes::{Body, Geometry};
use fastrand::Rng;
use glam::{Quat, Vec2, Vec3, Vec3Swizzles};

use super::items;
use crate::Parameters;
use crate::mechanism::{Energy, Mechanism, State};
use crate::random::Distributions;
use crate::structure::scene_with_friction;

/// A stack of plates, with gaps between them, lands flat on a floor. No plate may get under the one
/// below it.
pub(crate) fn plates(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let thickness = rng.log_uniform(0.02..=0.2);
    let (lengths, pitch) = (Vec3::ONE.with_y(thickness), thickness * rng.uniform(1.05..=3.0));
    let corners = (0..12).map(|i| {
        Quat::from_rotation_y(TAU * (i / 2) as f32 / 6.0)
            * Vec3::new(0.5, thickness * ((i % 2) as f32 - 0.5), 0.0)
    });
    let geometry = rng.pick([
        Geometry::Box(lengths),
        Geometry::Cylinder(0.5, thickness),
        Geometry::Hull(corners.collect()),
        Geometry::box_mesh(lengths, 1),
    ]);
    let (inside, mut scene) =
        (Vec3::splat(20.0 + pitch * parameters.count as f32), scene_with_friction(0.5));
    scene.add(Body::new(items::room(inside, rng), Vec3::Y * 0.5 * inside.y).fixed());
    let height = rng.uniform(0.1..=5.0);
    for index in 1..=parameters.count {
        let mass = if index == parameters.count { parameters.mass_ratio } else { 1.0 };
        let plate = Body::new(geometry.clone(), Vec3::Y * (height + pitch * index as f32));
        scene.add(plate.moving(Vec3::NEG_Y * parameters.scaled_speed()).weighing(mass));
    }
    let plates = 1..scene.bodies.len();
    Mechanism::new(scene, Energy::Dissipated, 4.0).chaotic().confining(
        plates,
        move |states, plate| {
            // Two plates have swapped only if both lie flat, and one is over the other.
            let (own, before) = (&states[plate], &states[plate - 1]);
            let is_flat = [own, before].iter().all(|it| (it.pose.rotation * Vec3::Y).y > 0.99);
            let offset = before.local_position_of(own);
            own.position().y > 0.0
                && !(plate > 1 && is_flat && offset.xz().length() < 0.25 && offset.y < 0.0)
        },
    )
}

/// Two closed meshes of about one size are spawned across each other. They must have come apart
/// after 2.9 seconds.
pub(crate) fn crossed(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let mut solid = || match rng.bool() {
        true => Geometry::box_mesh(Vec3::ONE, rng.log_uniform_count(1..=6)),
        false => {
            Geometry::lathe(rng.u32(10..=20), 8, |t| Vec2::from_angle(0.5 * TAU * (t - 0.5)) * 0.55)
        }
    };
    let (geometries, mut scene) = ([solid(), solid()], scene_with_friction(0.5));
    let is_aligned = rng.chance(0.3);
    let offset = if is_aligned { Vec3::X } else { rng.direction() } * rng.uniform(0.2..=0.9);
    for (geometry, place) in geometries.into_iter().zip([Vec3::ZERO, offset]) {
        let orientation = if is_aligned { Quat::IDENTITY } else { rng.rotation() };
        scene.add(Body::new(geometry, place).turned(orientation).weighing(1.0));
    }
    // Each solid contains a ball of diameter one, less what its facets cut off.
    let overlap = |states: &[State], _| 0.95 - states[0].position().distance(states[1].position());
    let time = 2.9 / parameters.units().time;
    Mechanism::new(scene, Energy::Supplied, Mechanism::LONGEST_RUN)
        .weightless()
        .chaotic()
        .with_closed_form_from("overlap", time, overlap)
}
