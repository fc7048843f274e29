//! A few grains, against mechanics and against the reference solver.

use cairn_ccp::{Cone, Iteration, Problem};

use crate::rig::*;

/// The velocities that `cairn_ccp` leaves to balls that touch each other, or the floor at y = 0.
fn reference_velocities(grains: &[Grain], settings: &GrainSettings) -> Vec<Vec3> {
    // A row is a direction at a contact: for each of two grains, the direction and its moment.
    let mut rows = Vec::new();
    for (i, a) in grains.iter().enumerate() {
        if a.position.y == a.radius {
            let on_floor =
                |it: Vec3| [(i, it, it.cross(Vec3::Y) * a.radius), (i, Vec3::ZERO, Vec3::ZERO)];
            rows.extend([Vec3::Y, Vec3::X, Vec3::Z].map(on_floor));
        }
        for (j, b) in grains[..i].iter().enumerate() {
            if a.position.distance(b.position) < 1.001 * (a.radius + b.radius) {
                let normal = (a.position - b.position).normalize();
                let (u, v) = normal.any_orthonormal_pair();
                rows.extend([normal, u, v].map(|it| {
                    [(i, it, it.cross(normal) * a.radius), (j, -it, it.cross(normal) * b.radius)]
                }));
            }
        }
    }
    let mass = |i: usize| settings.mass(grains[i].radius);
    let mut delassus = Vec::new();
    for (r, first) in rows.iter().enumerate() {
        for (c, second) in rows.iter().enumerate() {
            let sides = first.iter().flat_map(|a| second.iter().map(move |b| (a, b)));
            let term = |(a, b): (&(usize, Vec3, Vec3), &(usize, Vec3, Vec3))| {
                (a.1.dot(b.1) + a.2.dot(b.2) / (0.4 * grains[a.0].radius.powi(2))) / mass(a.0)
            };
            delassus.push((
                r,
                c,
                f64::from(sides.filter(|(a, b)| a.0 == b.0).map(term).sum::<f32>()),
            ));
        }
    }
    let speed = |&(i, along, moment): &(usize, Vec3, Vec3)| {
        along.dot(grains[i].velocity) + moment.dot(grains[i].angular_velocity)
    };
    let free = rows.iter().map(|row| f64::from(speed(&row[0]) + speed(&row[1]))).collect();
    let cones = vec![
        Cone::Friction { coefficient: settings.material.dynamic_friction.into() };
        rows.len() / 3
    ];
    let solution =
        Iteration::default().solve(&Problem::new(cones, delassus, free).unwrap()).unwrap();
    let mut velocities: Vec<_> = grains.iter().map(|grain| grain.velocity).collect();
    for (row, &impulse) in rows.iter().zip(&solution.impulses) {
        row.iter().for_each(|&(i, along, _)| velocities[i] += along * impulse as f32 / mass(i));
    }
    velocities
}

