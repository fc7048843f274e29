//! Tests the checks of motion, on runs of the engine whose results are then corrupted.

use cairn_scenes::{Pose, Velocity};
use glam::Quat;

use crate::FaultKind::{self, EnergyGain, Escape, Inexact, LastResort, Sensor, Wrong};
use crate::{Bare, Edit, Engine, Frame, Trial};

/// Cairn's engine with a flaw in what it reports.
struct FlawedEngine {
    engine: Bare,
    flaw: Flaw,
}

/// How a run is corrupted.
#[derive(Clone, Copy)]
struct Flaw {
    /// Changes each reported pose, given the body's index.
    pose: fn(&mut Pose, usize),
    /// Changes each reported velocity.
    velocity: fn(&mut Velocity),
    /// How many times too fast time runs.
    time_factor: u32,
    /// How often the engine claims to have overridden the physics.
    last_resorts: usize,
    /// What every sensor reports of every body, in place of the truth.
    sensed: Option<bool>,
}

const NONE: Flaw =
    Flaw { pose: |_, _| {}, velocity: |_| {}, time_factor: 1, last_resorts: 0, sensed: None };

impl Engine for FlawedEngine {
    fn edit(&mut self, edit: Edit) {
        self.engine.edit(edit);
    }

    fn advance(&mut self, frame: &Frame) {
        (0..self.flaw.time_factor).for_each(|_| self.engine.advance(frame));
    }

    fn pose(&self, body: usize) -> Pose {
        let mut pose = self.engine.pose(body);
        (self.flaw.pose)(&mut pose, body);
        pose
    }

    fn velocity(&self, body: usize) -> Option<Velocity> {
        let mut velocity = self.engine.velocity(body)?;
        (self.flaw.velocity)(&mut velocity);
        Some(velocity)
    }

    fn last_resorts(&self) -> usize {
        self.flaw.last_resorts
    }

    fn has_sensed(&self, sensor: usize, body: usize) -> Option<bool> {
        self.flaw.sensed.or(self.engine.has_sensed(sensor, body))
    }
}

/// The kind of the worst fault, with `flaws` in the first run and in its twin, the second run that
/// must have the same outcome. The same scene without flaws must have no fault.
#[track_caller]
fn twin_fault_kind(line: &str, flaws: [Flaw; 2]) -> Option<FaultKind> {
    let first = Trial::new(&line.parse().unwrap());
    assert_eq!(first.run(Bare::new), None);
    let flaw = |trial: &Trial| flaws[usize::from(!std::ptr::eq(trial, &first))];
    first
        .run(|trial| FlawedEngine { engine: Bare::new(trial), flaw: flaw(trial) })
        .map(|fault| fault.kind)
}

/// The kind of the worst fault in the scene of a replay line, with the same flaw in both runs.
#[track_caller]
fn kind(line: &str, flaw: Flaw) -> Option<FaultKind> {
    twin_fault_kind(line, [flaw; 2])
}

#[test]
fn two_percent_more_energy_is_a_catastrophe_and_half_a_percent_is_nothing() {
    let faster = |velocity| kind("blow,speed=0.5,seed=1", Flaw { velocity, ..NONE });
    assert_eq!(faster(|it| it.linear *= 1.002), None);
    assert_eq!(faster(|it| it.linear *= 1.01), Some(EnergyGain));
}

#[test]
fn a_structure_that_jitters_has_gained_energy() {
    assert_eq!(kind("stack", Flaw { velocity: |it| it.linear.x += 1.5, ..NONE }), Some(EnergyGain));
}

#[test]
fn a_bad_spawn_may_be_lifted_but_not_thrown() {
    assert_eq!(kind("wedge,count=5", Flaw { pose: |it, _| it.position.y += 0.5, ..NONE }), None);
    let thrown = Flaw { velocity: |it| it.linear.z += 3.0, ..NONE };
    assert_eq!(kind("wedge,count=5", thrown), Some(EnergyGain));
}

