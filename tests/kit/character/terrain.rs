//! Floors, walls, steps and slopes.

use super::*;

#[test]
fn it_walks_over_a_mesh_at_its_pace_and_stops_dead() {
    let mut sim = Sim::with_kit();
    let floor = sim.spawn((RigidBody::Static, grid(40.0, 40)));
    let character = sim.character(at(0.0, 1.0, 0.0));
    sim.run(1.0);
    let pace = Vec3::new(4.0, 0.0, 1.3);
    sim.head(character, pace);
    sim.run(0.25);
    assert_under(sim.peak(3.0, |sim| sim.velocity(character).distance(pace)), 0.02);
    let ground = sim.ground(character).unwrap();
    assert_eq!((ground.entity, ground.velocity), (floor, Vec3::ZERO));
    assert_under(ground.normal.distance(Vec3::Y), 1e-3);
    assert_near(sim.position(character).y, 0.0, 1e-3);
    sim.head(character, Vec3::ZERO);
    sim.run(0.25);
    assert_eq!(sim.peak(0.5, |sim| sim.velocity(character).length()), 0.0);
}

#[test]
fn it_slides_along_a_wall_of_many_panels_at_full_speed() {
    for build in BUILDS {
        let (mut sim, character) = on_a_floor();
        (0..12).for_each(|z| _ = sim.wall(build, [1.0, 3.0, 1.0], at(1.5, 1.5, z as f32)));
        sim.head(character, Vec3::new(3.0, 0.0, 3.0));
        sim.run(0.5);
        assert_under(sim.peak(2.5, |sim| sim.velocity(character).distance(Vec3::Z * 3.0)), 0.1);
        assert_near(sim.position(character).x, 1.0 - REACH, 2e-3);
    }
}

#[test]
fn it_stands_still_in_any_corner_and_walks_out_again() {
    for build in BUILDS {
        for (degrees, speed) in [(30.0, 5.0), (90.0, 0.8), (90.0, 9.0), (140.0, 5.0)] {
            let (mut sim, character) = on_a_floor();
            let half = f32::to_radians(degrees) / 2.0;
            for sign in [-1.0, 1.0] {
                let apex = at(2.0, 1.5, 0.0).with_rotation(Quat::from_rotation_y(sign * half));
                sim.wall(build, [12.0, 3.0, 1.0], apex * at(-4.0, 0.0, sign * 0.5));
            }
            sim.head(character, Vec3::new(1.0, 0.0, 0.1) * speed);
            sim.run(3.0);
            let rest = sim.position(character);
            assert_near(rest.x, 2.0 - REACH / half.sin(), 0.01);
            assert_under(sim.peak(1.0, |sim| sim.position(character).distance(rest)), 1e-4);
            sim.head(character, Vec3::NEG_X * 2.0);
            sim.run(1.0);
            assert_under(sim.position(character).x, rest.x - 1.7);
        }
    }
}

#[test]
fn it_climbs_a_step_of_its_limit_and_no_higher() {
    for build in BUILDS {
        for pace in [Vec3::X * 0.5, Vec3::X * 8.0, Vec3::new(2.0, 0.0, 3.0)] {
            for (limit, height, reached) in
                [(0.3, 0.3, 0.3), (0.3, 0.32, 0.0), (0.1, 0.15, 0.0), (0.5, 0.5, 0.5)]
            {
                let (mut sim, character) = on_a_floor();
                sim.change::<CharacterController>(character).step_height = limit;
                sim.wall(build, [40.0, height, 40.0], at(20.6, height / 2.0, 0.0));
                sim.head(character, pace);
                sim.watch(2.0, |sim| assert!(sim.ground(character).is_some()));
                let end = sim.position(character);
                assert!((end.y - reached).abs() < 2e-3, "{build:?} {pace} {height}: {end}");
            }
        }
    }
}

