//! Other bodies: what pushes it, what it reports, and other characters.

use super::*;

#[test]
fn a_car_knocks_it_out_of_the_way() {
    for (rate, mass, speed) in [(60.0, 1500.0, 15.0), (30.0, 4000.0, 25.0), (144.0, 900.0, 12.0)] {
        let (mut sim, character) = on_a_floor_at(rate);
        let size = mass / 1200.0;
        let wheel = |x, z| {
            Wheel::new(Vec3::new(x, 0.0, z), 0.35).with_suspension(0.3, 3e4 * size, 3e3 * size)
        };
        let car = sim.spawn((
            (Vehicle::default(), Collider::cuboid(1.5, 0.5, 3.8), Mass(mass)),
            (at(0.0, 0.65 - G / 100.0, speed / 1.5), LinearVelocity(Vec3::NEG_Z * speed)),
            children![wheel(-0.85, -1.3), wheel(0.85, -1.3), wheel(-0.85, 1.3), wheel(0.85, 1.3)],
        ));
        sim.run(0.8);
        assert_within_percent(-sim.velocity(car).z, speed * mass / (mass + 80.0), 8.0);
        assert!(sim.position(character).length() > 1.0);
    }
}

#[test]
fn a_sliding_block_shares_its_momentum_by_the_two_masses() {
    for (own, other) in [(80.0, 5.0), (80.0, 80.0), (80.0, 800.0), (20.0, 80.0), (300.0, 80.0)] {
        let (mut sim, character) = on_a_floor_at(144.0);
        sim.change::<CharacterController>(character).mass = own;
        sim.run(1.0);
        let motion = (Mass(other), GravityScale(0.0), LinearVelocity(Vec3::X * 8.0));
        let block = sim.cube(0.8, (motion, LockedAxes::ROTATION_LOCKED, at(-2.0, 0.9, 0.0)));
        let mut reports = Vec::new();
        let fastest = sim.peak(0.3, |sim| {
            reports.extend_from_slice(sim.hits(character));
            sim.velocity(character).x
        });
        assert_near(fastest, 8.0 * other / (own + other), 0.25);
        assert_eq!(reports[0].body, Some(block));
        assert_near(reports[0].speed, 8.0, 0.05);
    }
}

#[test]
fn it_holds_its_ground_against_less_than_its_weight() {
    for (force, gives_way) in [(700.0, false), (900.0, true)] {
        let (mut sim, character) = on_a_floor();
        let motion = (Mass(200.0), GravityScale(0.0), ConstantForce(Vec3::X * force));
        sim.cube(0.8, (motion, LockedAxes::ROTATION_LOCKED, at(-0.4 - REACH, 0.9, 0.0)));
        sim.run(2.0);
        let expected = if gives_way { 2.0 * (force - 80.0 * G) / 280.0 } else { 0.0 };
        assert_near(sim.position(character).x, expected, 0.005 + 0.15 * expected);
    }
}

#[test]
fn an_impulse_throws_it_even_from_its_sleep() {
    let (mut sim, character) = on_a_floor();
    sim.run(1.0);
    assert!(sim.is_asleep(character));
    assert_within_percent(sim.get::<CharacterState>(character).load(), 80.0 * G, 1.0);
    sim.push(character, |it| it.apply_linear_impulse(Vec3::new(2.0, 4.0, 0.0) * 80.0));
    assert_within_percent(sim.peak(0.7, |sim| sim.position(character).y), 8.0 / G, 2.0);
    assert_near(sim.velocity(character).x, 2.0, 0.01);
}

#[test]
fn a_fast_wall_drives_it_as_it_does_a_crate() {
    for (rate, speed, thickness) in [(60.0, 30.0, 0.1), (30.0, 40.0, 0.05), (144.0, 10.0, 0.5)] {
        let (mut sim, character) = on_a_floor_at(rate);
        let crate_ = sim.cube(0.6, (Mass(80.0), at(0.0, 0.3, 2.0)));
        let slab = (Collider::cuboid(thickness, 3.0, 6.0), LinearVelocity(Vec3::X * speed));
        let wall = sim.spawn((RigidBody::Kinematic, slab, at(-3.0, 1.5, 0.0)));
        sim.run(1.0);
        assert_near(sim.position(wall).x, speed - 3.0, 0.05);
        for driven in [crate_, character] {
            assert!(sim.position(driven).x - sim.position(wall).x > 0.25, "at {rate} Hz");
        }
    }
}