#[test]
fn a_swing_that_is_braked_loses_energy() {
    let slower = |velocity| kind("swing,count=3", Flaw { velocity, ..NONE });
    assert_eq!(slower(|it| it.linear *= 0.9), Some(Inexact("energy")));
    assert_eq!(slower(|it| it.linear *= 0.5), Some(Wrong("energy")));
}

#[test]
fn what_is_left_alone_must_keep_its_momenta() {
    let flawed = |velocity| kind("blow,ratio=3,speed=2", Flaw { velocity, ..NONE });
    assert_eq!(flawed(|it| it.linear *= 0.85), Some(Inexact("momentum")));
    assert_eq!(flawed(|it| it.angular *= 0.7), Some(Inexact("angular momentum")));
}

#[test]
fn time_that_runs_fast_is_found_by_the_closed_forms() {
    for (family, quantity) in [("pendulum", "swing"), ("top", "precession"), ("car", "way")] {
        let found = kind(family, Flaw { time_factor: 2, ..NONE });
        assert!(matches!(found, Some(Inexact(it) | Wrong(it)) if it == quantity), "{family}");
    }
}

#[test]
fn a_wheel_must_stay_on_its_axle_and_a_limb_in_its_cone() {
    let flawed = |line, pose| kind(line, Flaw { pose, ..NONE });
    let loose = flawed("car", |it, body| it.position.z += if body == 3 { 0.1 } else { 0.0 });
    assert_eq!(loose, Some(Inexact("anchor")));
    let askew = flawed("car", |it, body| {
        it.rotation *= Quat::from_rotation_x(if body == 3 { 0.1 } else { 0.0 })
    });
    assert_eq!(askew, Some(Inexact("axis")));
    let wrung = flawed("ragdoll,speed=1", |it, body| {
        it.rotation *= Quat::from_rotation_y(f32::from(body == 1))
    });
    assert_eq!(wrung, Some(Inexact("limit")));
}

#[test]
fn every_twin_is_compared_and_a_bystander_may_change_no_bit() {
    let shifted = Flaw { pose: |it, _| it.position += 0.6, ..NONE };
    for twin in ["turned", "scaled", "moving", "sleep", "finer"] {
        assert_eq!(
            twin_fault_kind(&format!("pendulum,twin={twin}"), [NONE, shifted]),
            Some(Wrong("twin")),
            "{twin}"
        );
    }
    let nudged = Flaw { pose: |it, _| it.position.y = it.position.y.next_up(), ..NONE };
    assert_eq!(twin_fault_kind("pendulum,twin=turned", [NONE, nudged]), None);
    assert_eq!(twin_fault_kind("pendulum,twin=bystander", [NONE, nudged]), Some(Inexact("twin")));
}

#[test]
fn a_last_resort_is_a_catastrophe() {
    assert_eq!(kind("top", Flaw { last_resorts: 1, ..NONE }), Some(LastResort));
}

#[test]
fn a_body_that_is_past_its_wall_has_escaped() {
    let down =
        Flaw { pose: |it, body| it.position.y -= if body == 0 { 0.0 } else { 100.0 }, ..NONE };
    let aside =
        Flaw { pose: |it, body| it.position.x += if body == 0 { 0.0 } else { 100.0 }, ..NONE };
    for family in [
        "drawer", "drum", "paddle", "chute", "seams", "plates", "target", "corridor", "ricochet",
        "meshes",
    ] {
        assert_eq!(kind(family, down), Some(Escape), "{family}");
    }
    for family in ["bend", "volley", "gate"] {
        assert_eq!(kind(family, aside), Some(Escape), "{family}");
    }
}

#[test]
fn a_sensor_must_report_what_crosses_it_and_nothing_else() {
    for sensed in [false, true] {
        assert_eq!(kind("gate", Flaw { sensed: Some(sensed), ..NONE }), Some(Sensor));
    }
}
