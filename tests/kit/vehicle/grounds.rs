//! Vehicles on things that move, and with things that they carry.

use bevy::prelude::*;
use bevy_cairn::prelude::*;

use super::RIDE;
use crate::sim::*;

impl Sim {
    /// A car on the road at `place`, with springs, drive and brakes in proportion to its mass.
    pub(super) fn car_of(&mut self, mass: f32, place: Transform) -> Entity {
        let size = mass / 1200.0;
        let wheel = |x, z| {
            Wheel::new(Vec3::new(x, 0.0, z), 0.35)
                .with_suspension(0.3, 30_000.0 * size, 3_000.0 * size)
                .with_drive(450.0 * size)
                .with_brake(3_000.0 * size)
        };
        self.spawn((
            (Vehicle::default(), Collider::cuboid(1.5, 0.5, 3.8), Mass(mass)),
            place * at(0.0, RIDE, 0.0),
            children![wheel(-0.85, -1.3), wheel(0.85, -1.3), wheel(-0.85, 1.3), wheel(0.85, 1.3)],
        ))
    }

    fn braked_car_of(&mut self, mass: f32, place: Transform) -> Entity {
        let car = self.car_of(mass, place);
        self.controls(car).brake = 1.0;
        car
    }

    fn slab(&mut self, [x, y, z]: [f32; 3], mass: f32, place: Transform) -> Entity {
        self.spawn((RigidBody::Dynamic, Collider::cuboid(x, y, z), Mass(mass), place))
    }
}

const RATES: [f64; 3] = [30.0, 60.0, 144.0];

#[test]
fn it_rides_on_loose_planks_as_on_fixed_ones() {
    for rate in RATES {
        let drive = |mass: Option<f32>| {
            let mut sim = Sim::with_kit().at_rate(rate);
            sim.floor();
            for index in 0..20 {
                let (size, place) = ([2.4, 0.08, 0.4], at(0.0, 0.04, 2.65 - 0.4 * index as f32));
                _ = match mass {
                    Some(mass) => sim.slab(size, mass, place),
                    None => sim.block(size, place),
                };
            }
            let car = sim.car_of(1200.0, at(0.0, 0.08, 0.0));
            sim.controls(car).throttle = 0.15;
            (sim.peak(3.0, |sim| (sim.position(car).y - RIDE - 0.08).abs()), sim.position(car).z)
        };
        let (_, on_fixed) = drive(None);
        for mass in [0.5, 8.0, 20.0] {
            let (off, way) = drive(Some(mass));
            println!("{mass} kg at {rate} Hz: height off by {off}, goes {way} of {on_fixed}");
            assert_under(off, 0.02);
            assert_within_percent(-way, -on_fixed, 6.0);
        }
    }
}

/// Twenty planks of this mass, between banks at z = ±5 whose tops are at y = 0.
fn rope_bridge(sim: &mut Sim, mass: f32) {
    let knot = |index: u8| {
        let along = f32::from(index) / 10.0 - 1.0;
        Vec3::new(0.0, -0.04 - 0.4 * (1.0 - along * along), 5.0 * along)
    };
    let mut chain = vec![sim.block([8.0, 2.0, 30.0], at(0.0, -1.0, -20.0))];
    for (a, b) in (0..20).map(|index| (knot(index), knot(index + 1))) {
        let place = Transform::from_translation(a.midpoint(b)).looking_to(a - b, Vec3::Y);
        chain.push(sim.slab([2.6, 0.08, a.distance(b)], mass, place));
    }
    chain.push(sim.block([8.0, 2.0, 30.0], at(0.0, -1.0, 20.0)));
    for (index, pair) in (0..).zip(chain.windows(2)) {
        for x in [-1.3, 1.3] {
            let rope = Joint::spherical(pair[0], pair[1]).with_anchor(knot(index) + Vec3::X * x);
            sim.spawn((rope, JointCollisionDisabled));
        }
    }
    sim.run(0.5);
}

