//! Engines, gearboxes, differentials, bars, slip curves and the controls of single wheels.

use bevy::prelude::*;
use bevy_cairn::prelude::*;

use super::{RIDE, SAG, parked};
use crate::props::CAR_MASS;
use crate::sim::*;

impl Sim {
    fn each_wheel(&mut self, car: Entity, change: impl Fn(&mut Wheel)) {
        self.wheels(car).into_iter().for_each(|wheel| change(&mut self.change(wheel)));
    }

    fn wheel_spins(&self, car: Entity) -> Vec<f32> {
        self.wheels(car).into_iter().map(|wheel| self.get::<WheelState>(wheel).spin).collect()
    }
}

/// A parked car with wheels of 1 kg·m² that do not drag, and a flat torque curve of 150 N·m.
fn with_engine(mut drivetrain: Drivetrain) -> (Sim, Entity) {
    let (mut sim, car) = parked(1.0);
    drivetrain.engine.torque_curve = vec![vec2(0.0, 150.0), vec2(600.0, 150.0)];
    sim.edit(car).insert(drivetrain);
    sim.each_wheel(car, |it| {
        (it.drive_torque, it.rolling_resistance, it.inertia) = (0.0, 0.0, Some(1.0))
    });
    (sim, car)
}

#[test]
fn an_engine_pulls_by_its_gear_up_to_its_limit_of_speed() {
    for (axles, gear, ratio) in
        [(&[[2, 3]][..], 2, 7.5), (&[[0, 1], [2, 3]], 1, 12.0), (&[[0, 1]], -1, -12.0)]
    {
        let mut drivetrain = Drivetrain::axles(axles);
        (drivetrain.gearbox.automatic, drivetrain.gear) = (false, gear);
        let shafts = drivetrain.differentials.len() as f32;
        let (mut sim, car) = with_engine(drivetrain);
        sim.run(1.0);
        sim.controls(car).throttle = 1.0;
        sim.run(1.0);
        let before = -sim.velocity(car).z;
        sim.run(1.0);
        let mass = CAR_MASS + (4.0 + shafts + 0.2 * ratio * ratio) / (0.35 * 0.35);
        assert_within_percent(-sim.velocity(car).z - before, 150.0 * ratio / 0.35 / mass, 2.0);
        sim.run(12.0);
        assert_within_percent(-sim.velocity(car).z, 600.0 / ratio * 0.35, 0.5);
        assert_within_percent(sim.get::<Drivetrain>(car).engine_speed, 600.0, 0.5);
    }
}

#[test]
fn an_automatic_changes_up_brakes_reverses_and_sleeps() {
    let (mut sim, car) = with_engine(Drivetrain::axles(&[[2, 3]]));
    let mut gears = vec![];
    for (throttle, seconds) in [(1.0, 30.0), (-1.0, 16.0)] {
        sim.controls(car).throttle = throttle;
        sim.watch(seconds, |sim| gears.push(sim.get::<Drivetrain>(car).gear));
    }
    gears.dedup();
    println!("{gears:?} {}", sim.velocity(car));
    assert!(gears.starts_with(&[1, 2, 3, 4, 5]) && gears.ends_with(&[-1]));
    assert!((sim.rotation(car).inverse() * sim.velocity(car)).z > 5.0);
    (sim.controls(car).throttle, sim.controls(car).brake) = (0.0, 1.0);
    sim.run(8.0);
    assert!(sim.is_asleep(car));
}

#[test]
fn an_open_differential_spins_the_wheel_on_ice_and_a_locked_one_pulls() {
    let [open, locked] = [0.0, f32::INFINITY].map(|locking_torque| {
        let mut drivetrain = Drivetrain::axles(&[[2, 3]]);
        (drivetrain.differentials[0].locking_torque, drivetrain.gearbox.automatic) =
            (locking_torque, false);
        let (mut sim, car) = with_engine(drivetrain);
        let iced = sim.wheels(car)[2];
        sim.change::<Wheel>(iced).friction =
            Friction::new(0.0).with_combine_rule(CoefficientCombine::Min);
        sim.controls(car).throttle = 0.5;
        sim.run(3.0);
        (sim.velocity(car).length(), sim.wheel_spins(car))
    });
    println!("{open:?} {locked:?}");
    // The free wheel takes twice the speed of the input, and only its inertia loads the other.
    assert_within_percent(open.1[2] + open.1[3], 2.0 * 600.0 / 12.0, 1.0);
    assert_within_percent(open.0, open.1[2] / 0.35 / (CAR_MASS + 3.0 / (0.35 * 0.35)), 5.0);
    assert_within_percent(locked.1[2], locked.1[3], 0.5);
    assert!(locked.0 > 3.0);
}