#[test]
fn it_takes_stairs_up_and_down_without_leaving_them() {
    for build in BUILDS {
        let (mut sim, character) = on_a_floor();
        for step in (0..8).map(|step| step as f32) {
            sim.wall(build, [20.0, 0.3, 4.0], at(11.0 + 0.3 * step, 0.15 + 0.3 * step, 0.0));
        }
        for (pace, height) in [(3.0, 2.4), (-3.0, 0.0)] {
            sim.head(character, Vec3::X * pace);
            sim.watch(1.6, |sim| assert!(sim.ground(character).is_some(), "{build:?} {pace}"));
            assert_near(sim.position(character).y, height, 2e-3);
        }
    }
}

#[test]
fn it_climbs_a_slope_of_its_limit_and_not_one_degree_more() {
    for build in BUILDS {
        for limit in [20.0f32, 45.0, 60.0] {
            for pace in [Vec3::X, Vec3::new(6.0, 0.0, 2.0)] {
                let height_on = |degrees| {
                    let (mut sim, character) = on_a_floor();
                    sim.change::<CharacterController>(character).max_slope = limit.to_radians();
                    sim.ramp(build, degrees);
                    sim.head(character, pace);
                    sim.peak(2.0, |sim| {
                        assert!(sim.ground(character).is_some(), "{build:?} {degrees} {pace}");
                        sim.position(character).y
                    })
                };
                assert!(height_on(limit) > 0.85 * (2.0 * pace.x - 1.0) * limit.to_radians().tan());
                assert_under(height_on(limit + 1.0), 0.01);
            }
        }
    }
}

#[test]
fn it_slides_off_a_steep_slope_however_it_struggles() {
    let mut sim = Sim::with_kit();
    sim.floor();
    sim.ramp(Build::Solid, 46.0);
    let character = sim.character(at(4.0, 3.4, 0.0));
    sim.head(character, Vec3::X * 5.0);
    sim.run(2.0);
    assert_under(sim.position(character).y, 0.01);
    sim.play(3.0, |sim, _| {
        sim.change::<CharacterInput>(character).jump = Some(4.0);
        assert_under(sim.position(character).y, 16.0 / (2.0 * G) + 0.05);
    });
}

#[test]
fn it_can_jump_out_of_a_steep_gully() {
    let mut sim = Sim::with_kit();
    for sign in [-1.0, 1.0] {
        let side = Transform::from_rotation(Quat::from_rotation_z(sign));
        sim.block([10.0, 1.0, 10.0], side * at(0.0, -0.5, 0.0));
    }
    let character = sim.character(at(0.3, 2.0, 0.0));
    sim.run(1.5);
    let bottom = sim.position(character).y;
    sim.change::<CharacterInput>(character).jump = Some(4.0);
    assert_within_percent(sim.peak(1.0, |sim| sim.position(character).y) - bottom, 8.0 / G, 2.0);
}

#[test]
fn it_stands_on_a_slope_and_keeps_to_it_downhill() {
    for build in BUILDS {
        let mut sim = Sim::with_kit();
        sim.floor();
        sim.ramp(build, 40.0);
        let character = sim.character(at(11.0, 9.0, 0.0));
        sim.run(1.0);
        let rest = sim.position(character);
        assert_under(sim.peak(1.0, |sim| sim.position(character).distance(rest)), 1e-5);
        assert_near(
            sim.ground(character).unwrap().normal.angle_between(Vec3::Y).to_degrees(),
            40.0,
            0.1,
        );
        sim.head(character, Vec3::NEG_X * 8.0);
        sim.watch(2.0, |sim| assert!(sim.ground(character).is_some()));
        assert_near(sim.position(character).y, 0.0, 2e-3);
    }
}

#[test]
fn it_falls_off_a_ledge() {
    let (mut sim, character) = on_a_floor();
    sim.change::<Transform>(character).translation.x = 49.0;
    sim.head(character, Vec3::X * 3.0);
    sim.run(1.5);
    assert!(sim.ground(character).is_none());
    assert_near(sim.velocity(character).x, 3.0, 0.01);
    assert_under(sim.position(character).y, -4.0);
}