#[test]
fn it_reports_the_wall_the_ceiling_and_the_floor_that_it_meets() {
    let mut sim = Sim::with_kit();
    let floor = sim.floor();
    let wall = sim.block([1.0, 3.0, 4.0], at(2.5, 1.5, 0.0));
    let ceiling = sim.block([8.0, 1.0, 4.0], at(0.0, 2.7, 0.0));
    let character = sim.spawn((CharacterController::default(), CollisionEventsEnabled));
    sim.run(0.2);
    let mut reports: Vec<CharacterHit> = Vec::new();
    sim.jump(character, 5.0);
    sim.watch(0.6, |sim| reports.extend(sim.hits(character)));
    sim.head(character, Vec3::X * 3.0);
    sim.watch(1.0, |sim| reports.extend(sim.hits(character)));
    reports.dedup_by_key(|hit| hit.entity);

    let room = 0.39;
    let expected = [
        (ceiling, Vec3::NEG_Y, (25.0 - 2.0 * G * room).sqrt()),
        (floor, Vec3::Y, (2.0 * G * room).sqrt()),
        (wall, Vec3::NEG_X, 3.0),
    ];
    assert_eq!(reports.len(), 3, "{reports:?}");
    for (hit, (entity, normal, speed)) in reports.iter().zip(expected) {
        assert_eq!(hit.entity, entity);
        assert_under(hit.normal.distance(normal), 1e-3);
        assert_near(hit.speed, speed, 0.2);
    }
    let started = |it: &CollisionStart| [it.collider1, it.collider2].contains(&wall);
    assert_eq!(sim.log::<CollisionStart>().iter().filter(|it| started(it)).count(), 1);
}

#[test]
fn characters_that_are_spawned_at_one_point_step_apart() {
    for (rate, count, radius) in [(60.0, 2, 0.3), (30.0, 3, 0.5), (144.0, 2, 0.15), (60.0, 12, 0.3)]
    {
        let mut sim = Sim::with_kit().at_rate(rate);
        sim.floor();
        let controller = CharacterController::new(radius, 6.0 * radius);
        let crowd: Vec<_> = (0..count).map(|_| sim.spawn(controller)).collect();
        let farthest =
            |sim: &Sim| crowd.iter().map(|&it| sim.position(it).length()).fold(0.0, f32::max);
        assert_under(sim.peak(2.0, farthest), 2.3 * radius * (count as f32).sqrt());
        for (index, &one) in crowd.iter().enumerate() {
            assert_near(sim.position(one).y, 0.0, 2e-3);
            for &other in &crowd[..index] {
                assert!(sim.position(one).distance(sim.position(other)) > 1.95 * radius);
            }
        }
    }
}

#[test]
fn a_crowd_that_presses_on_one_point_neither_bursts_nor_piles_up() {
    for rate in [30.0, 60.0] {
        let mut sim = Sim::with_kit().at_rate(rate);
        sim.floor();
        let member = |index: u8| {
            let place = Vec3::new(f32::from(index % 4), 0.0, f32::from(index / 4)) * 1.3
                - Vec3::new(2.0, 0.0, 1.9);
            let radius = 0.25 + 0.05 * f32::from(index % 3);
            sim.spawn((
                CharacterController::new(radius, 6.0 * radius),
                Transform::from_translation(place),
            ))
        };
        let crowd: Vec<_> = (0..16).map(member).collect();
        sim.play(3.0, |sim, _| {
            for &one in &crowd {
                sim.head(one, -sim.position(one).normalize_or_zero() * 3.0);
                assert_under(sim.velocity(one).length(), 4.0);
                assert_under(sim.position(one).y.abs(), 0.01);
                for &other in crowd.iter().filter(|&&other| other != one) {
                    let radius = |it| sim.get::<CharacterController>(it).radius;
                    let distance = sim.position(one).distance(sim.position(other));
                    assert!(distance > radius(one) + radius(other) - 0.01, "{distance}");
                }
            }
        });
    }
}