#[test]
fn anti_roll_bars_stiffen_roll_but_not_heave() {
    for stiffness in [0.0, 20_000.0, 300_000.0] {
        let (mut sim, car) = parked(1.0);
        let bars = [[0, 1], [2, 3]].map(|wheels| AntiRollBar { wheels, stiffness });
        sim.edit(car).insert((AntiRollBars(bars.into()), ConstantTorque(Vec3::Z * 2000.0)));
        sim.run(4.0);
        // Each axle resists with (k + 2·bar)·track²/2, and the weight's lever takes mg·height off that.
        let resistance = (30_000.0 + 2.0 * stiffness) * 1.7 * 1.7 - CAR_MASS * G * RIDE;
        assert_within_percent(sim.rotation(car).to_scaled_axis().z, 2000.0 / resistance, 4.0);
        assert_within_percent(0.65 - sim.position(car).y, SAG, 1.0);
        assert!(sim.is_asleep(car));
    }
}

#[test]
fn stiff_bars_let_it_settle_at_a_low_rate() {
    for stiffness in [1e5, 3e5] {
        let mut sim = Sim::with_kit().at_rate(30.0).sleepless();
        sim.road(1.0, default());
        let car = sim.car_of(CAR_MASS, Transform::from_rotation(Quat::from_rotation_z(0.02)));
        let bars = [[0, 1], [2, 3]].map(|wheels| AntiRollBar { wheels, stiffness });
        sim.edit(car).insert(AntiRollBars(bars.into()));
        sim.run(4.0);
        assert_under(sim.peak(1.0, |sim| sim.spin(car).length()), 0.01);
        assert_within_percent(0.65 - sim.position(car).y, SAG, 2.0);
    }
}

#[test]
fn a_tyre_slips_in_proportion_to_its_force_and_slides_with_less_grip() {
    let curve = SlipCurve { peak_ratio: 0.1, peak_angle: 0.15, sliding_grip: 0.6 };
    for (rate, speed) in [(30.0, 20.0), (64.0, 3.0), (144.0, 40.0)] {
        let (sim, car) = parked(1.0);
        let mut sim = sim.at_rate(rate);
        sim.each_wheel(car, |it| (it.slip_curve, it.rolling_resistance) = (curve, 0.0));
        let push = ConstantForce(Vec3::X * 0.4 * CAR_MASS * G);
        sim.edit(car).insert((LinearVelocity(Vec3::NEG_Z * speed), push));
        sim.run(4.0);
        let drift = sim.rotation(car).inverse() * sim.velocity(car);
        assert_within_percent(drift.x / -drift.z, 0.4 * 0.15f32.tan(), 10.0);

        sim.edit(car).remove::<ConstantForce>().insert(LinearVelocity(Vec3::NEG_Z * 30.0));
        sim.controls(car).brake = 1.0;
        sim.run(1.0);
        let before = sim.velocity(car).length();
        sim.run(1.0);
        assert_within_percent(before - sim.velocity(car).length(), 0.6 * G, 2.0);
    }
}

#[test]
fn the_handbrake_locks_the_rear_wheels_and_swings_the_car_round() {
    let [rolling, locked] = [0.0, 1.0].map(|handbrake| {
        let (mut sim, car) = parked(1.0);
        sim.each_wheel(car, |it| {
            it.handbrake_torque = if it.anchor.z > 0.0 { 4000.0 } else { 0.0 }
        });
        sim.edit(car).insert(LinearVelocity(Vec3::NEG_Z * 20.0));
        sim.run(0.5);
        (sim.controls(car).handbrake, sim.controls(car).steering) = (handbrake, 0.08);
        sim.run(0.3);
        let spins = sim.wheel_spins(car);
        assert!(spins[0] > 40.0 && (spins[2].abs() < 0.01) == (handbrake > 0.0), "{spins:?}");
        sim.peak(1.5, |sim| sim.velocity(car).angle_between(sim.rotation(car) * Vec3::NEG_Z))
    });
    assert!(rolling < 0.1 && locked > 1.5, "{rolling} and {locked}");
}

