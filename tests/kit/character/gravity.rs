//! Gravity other than the world's.

use super::*;

#[test]
fn it_falls_by_the_acceleration_that_a_planet_gives_it() {
    for (rate, up, pull) in
        [(60.0, Dir3::X, 5.0), (30.0, Dir3::NEG_Z, 9.0), (144.0, Dir3::NEG_Y, 3.0)]
    {
        let mut sim = Sim::with_kit().weightless().at_rate(rate);
        sim.spawn((RigidBody::Static, Collider::sphere(20.0)));
        let place = Transform::from_translation(up * 20.0);
        let character = sim.spawn((CharacterController::default().with_up(up), place));
        let mut top = 0.0f32;
        let mut attract = |sim: &mut Sim, _| {
            let place = sim.position(character);
            sim.edit(character).insert(ConstantLinearAcceleration(place.normalize() * -pull));
            top = top.max(place.length() - 20.0);
        };
        sim.play(1.0, &mut attract);
        sim.jump(character, 4.0);
        sim.play(3.0, &mut attract);
        assert_near(top, 8.0 / pull, 0.02);
        assert_near(sim.position(character).length(), 20.0, 0.005);
    }
}

#[test]
fn its_up_can_follow_its_gravity_round_a_planet() {
    let mut sim = Sim::with_kit().weightless();
    sim.spawn((RigidBody::Static, Collider::sphere(5.0)));
    let controller = CharacterController::default().with_up_following_gravity();
    let character = sim.spawn((controller, at(0.0, 5.0, 0.0)));
    sim.play(TAU * (5.0 + REACH) / 4.0 / 2.0, |sim, _| {
        let up = sim.position(character).normalize();
        sim.edit(character).insert(ConstantLinearAcceleration(up * -G));
        sim.head(character, up.cross(Vec3::Z) * 4.0);
        assert_near(sim.position(character).length(), 5.0, 5e-3);
    });
    assert_under(sim.position(character).y, -4.8);
    assert_under((sim.rotation(character) * Vec3::Y).y, -0.95);
}

#[test]
fn an_updraught_lifts_it_and_a_gravity_scale_lengthens_its_jump() {
    let (mut sim, character) = on_a_floor();
    sim.edit(character).insert(GravityScale(0.25));
    sim.jump(character, 3.0);
    assert_within_percent(sim.peak(3.0, |sim| sim.position(character).y), 18.0 / G, 0.5);
    sim.edit(character).insert(ConstantForce(Vec3::Y * 80.0 * (0.25 * G + 2.0)));
    sim.run(1.0);
    assert_within_percent(sim.position(character).y, 1.0, 2.0);
}

#[test]
fn it_walks_round_a_planet_of_point_gravity() {
    let mut sim = Sim::with_kit();
    sim.spawn((Collider::sphere(8.0), GravityField::point(G, 8.0)));
    let walker =
        sim.spawn((CharacterController::default().with_up_following_gravity(), at(0.0, 8.05, 0.0)));
    sim.run(0.5);
    let half_way = std::f32::consts::PI * 8.0 / 4.0;
    sim.play(half_way, |sim, _| {
        let up = sim.position(walker).normalize();
        sim.change::<CharacterInput>(walker).velocity = up.cross(Vec3::Z) * 4.0;
        assert!(sim.get::<CharacterState>(walker).ground().is_some());
    });
    assert_under(sim.position(walker).distance(Vec3::NEG_Y * 8.0), 0.5);
    assert_under((sim.rotation(walker) * Vec3::Y).distance(sim.position(walker).normalize()), 0.03);
}