#[test]
fn it_comes_to_rest_on_a_rope_bridge() {
    for rate in RATES {
        let [heavy, light, lighter] = [200.0, 15.0, 3.0].map(|mass| {
            let mut sim = Sim::with_kit().at_rate(rate);
            rope_bridge(&mut sim, mass);
            let car = sim.braked_car_of(1200.0, at(0.0, -0.37, 0.0));
            sim.run(4.0);
            let shake = sim.peak(2.0, |sim| sim.velocity(car).length());
            println!("{mass} kg at {rate} Hz: shakes at {shake}, at {}", sim.position(car));
            assert_under(shake, 0.1);
            sim.position(car).y
        });
        assert_near(light, heavy, 0.05);
        assert_near(lighter, heavy, 0.05);
    }
}

#[test]
fn it_crosses_a_rope_bridge() {
    for (rate, speed) in [(60.0, 3.0), (30.0, 5.0), (144.0, 8.0)] {
        let mut sim = Sim::with_kit().at_rate(rate);
        rope_bridge(&mut sim, 15.0);
        let car = sim.car_of(1200.0, at(0.0, 0.0, 9.0));
        sim.play(3.0 + 18.0 / speed, |sim, _| {
            sim.controls(car).throttle = (speed + sim.velocity(car).z).clamp(0.0, 1.0);
            assert!(sim.position(car).y > -0.3);
        });
        println!("ends at {}", sim.position(car));
        assert_under(sim.position(car).z, -9.0);
        assert_near(sim.position(car).y, RIDE, 0.1);
    }
}

#[test]
fn a_lorry_settles_on_a_light_see_saw_or_raft() {
    let stiffness = 5e5;
    for (rate, mass) in [(60.0, 75.0), (30.0, 75.0), (144.0, 10.0)] {
        for (is_raft, z, drop) in [(false, 0.5, 0.4), (true, 0.0, (6000.0 + mass) * G / stiffness)]
        {
            let mut sim = Sim::with_kit().at_rate(rate);
            let floor = sim.block([100.0, 2.0, 100.0], at(0.0, -1.5, 0.0));
            let deck = sim.slab([3.0, 0.1, 8.0], mass, at(0.0, -0.05, 0.0));
            let spring = LinearMotor::new(MotorModel::ForceBased { stiffness, damping: 5e4 });
            let joint = match is_raft {
                false => Joint::revolute(floor, deck).with_hinge_axis(Vec3::X),
                true => Joint::prismatic(floor, deck).with_slider_axis(Vec3::Y).with_motor(spring),
            };
            sim.spawn(joint.with_anchor(Vec3::Y * -0.05));
            let lorry = sim.braked_car_of(6000.0, at(0.0, 0.0, z));
            sim.run(4.0);
            let end = |sim: &Sim| sim.position(deck) + sim.rotation(deck) * Vec3::Z * 4.0;
            let off = sim.peak(2.0, |sim| (end(sim).y + 0.05 + drop).abs());
            let seat = sim.rotation(deck).inverse() * (sim.position(lorry) - sim.position(deck));
            println!("{mass} kg at {rate} Hz, raft {is_raft}: off by {off}, seat {seat}");
            assert_under(off, 0.01);
            assert_under(seat.distance(Vec3::new(0.0, RIDE + 0.05, z)), 0.05);
        }
    }
}