#[test]
fn a_file_of_characters_walks_at_full_pace() {
    let mut sim = Sim::with_kit();
    sim.floor();
    let file = [0.0, 0.63, 1.26].map(|x| sim.character(at(x, 0.0, 0.0)));
    file.into_iter().for_each(|it| sim.head(it, Vec3::X * 3.0));
    sim.run(1.0);
    file.into_iter().for_each(|it| assert_near(sim.velocity(it).x, 3.0, 0.02));
}

#[test]
fn it_walks_over_light_planks_and_steps_onto_a_heavy_crate() {
    for rate in RATES {
        let (mut sim, character) = on_a_floor_at(rate);
        let slab = |size: [f32; 3], mass, x| {
            let shape = Collider::cuboid(size[0], size[1], size[2]);
            (RigidBody::Dynamic, shape, Mass(mass), at(x, size[1] / 2.0, 0.0))
        };
        let planks = [1.5, 2.6].map(|x| (sim.spawn(slab([1.0, 0.03, 1.0], 2.0, x)), x));
        let crate_ = sim.spawn(slab([3.0, 0.25, 2.0], 200.0, 5.5));
        sim.head(character, Vec3::X * 3.0);
        sim.run(2.0);
        assert_near(sim.position(character).x, 5.9, 0.2);
        assert_near(sim.position(character).y, 0.25, 5e-3);
        assert_near(sim.position(crate_).x, 5.5, 0.01);
        planks.into_iter().for_each(|(plank, x)| assert_near(sim.position(plank).x, x, 0.1));
    }
}

#[test]
fn it_bears_a_load_of_many_times_its_mass() {
    for rate in RATES {
        let (mut sim, character) = on_a_floor_at(rate);
        let load = sim.cube(1.0, (Mass(3000.0), LockedAxes::ROTATION_LOCKED, at(0.0, 2.5, 0.0)));
        sim.run(2.0);
        assert_under(sim.peak(1.0, |sim| sim.position(character).length()), 5e-3);
        assert_near(sim.position(load).y, 2.31, 0.01);
        assert_within_percent(sim.get::<CharacterState>(character).load(), 3080.0 * G, 2.0);
    }
}

#[test]
fn a_heavy_block_does_not_drive_it_through_a_thin_wall() {
    for (rate, speed) in [(30.0, 10.0), (60.0, 25.0), (144.0, 3.0)] {
        for build in BUILDS {
            let (mut sim, character) = on_a_floor_at(rate);
            sim.wall(build, [0.05, 3.0, 9.0], at(1.0, 1.5, 0.0));
            let motion = (Mass(2000.0), LinearVelocity(Vec3::X * speed), Friction::new(0.1));
            sim.cube(2.0, (motion, at(-2.0, 1.0, 0.0)));
            assert_under(sim.peak(2.0, |sim| sim.position(character).x), 0.8);
            assert_near(sim.position(character).y, 0.0, 0.01);
        }
    }
}

#[test]
fn a_saved_game_replays_a_push_on_a_belt_bit_for_bit() {
    let (mut sim, character) = on_a_floor();
    let belt = sim.block([20.0, 0.2, 4.0], at(11.0, 0.1, 0.0));
    sim.edit(belt).insert(SurfaceVelocity(Vec3::Z * 0.2));
    sim.cube(0.8, (Mass(40.0), at(2.5, 0.6, 0.0)));
    sim.head(character, Vec3::X * 2.0);
    for _ in 0..6 {
        let saved = sim.save();
        let go_on = |sim: &mut Sim| {
            sim.run(0.25);
            (sim.world().physics_hash(), sim.hits(character).to_vec())
        };
        let first = go_on(&mut sim);
        sim.load(&saved).unwrap();
        assert_eq!(go_on(&mut sim), first);
    }
    assert!(!sim.hits(character).is_empty());
}

#[test]
fn it_slips_off_the_edge_of_a_light_crate_at_once() {
    let mut sim = Sim::with_kit();
    let floor = sim.floor();
    sim.cube(0.5, (Mass(15.0), LockedAxes::ALL_LOCKED, at(0.0, 0.25, 0.0)));
    let character = sim.character(at(0.5, 0.5, 0.0));
    sim.watch(1.0, |sim| assert!(sim.ground(character).is_none_or(|it| it.entity == floor)));
    assert_near(sim.position(character).y, 0.0, 2e-3);
}
