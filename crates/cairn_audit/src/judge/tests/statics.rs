//! Tests the checks of structures, on runs that are computed in closed form.

use cairn_scenes::{BodyKind, Pose, Scene};
use glam::Vec3;

use crate::plan::apply_to_scene;
use crate::{Edit, Engine, Fault, FaultKind, Force, Frame, Severity, Source, Trial};

/// An engine for a single column, in closed form: the column stands until its support goes, and
/// then falls freely.
struct Ideal {
    scene: Scene,
    time: f32,
    /// The time at which the support was removed.
    released: Option<f32>,
    flaw: Flaw,
}

/// How an ideal run is corrupted.
#[derive(Clone, Copy)]
struct Flaw {
    /// Changes each pose, given the body, its pose at rest and the time.
    pose: fn(&mut Pose, usize, Pose, f32),
    /// Changes the reported forces.
    forces: fn(&mut Vec<Force>),
    /// Whether changes of mass and pose are ignored.
    ignores_edits: bool,
}

const NONE: Flaw = Flaw { pose: |_, _, _, _| {}, forces: |_| {}, ignores_edits: false };

impl Engine for Ideal {
    fn edit(&mut self, edit: Edit) {
        match edit {
            Edit::Remove(_) => self.released = Some(self.time),
            _ if self.flaw.ignores_edits => {}
            _ => _ = apply_to_scene(&mut self.scene, edit),
        }
    }

    fn advance(&mut self, frame: &Frame) {
        self.time += frame.steps as f32 / self.scene.rate as f32;
    }

    fn pose(&self, body: usize) -> Pose {
        let rest = self.scene.bodies[body].pose;
        let fall = self.released.map_or(0.0, |start| 0.5 * (self.time - start).powi(2));
        let mut pose = Pose::at(self.scene.gravity * fall) * rest;
        (self.flaw.pose)(&mut pose, body, rest, self.time);
        pose
    }

    /// The bodies come in order from the support, and each carries itself and all the bodies that
    /// follow.
    fn forces(&mut self) -> Option<Vec<Force>> {
        let bodies = &self.scene.bodies;
        let (column, support): (Vec<_>, Vec<_>) =
            (0..bodies.len()).partition(|&body| bodies[body].kind == BodyKind::Dynamic);
        let source = if self.scene.joints.is_empty() { Source::Contact } else { Source::Joint };
        let force = |i: usize| {
            let mass: f32 = column[i..].iter().filter_map(|&body| bodies[body].mass).sum();
            let before = i.checked_sub(1).map_or(support[0], |before| column[before]);
            Force { source, bodies: [before, column[i]], vector: -mass * self.scene.gravity }
        };
        let mut forces = (0..column.len()).map(force).collect();
        (self.flaw.forces)(&mut forces);
        Some(forces)
    }
}

/// The worst fault in the scene of a replay line, on an ideal engine with this flaw.
fn judge(line: &str, flaw: Flaw) -> Option<Fault> {
    let ideal =
        |trial: &Trial| Ideal { scene: trial.scene.clone(), time: 0.0, released: None, flaw };
    Trial::new(&line.parse().unwrap()).run(ideal)
}

fn kind(line: &str, flaw: Flaw) -> Option<FaultKind> {
    judge(line, flaw).map(|fault| fault.kind)
}

const STACK: &str = "stack,count=40,size=2";
const CHAIN: &str = "chain,count=5,ratio=100,tilt=70,heading=200";

#[test]
fn an_ideal_run_has_no_fault() {
    for line in [STACK, CHAIN, "rope,size=0.01,ratio=1e5,load=added,budget=catch-up,gravity=30"] {
        assert_eq!(judge(line, NONE), None, "{line}");
    }
}

#[test]
fn a_shift_is_nothing_then_a_miss_then_a_catastrophe() {
    let shifted = |pose| judge(STACK, Flaw { pose, ..NONE }).map(|it| (it.kind, it.severity()));
    assert_eq!(shifted(|pose, _, _, _| pose.position.x += 0.009), None);
    let miss = shifted(|pose, _, _, _| pose.position.x += 0.011);
    assert_eq!(miss, Some((FaultKind::Shift, Severity::Miss)));
    let collapse = shifted(|pose, _, _, _| pose.position.x += 1.1);
    assert_eq!(collapse, Some((FaultKind::Collapse, Severity::Catastrophe)));
}