#[test]
fn it_does_not_creep_with_a_trailer_or_a_loose_load() {
    for (rate, has_trailer) in RATES.into_iter().flat_map(|rate| [(rate, true), (rate, false)]) {
        let mut sim = Sim::with_kit().at_rate(rate).sleepless();
        let slope = Transform::from_rotation(Quat::from_rotation_x(15f32.to_radians()));
        sim.block([200.0, 2.0, 200.0], slope * at(0.0, -1.0, 0.0));
        let car = sim.braked_car_of(1200.0, slope);
        if has_trailer {
            let wheel = |x| Wheel::new(Vec3::new(x, 0.0, 0.2), 0.35);
            let body = (Vehicle::default(), Collider::cuboid(1.5, 0.5, 2.4), Mass(650.0));
            let trailer =
                sim.spawn((body, slope * at(0.0, RIDE, 4.4), children![wheel(-0.85), wheel(0.85)]));
            sim.spawn(
                Joint::spherical(car, trailer).with_anchor(slope * Vec3::new(0.0, RIDE, 2.2)),
            );
        } else {
            sim.slab([1.2, 0.4, 1.5], 500.0, slope * at(0.0, RIDE + 0.45, 0.0));
        }
        sim.run(3.0);
        let parked = sim.position(car);
        let creep = sim.peak(20.0, |sim| sim.position(car).distance(parked));
        println!("{rate} Hz, trailer {has_trailer}: creeps by {creep}");
        assert_under(creep, 0.005);
        sim.controls(car).brake = 0.0;
        sim.run(2.0);
        assert!(sim.position(car).distance(parked) > 3.0);
    }
}

#[test]
fn it_keeps_its_place_on_a_platform_that_speeds_up() {
    for rate in RATES {
        let mut sim = Sim::with_kit().at_rate(rate);
        let deck = (RigidBody::Kinematic, Collider::cuboid(20.0, 0.4, 20.0), at(0.0, -0.2, 0.0));
        let (platform, car) = (sim.spawn(deck), sim.braked_car_of(1200.0, at(4.0, 0.0, 0.0)));
        sim.run(2.0);
        let seat = |sim: &Sim| sim.position(car) - sim.position(platform);
        let before = seat(&sim);
        sim.play(10.0, |sim, time| sim.change::<LinearVelocity>(platform).z = -1.5 * time.min(7.0));
        println!("{rate} Hz: slips by {}", seat(&sim) - before);
        assert_under(seat(&sim).distance(before), 0.02);
    }
}

#[test]
fn a_belt_carries_a_braked_car() {
    let mut sim = Sim::with_kit();
    let (belt, car) = (sim.floor(), sim.braked_car_of(1200.0, default()));
    sim.edit(belt).insert(SurfaceVelocity(Vec3::new(1.0, 0.0, 2.0)));
    sim.run(3.0);
    assert_under(sim.velocity(car).distance(Vec3::new(1.0, 0.0, 2.0)), 0.01);
}

#[test]
fn a_wheel_meets_a_kerb_with_its_rim_and_rolls_over_a_gap() {
    let mut sim = Sim::with_kit();
    sim.floor();
    sim.block([10.0, 0.3, 10.0], at(0.0, 0.0, -7.0));
    sim.block([10.0, 0.3, 10.0], at(0.0, 0.0, -17.1));
    let car = sim.car_of(1200.0, default());
    let (front, mut first_touch) = (sim.wheels(car)[0], None);
    sim.play(14.0, |sim, _| {
        sim.controls(car).throttle = (2.0 * (1.5 + sim.velocity(car).z)).clamp(0.0, 1.0);
        let Some(contact) = sim.get::<WheelState>(front).contact else { return };
        if contact.point.y > 0.1 {
            first_touch.get_or_insert(contact.normal);
        }
        // The hub dips by 3.6 mm into the gap of 0.1 m.
        if (-13.0..-9.0).contains(&sim.position(car).z) {
            assert_near(sim.position(car).y, RIDE + 0.15, 0.005);
        }
    });
    assert_near(first_touch.unwrap().y, (0.35 - 0.15) / 0.35, 0.08);
    assert_under(sim.position(car).z, -14.0);
}

/// However fast a kerb of height h is climbed, a damper c passes on the impulse ch, which here makes
/// 0.5 m/s. The springs then add at most ωh, which is as much again.
#[test]
fn a_low_kerb_at_speed_lifts_it_gently_wherever_the_steps_fall() {
    for offset in (0..10).map(|tenth| 0.05 * tenth as f32) {
        let mut sim = Sim::with_kit().at_rate(60.0);
        sim.floor();
        sim.block([10.0, 0.1, 40.0], at(0.0, 0.0, -25.0 - offset));
        let car = sim.car_of(1200.0, default());
        sim.edit(car).insert(LinearVelocity(Vec3::NEG_Z * 30.0));
        assert_under(sim.peak(1.0, |sim| sim.velocity(car).y), 1.0);
        assert_within_percent(-sim.velocity(car).z, 30.0, 1.5);
    }
}