#[test]
fn any_way_may_be_up() {
    for turn in [Quat::from_rotation_x(TAU / 2.0), Quat::from_euler(EulerRot::XYZ, 1.0, 2.0, -0.7)]
    {
        let (mut sim, frame) = (Sim::with_kit(), Transform::from_rotation(turn));
        sim.block([40.0, 1.0, 40.0], frame * at(0.0, -0.5, 0.0));
        sim.block([10.0, 0.3, 10.0], frame * at(7.0, 0.15, 0.0));
        let controller = CharacterController::default().with_up(turn * Dir3::Y);
        let character = sim.spawn((controller, Transform::from_translation(turn * Vec3::Y)));
        sim.run(1.0);
        sim.head(character, turn * Vec3::X * 3.0);
        sim.run(2.0);
        let local = turn.inverse() * sim.position(character);
        assert_near(local.y, 0.3, 2e-3);
        assert_near(local.x, 5.95, 0.1);
        assert_under((sim.rotation(character) * Vec3::Y).distance(turn * Vec3::Y), 2e-3);
    }
}

#[test]
fn it_walks_round_a_planet() {
    let mut sim = Sim::with_kit();
    sim.spawn((RigidBody::Static, Collider::sphere(3.0)));
    let character = sim.character(at(0.0, 3.0, 0.0));
    sim.steps(2);
    // Its capsule's lower centre, not its feet, goes at its pace.
    sim.play(TAU * (3.0 + REACH) / 4.0 / 2.0, |sim, _| {
        let up = Dir3::new(sim.position(character)).unwrap();
        sim.change::<CharacterController>(character).up = up;
        sim.head(character, up.cross(Vec3::Z) * 4.0);
        assert!(sim.ground(character).is_some());
        assert_near(sim.position(character).length(), 3.0, 5e-3);
    });
    assert_under(sim.position(character).y, -2.8);
}

#[test]
fn it_roams_rough_ground_without_sinking_in() {
    let (mut sim, mut rng) = (Sim::with_kit(), fastrand::Rng::with_seed(2));
    let heights = (0..30).map(|_| (0..30).map(|_| rng.f32()).collect()).collect();
    let terrain = Collider::heightfield(heights, Vec3::new(30.0, 1.3, 30.0));
    sim.spawn((RigidBody::Static, terrain.clone()));
    let character = sim.character(at(0.0, 2.0, 0.0));
    let mut travelled = 0.0;
    for _ in 0..30 {
        let goal = Vec3::new(rng.f32() - 0.5, 0.0, rng.f32() - 0.5) * 20.0;
        sim.head(character, (goal - sim.position(character)).with_y(0.0).normalize() * 5.0);
        sim.change::<CharacterInput>(character).jump = rng.bool().then_some(4.0);
        sim.watch(0.5, |sim| {
            let center = sim.position(character) + Vec3::Y * REACH;
            assert!(terrain.distance_to_point(Vec3::ZERO, Quat::IDENTITY, center, false) > 0.3);
            assert_under(sim.velocity(character).length(), 25.0);
            travelled += sim.velocity(character).xz().length() * sim.dt();
        });
    }
    assert!(travelled > 30.0 && sim.position(character).y > -0.1, "{travelled}");
}

#[test]
fn it_can_jump_from_the_bottom_of_a_steep_pit() {
    for (rate, sides, degrees) in
        [(60.0, 2u8, 70.0), (60.0, 3, 70.0), (30.0, 4, 80.0), (144.0, 6, 55.0)]
    {
        for build in BUILDS {
            let mut sim = Sim::with_kit().at_rate(rate);
            for side in 0..sides {
                let yaw = Quat::from_rotation_y(0.4 + TAU * f32::from(side) / f32::from(sides));
                let face =
                    Transform::from_rotation(yaw * Quat::from_rotation_z(f32::to_radians(degrees)));
                sim.wall(build, [20.0, 1.0, 20.0], face * at(0.0, -0.5, 0.0));
            }
            let character = sim.character(at(0.2, 4.0, 0.03));
            sim.run(2.5);
            let bottom = sim.position(character).y;
            sim.jump(character, 5.0);
            let rise = sim.peak(0.7, |sim| sim.position(character).y) - bottom;
            assert!((rise - 12.5 / G).abs() < 0.1, "{build:?}, {sides} sides: {rise}");
        }
    }
}

