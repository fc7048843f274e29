//! Projectiles, and the walls and targets that stop or deflect them.
//!
//! The units are one loose body's size and mass, with g = 1.

use cairn_scenes::{Body, Geometry};
use fastrand::Rng;
use glam::{Vec2, Vec3, Vec3Swizzles};

use super::items::{self, MAX_RADIUS};
use crate::Parameters;
use crate::mechanism::{Energy, Mechanism};
use crate::mechanisms::impacts::draw_impact_time;
use crate::random::Distributions;
use crate::structure::{frictionless_scene, scene_with_friction};

/// Items of any shape fly about a closed room.
pub(crate) fn ricochet(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    in_a_room(items::geometry, parameters, rng)
}

/// Triangle meshes fly about a closed room.
pub(crate) fn meshes(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    in_a_room(items::mesh, parameters, rng)
}

/// Items with shapes from `geometry` fly about a closed room, and must stay inside.
fn in_a_room(
    geometry: fn(&mut Rng) -> Geometry,
    parameters: &Parameters,
    rng: &mut Rng,
) -> Mechanism {
    let (places, block) = items::cells(parameters.count);
    let (inside, mut scene) =
        (block * rng.log_uniform(1.5..=10.0), scene_with_friction(rng.pick([0.0, 0.5])));
    scene.restitution = rng.pick([0.0, 0.5, 0.8]);
    scene.add(Body::new(items::room(inside, rng), Vec3::ZERO).fixed());
    for item in items::scatter(places, geometry, parameters, rng) {
        let speed = parameters.scaled_speed() * rng.uniform(0.0..=1.0);
        scene.add(
            item.moving(rng.direction() * speed).spinning(items::spin(speed, parameters, rng)),
        );
    }
    let contents = 1..scene.bodies.len();
    Mechanism::new(scene, Energy::Dissipated, Mechanism::SHORTEST_RUN)
        .chaotic()
        .confining(contents, move |states, item| {
            states[item].position().abs().cmplt(0.5 * inside).all()
        })
}

/// A frictionless, elastic ball bounces down a corridor. The walls push only across the corridor,
/// so the ball keeps its speed along the corridor.
pub(crate) fn corridor(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let (width, one_second) = (rng.log_uniform(2.0..=20.0), 1.0 / parameters.units().time);
    // The speed is capped to keep the ball where `f32` is precise enough.
    let along = (parameters.scaled_speed() * rng.uniform(0.1..=0.6)).min(400.0 / one_second);
    let inside = Vec3::new(2.2 * along * one_second + 4.0, 4.0, width);
    let mut scene = frictionless_scene();
    scene.restitution = 1.0;
    scene.add(Body::new(items::room(inside, rng), Vec3::ZERO).fixed());
    let velocity = Vec3::new(along, 0.0, 0.8 * parameters.scaled_speed());
    let ball = scene.add(Body::new(Geometry::Ball(0.5), Vec3::ZERO).moving(velocity).weighing(1.0));
    Mechanism::new(scene, Energy::Conserved, Mechanism::SHORTEST_RUN)
        .weightless()
        .chaotic()
        .confining([ball], move |states, _| states[ball].position().abs().cmplt(0.5 * inside).all())
        .with_closed_form("pace", move |states, time| {
            (states[ball].position().x - along * time).abs() / (along * time + 1.0)
        })
}

/// An item hits the middle of a loose board or crate, of `mass_ratio` times the item's mass, that
/// stands before a thin wall. The item must get behind neither.
pub(crate) fn target(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let lengths = Vec3::splat(rng.uniform(8.0..=20.0)).with_x(rng.log_uniform(0.2..=20.0));
    // The X coordinate of the wall. The target is at the origin, and the item starts at −`range`.
    let (speed, wall) = (parameters.scaled_speed(), 0.5 * lengths.x + rng.log_uniform(0.01..=5.0));
    let range =
        0.5 * lengths.x + MAX_RADIUS + (speed * draw_impact_time(parameters, rng)).min(200.0);
    let (inside, mut scene) =
        (Vec3::new(range + wall + 2.0, 60.0, 60.0), scene_with_friction(rng.pick([0.0, 0.5])));
    let middle = Vec3::X * (wall - 0.5 * inside.x);
    scene.restitution = rng.pick([0.0, 0.0, 0.5]);
    scene.add(Body::new(items::room(inside, rng), middle).fixed());
    let target =
        scene.add(Body::new(Geometry::Box(lengths), Vec3::ZERO).weighing(parameters.mass_ratio));
    let bullet = Body::new(items::geometry(rng), Vec3::NEG_X * range).turned(rng.rotation());
    let bullet = scene.add(bullet.moving(Vec3::X * speed).weighing(1.0));
    Mechanism::new(scene, Energy::Dissipated, Mechanism::SHORTEST_RUN)
        .weightless()
        .chaotic()
        .confining([target, bullet], move |states, body| {
            let place = states[target].local_position_of(&states[bullet]);
            // There is no room behind the target until it has rebounded or turned.
            let has_moved_off = states[target].position().x < -1.0
                || (states[target].pose.rotation * Vec3::X).x < 0.99;
            let is_past =
                place.x > -0.5 * lengths.x && (place.x < 0.5 * lengths.x || !has_moved_off);
            (states[body].position() - middle).abs().cmplt(0.5 * inside).all()
                && !(is_past && place.yz().abs().max_element() < 0.25 * lengths.y)
        })
}

/// Pellets leave one point in a narrow cone, which a loose target covers. The target must stop all
/// the pellets.
pub(crate) fn volley(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let (count, speed) = (parameters.count, parameters.scaled_speed());
    let range = (speed * draw_impact_time(parameters, rng)).clamp(20.0, 200.0);
    let (lengths, mut scene) =
        (Vec3::splat(400.0).with_x(rng.log_uniform(1.0..=50.0)), scene_with_friction(0.5));
    let slab = Body::new(Geometry::Box(lengths), Vec3::X * (range + 0.5 * lengths.x));
    let target = scene.add(slab.weighing(count as f32 * rng.log_uniform(10.0..=1000.0)));
    let geometry =
        rng.pick([Geometry::Ball(0.5), Geometry::cube(1.0), Geometry::Capsule(0.3, 0.6)]);
    for index in 0..count {
        // Turning by the golden angle, 2.4 rad, fills a cone of slope 0.1 evenly.
        let spread =
            Vec2::from_angle(2.4 * index as f32) * 0.1 * (index as f32 / count as f32).sqrt();
        let velocity = speed * Vec3::new(1.0, spread.x, spread.y);
        scene.add(Body::new(geometry.clone(), Vec3::ZERO).moving(velocity).weighing(1.0));
    }
    let pellets = target + 1..scene.bodies.len();
    Mechanism::new(scene, Energy::Supplied, Mechanism::SHORTEST_RUN)
        .weightless()
        .chaotic()
        .confining(pellets, move |states, pellet| {
            let place = states[target].local_position_of(&states[pellet]);
            // A pellet is before the target, or has got round its middle half.
            place.x < -0.5 * lengths.x || place.yz().abs().max_element() > 0.25 * lengths.y
        })
}