#[test]
fn opposite_throttles_turn_it_on_the_spot() {
    let (mut sim, car) = parked(1.0);
    sim.each_wheel(car, |it| (it.anchor.z, it.drive_torque) = (0.6 * it.anchor.z.signum(), 2000.0));
    for wheel in sim.wheels(car) {
        let throttle = Some(sim.get::<Wheel>(wheel).anchor.x.signum());
        sim.edit(wheel).insert(WheelInput { throttle, ..default() });
    }
    sim.run(1.0);
    assert!(sim.spin(car).y > 1.0);
    assert_under(sim.position(car).xz().length(), 0.05);
}

#[test]
fn a_bad_drivetrain_or_bar_is_reported_once_and_the_car_stands() {
    let (mut sim, car) = with_engine(Drivetrain::axles(&[[2, 4]]));
    sim.run(0.5);
    sim.assert_refused(0, car, "driven wheel");
    sim.edit(car).insert(AntiRollBars(vec![AntiRollBar { wheels: [0, 1], stiffness: f32::NAN }]));
    sim.run(0.5);
    sim.assert_refused(1, car, "anti-roll bar stiffness");
    assert_near(sim.position(car).y, RIDE, 1e-3);
}

/// The engine far outweighs the wheels through first gear, and so does the car.
#[test]
fn a_drivetrain_pulls_away_without_a_judder() {
    for (rate, axles) in
        [(30.0, &[[2, 3]][..]), (30.0, &[[0, 1], [2, 3]]), (60.0, &[[2, 3]]), (144.0, &[[0, 1]])]
    {
        let (sim, car) = with_engine(Drivetrain::axles(axles));
        let mut sim = sim.at_rate(rate);
        sim.each_wheel(car, |it| it.inertia = None);
        sim.controls(car).throttle = 0.1;
        sim.run(1.0);
        let (mut pull, mut last) = (crate::Span::EMPTY, sim.velocity(car).z);
        sim.watch(1.0, |sim| {
            pull.take((std::mem::replace(&mut last, sim.velocity(car).z) - last) / sim.dt());
        });
        println!("{rate} Hz: pulls with {} to {}", pull.0, pull.1);
        assert_under(pull.width(), 0.05 * pull.1);
    }
}

/// A level road, and the playground's vehicle on it.
fn on_the_road(rate: f64, vehicle: impl Bundle) -> (Sim, Entity) {
    let mut sim = Sim::with_kit().at_rate(rate);
    crate::vehicles::plugin(&mut sim);
    sim.road(0.5, default());
    let vehicle = sim.spawn((vehicle, at(0.0, 0.9, 0.0)));
    sim.run(1.5);
    (sim, vehicle)
}

#[test]
fn a_tank_drives_straight_and_turns_on_the_spot() {
    let (mut sim, tank) = on_the_road(64.0, crate::vehicles::tank());
    sim.controls(tank).steering = 1.0;
    sim.run(2.0);
    assert!(sim.spin(tank).y > 0.5, "{}", sim.spin(tank));
    assert_under(sim.position(tank).xz().length(), 0.1);
    (sim.controls(tank).steering, sim.controls(tank).throttle) = (0.0, 1.0);
    sim.run(4.0);
    assert_under(sim.spin(tank).length(), 0.01);
    assert!(sim.velocity(tank).dot(sim.rotation(tank) * Vec3::NEG_Z) > 4.0);
}

#[test]
fn a_motorcycle_leans_so_far_that_its_rider_needs_no_torque() {
    for rate in [30.0, 64.0] {
        let (mut sim, motorcycle) = on_the_road(rate, crate::vehicles::motorcycle());
        sim.play(10.0, |sim, time| {
            let throttle = (12.0 - sim.velocity(motorcycle).length()).clamp(0.0, 1.0);
            let mut controls = sim.controls(motorcycle);
            (controls.throttle, controls.steering) = (throttle, (time - 5.0).clamp(0.0, 0.8));
        });
        let (speed, turning) = (sim.velocity(motorcycle).length(), sim.spin(motorcycle).y);
        let lean = (sim.rotation(motorcycle) * Vec3::X).y.asin();
        println!("{speed} m/s, {turning} rad/s, lean {lean}");
        assert!(speed > 11.0 && turning > 0.25);
        assert_near(lean, (speed * turning / G).atan(), 0.02);
        let rider = sim.wheels(motorcycle)[2];
        let torque = sim.get::<CustomConstraints>(rider).constraints[0].rows[0].impulse / sim.dt();
        assert_under(torque.abs(), 0.1 * 250.0 * G * 0.5 * lean.sin());
    }
}
