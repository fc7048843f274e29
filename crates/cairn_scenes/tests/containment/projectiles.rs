//! Fast bodies are deflected or stopped as the laws of impact say.

use std::f32::consts::{PI, TAU};

use cairn_physics::glam::{Quat, Vec2, Vec3};
use cairn_physics::{BodyKind, Material, Shape};
use cairn_scenes::Geometry;

use crate::figures::{assert_at_most, assert_near, greatest};
use crate::rig::{Part, Rig};

fn frictionless(part: Part, restitution: f32) -> Part {
    part.made_of(Material::new(0.0, restitution))
}

/// Each corner leaves the ball a share of its speed that is the cosine of the corner's angle.
#[test]
fn a_fast_ball_follows_a_bend_of_boxes() {
    let (facets, radius, speed) = (64, 1.0, 20.0);
    let (corner, track) = (PI / facets as f32, radius - 0.05);
    let mut rig = Rig::weightless();
    let board = Geometry::Box(Vec3::new(0.05, 0.3, 2.1 * (0.5 * corner).tan()));
    for turn in (0..=facets).map(|facet| Quat::from_rotation_y(corner * facet as f32)) {
        rig.add(
            frictionless(Part::fixed(&board), 0.0)
                .at(turn * Vec3::X * (radius + 0.025))
                .turned(turn),
        );
    }
    let ball = Part::ball(0.05, 0.4).at(Vec3::new(track, 0.0, 0.4)).moving(Vec3::NEG_Z * speed);
    let ball = rig.add(frictionless(ball, 0.0));
    rig.run(0.25);

    let kept = corner.cos().powi(facets);
    let beyond = kept * (0.25 * speed - 0.4 - PI * track / kept.sqrt());
    assert_near("speed", rig.velocity(ball).z, kept * speed, 0.05 * speed);
    assert_near("way past the bend", rig.position(ball).z, beyond, 0.2);
    assert_near("track", rig.position(ball).x, -track, 0.1);
}

#[test]
fn a_fast_ball_runs_round_a_mesh_loop() {
    let (facets, radius, speed) = (128, 2.0, 40.0);
    let (corner, track) = (TAU / facets as f32, radius - 0.1);
    let mut rig = Rig::on_earth();
    let band = Geometry::grid(facets, 1, |i, j| {
        let turn = Quat::from_rotation_z(corner * ((i % facets) as f32 - 0.5));
        turn * Vec3::new(0.0, -radius / (0.5 * corner).cos(), j as f32 - 0.5)
    });
    rig.add(frictionless(Part::fixed(&band), 0.0));
    let ball = rig.add(
        frictionless(Part::ball(0.1, 1.0), 0.0).at(Vec3::NEG_Y * track).moving(Vec3::X * speed),
    );

    let kept = corner.cos().powi(facets as i32);
    let (mut angle, mut before) = (0.0, Vec2::NEG_Y);
    let furthest = rig.peak(TAU * track / (speed * kept.sqrt()), |rig| {
        let now = rig.position(ball).truncate();
        (angle, before) = (angle + before.angle_to(now), now);
        now.length()
    });
    assert_at_most("distance from the axis", furthest, 1.95);
    assert_near("laps", angle / TAU, 1.0, 0.09);
    assert_near("speed", rig.velocity(ball).length(), kept * speed, 0.1 * speed);
}

#[test]
fn a_crate_at_a_wall_stops_a_bullet() {
    for shot in 0..20 {
        let mut rig = Rig::weightless();
        rig.add(Part::fixed(&Geometry::Box(Vec3::new(0.2, 4.0, 4.0))).at(Vec3::X * 0.32));
        let from = Vec3::X * (-3.0 - 0.53 * (shot / 2) as f32);
        let mut parts = [Part::ball(0.005, 0.01).at(from), Part::cube(0.2, 0.5).at(Vec3::X * 0.1)];
        // The bullet is the older body in one shot, and the crate in the next.
        parts.rotate_left(shot % 2);
        let mut bodies = parts.map(|part| rig.add(part));
        bodies.rotate_left(shot % 2);
        let [bullet, target] = bodies;
        rig.step();
        rig.throw(bullet, Vec3::X * 800.0);
        let depth = rig.peak(0.2, |rig| rig.position_in(target, bullet).x + 0.1);
        assert_near("depth of the bullet", depth, -0.02, 0.03);
    }
}

/// The walls push only across the corridor.
#[test]
fn a_ricocheting_ball_keeps_its_pace() {
    let (mut rig, velocity) = (Rig::weightless(), Vec3::new(30.0, 0.0, 50.0));
    for side in [-0.8, 0.8] {
        rig.add(
            frictionless(Part::fixed(&Geometry::Box(Vec3::new(200.0, 4.0, 1.0))), 1.0)
                .at(Vec3::Z * side),
        );
    }
    let ball = rig.add(frictionless(Part::ball(0.05, 0.1), 1.0).moving(velocity));
    assert_at_most("way off the middle", rig.peak(1.0, |rig| rig.position(ball).z.abs()), 0.26);
    assert_near("way along", rig.position(ball).x, 30.0, 0.6);
    assert_near("speed", rig.velocity(ball).length(), velocity.length(), 0.6);
}

