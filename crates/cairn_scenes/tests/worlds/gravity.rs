//! Gravity by region, and of planets.

use std::f32::consts::TAU;

use cairn_physics::glam::{Quat, Vec3};
use cairn_physics::{
    BodyDesc, BodyKind, Effect, FieldDesc, GravityLaw, Material, Pose, Shape, Velocity,
};

use crate::figures::*;
use crate::rig::*;

fn gravity(law: GravityLaw, priority: i32) -> FieldDesc {
    FieldDesc::new(Effect::Gravity { law, priority })
}

#[test]
fn a_circular_orbit_keeps_its_radius_for_a_hundred_turns() {
    for (radius, period, rate) in [(30.0, 10.0, 60.0), (2.0, 3.0, 64.0), (5e3, 8.0, 30.0)] {
        let (mut rig, speed) = (Rig::new(G, rate), TAU * radius / period);
        let planet =
            GravityLaw::Point { acceleration: 4.0 * speed * speed / radius, radius: radius / 2.0 };
        rig.world.add_field(gravity(planet, 0)).unwrap();
        let turn = Quat::from_rotation_x(0.7);
        let moon =
            rig.add(Part::ball(0.1, 1.0).at(turn * Vec3::Y * radius).moving(Vec3::X * speed));
        let error =
            rig.peak(100.0 * period, |rig| (rig.position(moon).length() / radius - 1.0).abs());
        assert_at_most("error of the radius", error, 1e-3);
    }
}

#[test]
fn heavy_loads_stand_and_sleep_on_every_side_of_a_planet() {
    let mut rig = Rig::weightless();
    rig.world.add_field(gravity(GravityLaw::Point { acceleration: G, radius: 20.0 }, 0)).unwrap();
    rig.add(Part::cube(40.0, 1.0).of_kind(BodyKind::Static));
    let mut bodies = Vec::new();
    for up in [Vec3::X, Vec3::Y, Vec3::NEG_Y, Vec3::NEG_Z] {
        for (level, mass) in [1.0, 1.0, 1.0, 1.0, 1e4].into_iter().enumerate() {
            let place = up * (20.25 + 0.5 * level as f32);
            bodies.push((rig.add(Part::cube(0.5, mass).at(place)), place));
        }
    }
    let sag = rig.peak(3.0, |rig| {
        greatest(bodies.iter().map(|&(body, place)| rig.position(body).distance(place)))
    });
    assert_at_most("sag", sag, 0.0025);
    assert!(bodies.iter().all(|&(body, _)| rig.body(body).is_asleep()));
}

#[test]
fn a_bouncy_ball_comes_to_rest_under_a_field_as_under_the_worlds_gravity() {
    let [by_world, by_field] = [G, 0.0].map(|world| {
        let mut rig = Rig::new(world, 60.0);
        if world == 0.0 {
            rig.world.add_field(gravity(GravityLaw::Uniform(Vec3::NEG_Y * G), 0)).unwrap();
        }
        rig.add(Part::floor());
        let ball =
            rig.add(Part::ball(0.02, 1.0).at(Vec3::Y * 0.3).made_of(Material::new(0.5, 1.0)));
        rig.run(3.0);
        assert!(rig.body(ball).is_asleep());
        rig.world.state_hash()
    });
    assert_eq!(by_world, by_field);
}

#[test]
fn the_highest_priority_counts_equal_ones_add_and_edits_wake() {
    let mut rig = Rig::weightless();
    let inside = rig.add(Part::ball(0.1, 1.0));
    let shapeless =
        rig.world.add_body(BodyDesc::default(), Pose::at(Vec3::X), Velocity::ZERO).unwrap();
    let outside = rig.add(Part::ball(0.1, 1.0).at(Vec3::X * 50.0));
    rig.run(1.0);
    assert!([inside, shapeless, outside].iter().all(|&it| rig.body(it).is_asleep()));
    for (acceleration, priority) in [(Vec3::X, 1), (Vec3::Y * 7.0, 0), (Vec3::Z * 2.0, 1)] {
        let mut field = gravity(GravityLaw::Uniform(acceleration), priority);
        field.region = Shape::sphere(10.0).ok();
        rig.world.add_field(field).unwrap();
    }
    rig.run(1.0);
    for body in [inside, shapeless] {
        assert_at_most("error", rig.velocity(body).distance(Vec3::new(1.0, 0.0, 2.0)), 1e-4);
    }
    assert!(rig.body(outside).is_asleep());
}