/// The greatest height that a character reaches in 5 s, on courses of masonry that rise to 5 m.
fn height_on_courses(rate: f64, [rise, tread]: [f32; 2], pace: f32, jump: Option<f32>) -> f32 {
    let (mut sim, character) = on_a_floor_at(rate);
    for course in (0..(5.0 / rise).round() as u8).map(f32::from) {
        sim.block([40.0, rise, 6.0], at(21.0 + tread * course, rise * (course + 0.5), 0.0));
    }
    sim.head(character, Vec3::X * pace);
    let mut top = 0.0f32;
    sim.play(5.0, |sim, _| {
        sim.change::<CharacterInput>(character).jump = jump;
        top = top.max(sim.position(character).y);
    });
    top
}

#[test]
fn it_neither_walks_nor_hops_up_a_wall_with_ledges() {
    for (rate, pace) in [(60.0, 2.0), (30.0, 7.0)] {
        for course in [[0.25, 0.03], [0.1, 0.012], [0.25, 0.1], [0.05, 0.02]] {
            assert_under(height_on_courses(rate, course, pace, None), 0.3);
            assert_under(height_on_courses(rate, course, pace, Some(4.0)), 8.0 / G + 0.3);
        }
    }
}

#[test]
fn it_climbs_steep_stairs_and_fine_ones() {
    for (rate, pace) in [(60.0, 2.0), (30.0, 5.0)] {
        for course in [[0.25, 0.28], [0.25, 0.2], [0.1, 0.12]] {
            assert_near(height_on_courses(rate, course, pace, None), 5.0, 0.02);
        }
    }
}

#[test]
fn it_lands_on_a_slope_or_an_edge_without_skidding() {
    let mut sim = Sim::with_kit();
    sim.ramp(Build::Solid, 40.0);
    sim.block([2.0, 1.0, 2.0], at(-10.0, 0.0, 0.0));
    let starts = [at(11.0, 12.0, 0.0), at(-8.75, 3.0, 0.0)];
    let characters = starts.map(|start| (sim.character(start), start.translation.x));
    sim.run(1.5);
    for (character, x) in characters {
        assert_near(sim.position(character).x, x, 0.02);
        assert!(sim.ground(character).is_some());
    }
}

#[test]
fn it_can_jump_from_a_pit_in_a_heightfield() {
    for (rate, depth) in [(30.0, 3.0), (60.0, 6.0), (144.0, 2.0)] {
        let mut sim = Sim::with_kit().at_rate(rate);
        let mut heights = vec![vec![depth; 5]; 5];
        heights[2][2] = 0.0;
        sim.spawn(Collider::heightfield(heights, Vec3::new(6.0, 1.0, 6.0)));
        let character = sim.character(at(0.2, depth, 0.1));
        sim.run(3.0);
        sim.head(character, Vec3::new(2.0, 0.0, 1.0));
        sim.run(0.5);
        let bottom = sim.position(character).y;
        sim.jump(character, 5.0);
        assert_near(sim.peak(0.7, |sim| sim.position(character).y) - bottom, 12.5 / G, 0.1);
    }
}

#[test]
fn a_mouse_and_a_giant_take_stairs_of_their_own_size() {
    for (scale, mass) in [(0.05f32, 0.03), (10.0, 8e4)] {
        let mut sim = Sim::with_kit();
        sim.floor();
        for step in (0..4).map(|step| step as f32) {
            let place = Vec3::new(3.0 + 0.3 * step, 0.1 + 0.2 * step, 0.0) * scale;
            sim.block([4.0 * scale, 0.2 * scale, 4.0 * scale], Transform::from_translation(place));
        }
        let mut controller =
            CharacterController::new(0.3 * scale, 1.8 * scale).with_step_height(0.3 * scale);
        (controller.mass, controller.snap_distance) = (mass, 0.35 * scale);
        controller.acceleration *= scale;
        let character = sim.spawn(controller);
        sim.steps(2);
        for (pace, height) in [(2.0, 0.8), (-2.0, 0.0)] {
            sim.head(character, Vec3::X * pace * scale);
            sim.watch(2.0, |sim| assert!(sim.ground(character).is_some(), "{scale} {pace}"));
            assert_near(sim.position(character).y / scale, height, 5e-3);
        }
    }
}