/// The scene is its own mirror image, so the result is too.
#[test]
fn a_straight_pool_break_is_symmetric() {
    let (mut rig, radius, speed) = (Rig::weightless(), 0.028575, 8.0);
    let mut ball =
        |x, z| rig.add(frictionless(Part::ball(radius, 0.17), 1.0).at(Vec3::new(x, 0.0, z)));
    let mut rows = vec![vec![ball(-0.5, 0.0)]];
    for row in 0..5 {
        let x = 3f32.sqrt() * radius * row as f32;
        rows.push((0..=row).map(|place| ball(x, radius * (2 * place - row) as f32)).collect());
    }
    rig.throw(rows[0][0], Vec3::X * speed);
    let energy = rig.energy();
    rig.run(0.4);

    let twins = rows.iter().flat_map(|row| row.iter().zip(row.iter().rev()));
    let mirror = Vec3::new(1.0, 1.0, -1.0);
    let lopsided =
        greatest(twins.map(|(&a, &b)| rig.velocity(a).distance(mirror * rig.velocity(b))));
    assert_at_most("difference between twins", lopsided, 0.02 * speed);
    let momentum: Vec3 = rows.iter().flatten().map(|&ball| rig.velocity(ball)).sum();
    assert_at_most("momentum lost", momentum.distance(Vec3::X * speed), 0.01 * speed);
    assert_near("share of the energy", rig.energy() / energy, 1.0, 0.03);
    assert_at_most("speed of the cue ball", rig.velocity(rows[0][0]).length(), 0.7 * speed);
}

/// The ball leaves square to the bat, at (1 + e) times the bat's speed, at whatever moment of a
/// step they meet.
#[test]
fn a_swung_bat_hits_the_ball() {
    let (spin, reach) = (40.0, 0.8);
    let expected = Vec3::Y * 1.5 * spin * reach;
    for swing in 0..10 {
        let mut rig = Rig::weightless();
        let shape = Shape::capsule_between(0.03, Vec3::ZERO, Vec3::X * 0.9).unwrap();
        let mut bat = frictionless(Part::new(shape, 1.0), 0.5).of_kind(BodyKind::Kinematic);
        bat.desc.center_of_mass = Some(Vec3::ZERO);
        let back = Quat::from_rotation_z(-1.5 - 0.1 * swing as f32 * spin * rig.dt);
        rig.add(bat.turned(back).spinning(Vec3::Z * spin));
        let ball =
            rig.add(frictionless(Part::ball(0.037, 0.145), 0.5).at(Vec3::new(reach, 0.067, 0.0)));
        rig.run(4.0 / spin);
        assert_at_most("error", rig.velocity(ball).distance(expected) / expected.y, 0.15);
    }
}

/// A contact with a pre-solve hook cannot be made within a step, so the ball waits at that wall for
/// the next step.
#[test]
fn a_ricochet_does_not_cross_a_wall_that_has_a_pre_solve_hook() {
    for shot in 0..10 {
        let (mut rig, board) = (Rig::weightless(), Geometry::Box(Vec3::new(0.02, 4.0, 4.0)));
        rig.add(frictionless(Part::fixed(&board), 1.0).at(Vec3::X * 0.5));
        let mut reviewed = frictionless(Part::fixed(&board), 1.0).at(Vec3::X * -0.5);
        reviewed.collider.reviewed = true;
        rig.add(reviewed);
        let ball = rig.add(
            frictionless(Part::ball(0.05, 0.1), 1.0).moving(Vec3::X * (100.0 + 7.0 * shot as f32)),
        );
        for _ in 0..30 {
            rig.world.step(rig.dt).unwrap();
            assert_at_most("way off the middle", rig.position(ball).x.abs(), 0.49);
        }
    }
}

/// The two balls take equal shares of the impulse, whichever was added first.
#[test]
fn a_ball_that_hits_two_at_once_parts_them_evenly() {
    for (restitution, friction) in [(1.0, 0.0), (0.5, 0.0), (0.9, 0.3)] {
        let mut rig = Rig::weightless();
        let ball = Part::ball(0.5, 1.0).made_of(Material::new(friction, restitution));
        let [left, expected] = [-0.5, 0.5].map(|z| rig.add(ball.clone().at(Vec3::Z * z)));
        let cue = rig.add(ball.at(Vec3::X * -2.0).moving(Vec3::X * 5.0));
        rig.run(0.5);
        assert_at_most(
            "difference",
            rig.velocity(left).distance(rig.velocity(expected) * Vec3::new(1.0, 1.0, -1.0)),
            0.02,
        );
        if friction == 0.0 {
            // Each impulse is (1 + e)·v·cos 30°/(1 + 2cos² 30°).
            assert_near(
                "speed of the cue ball",
                rig.velocity(cue).x,
                5.0 * (1.0 - 0.6 * (1.0 + restitution)),
                0.03,
            );
        }
    }
}
