//! Belts and ice.

use super::*;

fn ice(friction: f32) -> (Sim, Entity) {
    let mut sim = Sim::with_kit();
    let floor = sim.floor();
    sim.edit(floor).insert(Friction::new(friction));
    let character = sim.character(at(0.0, 0.0, 0.0));
    sim.steps(2);
    (sim, character)
}

#[test]
fn a_belt_carries_it_as_it_does_a_crate() {
    for (rate, speed, is_mesh) in [(60.0, 2.0, false), (30.0, 3.0, true), (144.0, 0.2, false)] {
        let mut sim = Sim::with_kit().at_rate(rate);
        let belt = if is_mesh { sim.spawn(flat_mesh([20, 20], 2.0)) } else { sim.floor() };
        sim.edit(belt).insert(SurfaceVelocity(Vec3::X * speed));
        let crate_ = sim.cube(0.5, (Mass(20.0), at(0.0, 0.25, -3.0)));
        let [rider, walker] = [0.0, 3.0].map(|z| sim.character(at(0.0, 0.0, z)));
        sim.head(walker, Vec3::NEG_X * speed);
        sim.run(1.0);
        let ways = [(crate_, 2.0 * speed), (rider, 2.0 * speed), (walker, 0.0)];
        let goals = ways.map(|(entity, way)| (entity, sim.position(entity).x + way));
        sim.run(2.0);
        goals.into_iter().for_each(|(entity, x)| assert_near(sim.position(entity).x, x, 0.05));
        assert_under(sim.ground(rider).unwrap().velocity.distance(Vec3::X * speed), 1e-3);
    }
}

#[test]
fn on_ice_it_starts_and_stops_by_coulomb_friction() {
    for friction in [0.02, 0.1] {
        let (mut sim, character) = ice(friction);
        sim.head(character, Vec3::X * 5.0);
        sim.run(2.0);
        assert_within_percent(sim.velocity(character).x, 2.0 * friction * G, 2.0);
        sim.head(character, Vec3::ZERO);
        sim.run(1.0);
        assert_within_percent(sim.velocity(character).x, friction * G, 4.0);
    }
}

#[test]
fn on_firm_ground_it_starts_and_stops_at_its_acceleration() {
    for friction in [0.3, 0.5, 2.0] {
        let (mut sim, character) = ice(friction);
        sim.head(character, Vec3::X * 5.0);
        sim.steps(4);
        assert_within_percent(sim.velocity(character).x, 50.0 * 4.0 / 64.0, 1.0);
        sim.run(0.5);
        let start = sim.position(character).x;
        sim.head(character, Vec3::ZERO);
        sim.run(0.5);
        assert_near(sim.position(character).x - start, 25.0 / 100.0, 0.05);
    }
}

#[test]
fn it_slides_down_an_icy_slope() {
    let (mut sim, slope) = (Sim::with_kit(), 20f32.to_radians());
    let ramp = sim.block([60.0, 1.0, 9.0], Transform::from_rotation(Quat::from_rotation_z(slope)));
    sim.edit(ramp).insert(Friction::new(0.05));
    let character = sim.character(at(0.0, 0.56, 0.0));
    sim.run(0.5);
    let before = sim.velocity(character).length();
    sim.run(1.0);
    let expected = G * (slope.sin() - 0.05 * slope.cos());
    assert_within_percent(sim.velocity(character).length() - before, expected, 3.0);
    assert!(sim.ground(character).is_some());
}

#[test]
fn an_icy_platform_slides_away_under_it() {
    let mut sim = Sim::with_kit();
    let platform = sim.platform(20.0, Friction::new(0.02));
    let character = sim.character(at(0.0, 0.0, 0.0));
    sim.run(0.2);
    sim.edit(platform).insert(LinearVelocity(Vec3::X * 3.0));
    sim.run(1.0);
    assert_within_percent(sim.velocity(character).x, 0.02 * G, 5.0);
}