/// Where a ball that starts at rest is after a second, on a slope of this tangent.
fn down_slope(settings: GrainSettings, tangent: f32) -> f32 {
    let mut rig = Rig::with_floor(settings);
    rig.set_gravity(Vec3::new(tangent, -1.0, 0.0).normalize() * G);
    rig.add([Grain::new(Vec3::Y * R, R)]);
    rig.run(1.0);
    rig.copy()[0].position.x
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_grain_falls_freely() {
    let mut rig = Rig::new(marbles(0.5));
    rig.add([Grain { velocity: Vec3::X, ..Grain::new(Vec3::ZERO, R) }]);
    rig.run(1.0);
    assert!(rig.copy()[0].position.distance(Vec3::new(1.0, -0.5 * G, 0.0)) < 0.004);
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_skidding_ball_ends_at_five_sevenths_of_its_speed() {
    for (friction, velocity) in
        [(0.5, Vec3::X), (0.2, Vec3::new(-2.0, 0.0, 3.0)), (1.0, Vec3::Z * 15.0)]
    {
        let mut rig = Rig::with_floor(marbles(friction));
        rig.add([Grain { velocity, ..Grain::new(Vec3::Y * R, R) }]);
        rig.run(1.0);
        let grain = rig.copy()[0];
        assert!(
            grain.velocity.distance(velocity * 5.0 / 7.0) < 1e-3 * velocity.length(),
            "{grain:?}"
        );
        assert!((grain.velocity - grain.angular_velocity.cross(Vec3::Y * R)).length() < 1e-3);
    }
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_ball_rolls_slides_or_stays_on_a_slope() {
    let (cosine, sine) = (1.0 / 1.09f32.sqrt(), 0.3 / 1.09f32.sqrt());
    let resisting = |length| {
        let mut settings = marbles(0.5);
        settings.material.rolling_resistance = length;
        settings
    };
    assert_near(down_slope(marbles(0.5), 0.3), 0.5 * G * sine * 5.0 / 7.0, 0.003);
    assert_near(down_slope(marbles(0.05), 0.3), 0.5 * G * (sine - 0.05 * cosine), 0.003);
    assert_near(
        down_slope(resisting(0.2 * R), 0.3),
        0.5 * G * (sine - 0.2 * cosine) * 5.0 / 7.0,
        0.003,
    );
    assert_near(down_slope(resisting(0.35 * R), 0.3), 0.0, 1e-4);
}

#[test]
#[ignore = "needs a GPU adapter"]
fn spinning_resistance_slows_a_top() {
    let mut rig = Rig::with_floor(gravel());
    rig.add([Grain { angular_velocity: Vec3::Y * 200.0, ..Grain::new(Vec3::Y * R, R) }]);
    rig.run(0.5);
    let slowing = gravel().material.spinning_resistance * G / (0.4 * R * R);
    assert_near(rig.copy()[0].angular_velocity.y, 200.0 - 0.5 * slowing, 1.0);
}

#[test]
#[ignore = "needs a GPU adapter"]
fn oblique_impacts_agree_with_the_reference_solver() {
    let mut rng = fastrand::Rng::with_seed(1);
    for case in 0..12 {
        let material = Material::new(0.3 * rng.f32(), 0.0);
        let settings =
            GrainSettings { material, capacity: 64, ..GrainSettings::with_radii(R..=3.0 * R) };
        let [a, b] = [(); 2].map(|()| R * (1.0 + 2.0 * rng.f32()));
        let [out, sideways, spin] =
            [(); 3].map(|()| Vec3::from([(); 3].map(|()| rng.f32() - 0.5)).normalize());
        let (velocity, angular_velocity) = ((0.8 * sideways - out) * 0.05, spin * 3.0);
        let grains = [
            Grain::new(Vec3::ZERO, a),
            Grain { velocity, angular_velocity, ..Grain::new(out * (a + b), b) },
        ];
        let expected = reference_velocities(&grains, &settings);
        let mut rig = Rig::new(settings);
        rig.set_gravity(Vec3::ZERO);
        rig.add(grains);
        rig.step();
        for (grain, expected) in rig.copy().iter().zip(expected) {
            assert!(
                grain.velocity.distance(expected) < 0.02 * 0.05,
                "case {case}: {grain:?} {expected}"
            );
        }
    }
}

#[test]
#[ignore = "needs a GPU adapter"]
fn pyramids_spread_or_stand_as_the_reference_solver_says() {
    // One ball lies on three that are a little apart. It needs a friction of 0.38 to stand.
    for friction in [0.0, 0.1, 0.25, 0.6] {
        let base = |turn: f32| {
            Quat::from_rotation_y(turn * std::f32::consts::TAU / 3.0) * Vec3::new(0.66 * D, R, 0.0)
        };
        let top = Vec3::Y * (R + D * (1.0 - 0.66f32.powi(2)).sqrt());
        let grains = [base(0.0), base(1.0), base(2.0), top].map(|place| Grain::new(place, R));
        let falling = grains.map(|grain| Grain { velocity: Vec3::NEG_Y * G * DT, ..grain });
        let expected = reference_velocities(&falling, &marbles(friction));
        let mut rig = Rig::with_floor(marbles(friction));
        rig.add(grains);
        rig.step();
        for (grain, expected) in rig.copy().iter().zip(expected) {
            assert!(
                grain.velocity.distance(expected) < 0.03 * G * DT,
                "at {friction}: {grain:?} {expected}"
            );
        }
    }
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_collision_of_clouds_keeps_their_momentum_and_loses_energy() {
    let settings =
        GrainSettings { capacity: 2048, ..GrainSettings::with_radii(R..=MAX_RADIUS_RATIO * R) };
    let mut rig = Rig::new(settings.clone());
    rig.set_gravity(Vec3::ZERO);
    for (x, radii) in [(-0.2, R..=1.5 * R), (0.2, R..=MAX_RADIUS_RATIO * R)] {
        let source =
            Source { radii: Some(radii), velocity: Vec3::X * -5.0 * x, ..Source::default() };
        rig.grains
            .fill(&Region::new(Pose::at(Vec3::X * x), Vec3::splat(0.35)), &source, &rig.world)
            .unwrap();
    }
    let mut totals = |seconds| {
        rig.run(seconds);
        let grains = rig.copy();
        let momenta = grains.iter().map(|it| it.velocity * settings.mass(it.radius));
        let energy: f32 =
            momenta.clone().zip(&grains).map(|(momentum, it)| momentum.dot(it.velocity)).sum();
        (momenta.sum::<Vec3>(), energy)
    };
    let (before, after) = (totals(DT), totals(0.5));
    assert!(before.0.distance(after.0) < 1e-3 * before.0.length(), "{before:?} {after:?}");
    assert!(after.1 < 0.8 * before.1, "{before:?} {after:?}");
}