#[test]
fn it_runs_over_litter_without_shooting_it() {
    let mut sim = Sim::with_kit();
    sim.floor();
    let litter: Vec<_> = (0..8)
        .map(|index| {
            let place = at(0.85 + 0.004 * index as f32, 0.03, -3.0 - index as f32);
            if index % 2 == 0 {
                sim.cube(0.06, (Mass(0.05), place))
            } else {
                sim.ball(0.03, (Mass(0.05), place))
            }
        })
        .collect();
    let car = sim.car_of(1200.0, default());
    sim.edit(car).insert(LinearVelocity(Vec3::NEG_Z * 5.0));
    let fastest =
        sim.peak(3.0, |sim| litter.iter().map(|&it| sim.velocity(it).length()).fold(0.0, f32::max));
    println!("litter at {fastest}, car at {}", sim.velocity(car));
    assert_under(fastest, 2.0 * 5.0);
    assert!(litter.iter().all(|&it| sim.position(it).y > 0.025));
    assert_under(sim.velocity(car).z, -3.0);
}

#[test]
fn a_braked_car_keeps_its_place_on_a_turntable() {
    let mut sim = Sim::with_kit();
    let table =
        sim.spawn((RigidBody::Kinematic, Collider::cylinder(10.0, 1.0), at(0.0, -0.5, 0.0)));
    let car = sim.braked_car_of(1200.0, at(4.0, 0.0, 0.0));
    sim.play(2.0, |sim, time| sim.change::<AngularVelocity>(table).y = 0.25 * time);
    sim.run(1.0);
    let radius = sim.position(car).xz().length();
    assert_under(sim.peak(10.0, |sim| (sim.position(car).xz().length() - radius).abs()), 0.01);
}

#[test]
fn a_wheel_heeds_its_own_layers_or_else_the_vehicles() {
    for is_on_wheels in [false, true] {
        let mut sim = Sim::with_kit();
        sim.floor();
        let slab = sim.block([10.0, 0.2, 10.0], default());
        sim.edit(slab).insert(CollisionLayers::from_bits(4, !0));
        let car = sim.car_of(1200.0, at(0.0, 0.1, 0.0));
        for entity in if is_on_wheels { sim.wheels(car) } else { vec![car] } {
            sim.edit(entity).insert(CollisionLayers::from_bits(2, 1));
        }
        sim.run(2.0);
        assert_near(sim.position(car).y, RIDE, 0.005);
    }
}

#[test]
fn its_tyres_take_the_material_of_the_triangle_under_them() {
    for (x, index, friction) in [(-10.0, 0, 0.1), (10.0, 1, 0.4)] {
        let mut sim = Sim::with_kit();
        let material =
            |it| SurfaceMaterial::new(Friction::new(it).with_combine_rule(CoefficientCombine::Min));
        let ground = Collider::heightfield(vec![vec![0.0; 2]; 3], vec3(40.0, 1.0, 200.0));
        sim.spawn((ground, TriangleMaterials::new([0.1, 0.4].map(material), [0, 0, 1, 1])));
        let car = sim.braked_car_of(1200.0, at(x, 0.0, 0.0));
        sim.edit(car).insert(LinearVelocity(Vec3::NEG_Z * 15.0));
        sim.run(0.5);
        let before = sim.velocity(car).z;
        sim.run(1.0);
        // A locked tyre has somewhat less than its peak grip.
        assert!((0.7..1.01).contains(&((sim.velocity(car).z - before) / (friction * G))));
        assert_eq!(
            sim.contacts(car).iter().map(|it| it.material).collect::<Vec<_>>(),
            [Some(index); 4]
        );
    }
}