#[test]
fn a_dip_of_one_body_for_one_frame_is_found() {
    let pose = |pose: &mut Pose, body, _, time: f32| {
        pose.position.y -= if body == 7 && (time - 0.5).abs() < 0.001 { 0.1 } else { 0.0 };
    };
    let fault = judge(STACK, Flaw { pose, ..NONE }).unwrap();
    assert_eq!((fault.kind, fault.body, fault.time), (FaultKind::Shift, Some(7), 0.5));
    assert!((fault.amount - 0.05).abs() < 1e-4);
}

#[test]
fn a_pose_that_is_not_finite_is_a_burst_and_a_panic_is_caught() {
    let nan = Flaw { pose: |pose, _, _, _| pose.position.z = f32::NAN, ..NONE };
    assert_eq!(kind(STACK, nan), Some(FaultKind::Burst));
    assert_eq!(kind(STACK, Flaw { forces: |_| panic!(), ..NONE }), Some(FaultKind::Panic));
}

#[test]
fn one_body_that_hangs_in_the_air_is_a_freeze() {
    let pose = |pose: &mut Pose, body, rest, _| *pose = if body == 3 { rest } else { *pose };
    let fault = judge(STACK, Flaw { pose, ..NONE }).unwrap();
    assert_eq!((fault.kind, fault.body), (FaultKind::Freeze, Some(3)));
}

#[test]
fn an_overhang_that_stays_is_a_freeze_if_any_copy_does() {
    let line = "toppling,count=3,copies=2";
    let falling = |pose| kind(line, Flaw { pose, ..NONE });
    assert_eq!(falling(|pose, _, _, time| pose.position.y -= time), None);
    assert_eq!(falling(|pose, _, _, _| pose.position.y -= 0.05), Some(FaultKind::Freeze));
    let first_only = falling(|pose, body, _, time| pose.position.y -= f32::from(body < 3) * time);
    assert_eq!(first_only, Some(FaultKind::Freeze));
}

#[test]
fn an_overhang_must_hold_until_its_counterweight_goes() {
    let early = Flaw { pose: |pose, _, _, time| pose.position.y -= time, ..NONE };
    assert_eq!(kind("toppling,load=removed", early), Some(FaultKind::Collapse));
}

#[test]
fn forces_that_are_off_by_a_tenth_are_an_imbalance() {
    let forces = |forces: &mut Vec<Force>| forces[2].vector *= 1.1;
    for line in [STACK, CHAIN] {
        assert_eq!(kind(line, Flaw { forces, ..NONE }), Some(FaultKind::Imbalance));
    }
    let sideways = |forces: &mut Vec<Force>| forces[0].vector.x += 0.1 * forces[0].vector.y;
    assert_eq!(kind("chain", Flaw { forces: sideways, ..NONE }), Some(FaultKind::Imbalance));
}

#[test]
fn errors_too_small_for_any_one_body_add_up_in_the_whole() {
    let forces = |forces: &mut Vec<Force>| {
        forces.iter_mut().rev().zip(0..).for_each(|(force, i)| force.vector *= 1.01f32.powi(i));
    };
    let fault = judge(STACK, Flaw { forces, ..NONE }).unwrap();
    assert_eq!((fault.kind, fault.body), (FaultKind::Imbalance, None));
}

#[test]
fn a_load_that_is_remembered_after_it_has_gone_is_an_imbalance() {
    let line = "chain,ratio=10,load=removed";
    assert_eq!(kind(line, NONE), None);
    assert_eq!(kind(line, Flaw { ignores_edits: true, ..NONE }), Some(FaultKind::Imbalance));
}

#[test]
fn welds_that_fight_each_other_are_self_stress() {
    let forces = |forces: &mut Vec<Force>| {
        let strained = |y: f32| Force { vector: Vec3::Y * y, ..forces[0] };
        forces.extend([1e6, -1e6].map(strained));
    };
    assert_eq!(kind("welded", NONE), None);
    assert_eq!(kind("welded", Flaw { forces, ..NONE }), Some(FaultKind::SelfStress));
}
