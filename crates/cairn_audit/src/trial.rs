//! A scene, what happens to it, and what must come of it.

use std::ops::Range;

use cairn_scenes::{BodyKind, Pose, Scene};
use fastrand::Rng;
use glam::Vec3;

use crate::company::{Instance, add_copies, add_crowd};
use crate::random::Spread;
use crate::scale::Scale;
use crate::structure::{Structure, Weight, bounds, empty_scene};
use crate::{Budget, Edit, Frame, Load, Parameters, script};

/// That of water, in kg/m³.
const DENSITY: f32 = 1000.0;

/// A scene, what happens to it, and what must come of it.
#[derive(Clone, Debug)]
pub struct Trial {
    /// The bodies and joints at the start. Nothing in it may sleep.
    pub scene: Scene,
    /// What time the engine gets.
    pub budget: Budget,
    /// The run, frame by frame.
    pub frames: Vec<Frame>,
    /// The bodies of each copy of the structure, with its supports.
    pub(crate) structures: Vec<Range<usize>>,
    /// The length by which errors are measured, in metres.
    pub(crate) size: f32,
    /// The step from which the structures topple, unless they stand throughout.
    pub(crate) topples_from: Option<u32>,
    /// As [`Structure::max_joint_force`].
    pub(crate) max_joint_force: Option<f32>,
}

impl Trial {
    /// Builds the trial that these parameters stand for.
    pub fn new(parameters: &Parameters) -> Self {
        let Parameters { family, size, gravity, rate, load, budget, .. } = *parameters;
        // A stream for each use, so that a change to one parameter leaves the other details alone.
        let mut seeds = Rng::with_seed(parameters.seed.into());
        let [mut details, mut timing, mut loose] = [(); 3].map(|()| seeds.fork());
        let structure = (family.build)(parameters, &mut details);
        let scale =
            Scale { length: size, mass: DENSITY * size.powi(3), time: (size / gravity).sqrt() };
        let (change, seconds) = timeline(&structure, load, scale.time, &mut timing);
        let [change, steps] = [change, seconds].map(|time| (time * rate as f32).ceil() as u32);

        let mut scene = empty_scene(structure.scene.friction);
        let instances = add_copies(&mut scene, &structure.scene, parameters.copies);
        let [min, max] = bounds(&scene);
        if parameters.crowd > 0 {
            add_crowd(&mut scene, parameters.crowd, seconds / scale.time, &mut loose);
        }
        scale.apply(&mut scene);
        let turn = Pose::new(Vec3::ZERO, parameters.rotation());
        let mut scene = Scene {
            gravity: turn.rotation * Vec3::NEG_Y * gravity,
            rate: rate.into(),
            seconds: f64::from(steps) / f64::from(rate),
            view: (Vec3::ZERO, 1.5 * size * min.distance(max)),
            ..scene.placed(turn)
        };

        let mut edits = Vec::new();
        for Instance { bodies, place } in &instances {
            let unloaded = match structure.weight.filter(|_| load != Load::Steady) {
                Some(Weight::Resting(body, aside)) => {
                    let position = (*place * aside).position * size;
                    Edit::Teleport(bodies.start + body, turn * Pose { position, ..aside })
                }
                Some(Weight::Joined(body)) => {
                    let empty = (0.5 * parameters.mass_ratio).min(1.0);
                    Edit::SetMass(bodies.start + body, empty * scale.mass)
                }
                None => break,
            };
            edits.push(if load == Load::Added { swap(&mut scene, unloaded) } else { unloaded });
        }
        let mut frames = script::frames(budget, steps, change, rate, &mut timing);
        frame_at(&mut frames, change).edits = edits;

        Self {
            scene,
            budget,
            frames,
            structures: instances.into_iter().map(|instance| instance.bodies).collect(),
            size,
            topples_from: structure.topples_within.map(|_| change),
            max_joint_force: structure.max_joint_force,
        }
    }

    /// The dynamic bodies of each copy of the structure.
    pub(crate) fn members(&self) -> impl Iterator<Item = impl Iterator<Item = usize>> {
        let is_dynamic = |&body: &usize| self.scene.bodies[body].kind == BodyKind::Dynamic;
        self.structures.iter().map(move |bodies| bodies.clone().filter(is_dynamic))
    }
}

/// The seconds at which the load becomes final, and at which the run ends.
fn timeline(structure: &Structure, load: Load, unit_of_time: f32, rng: &mut Rng) -> (f32, f32) {
    // A structure of height h sways or buckles on the time scale √(h/g).
    let [min, max] = bounds(&structure.scene);
    let watch = (5.0 * (max.y - min.y).sqrt() * unit_of_time).clamp(1.0, 3.0);
    let share = rng.uniform(0.35..=0.5);
    let change = if load == Load::Steady { 0.0 } else { share * watch };
    let fall = structure.topples_within.map(|time| (change + time * unit_of_time).max(1.0));
    (change, fall.unwrap_or(watch))
}

/// Makes an edit to the start of a scene, and returns the edit that undoes it.
pub(crate) fn swap(scene: &mut Scene, edit: Edit) -> Edit {
    match edit {
        Edit::Teleport(body, pose) => {
            Edit::Teleport(body, std::mem::replace(&mut scene.bodies[body].pose, pose))
        }
        Edit::SetMass(body, mass) => {
            Edit::SetMass(body, scene.bodies[body].mass.replace(mass).expect("a given mass"))
        }
        Edit::Remove(_) => unreachable!("no load changes by a removal"),
    }
}

/// The frame that begins at this step.
fn frame_at(frames: &mut [Frame], step: u32) -> &mut Frame {
    let mut next = 0;
    let begins_there = |frame: &&mut Frame| {
        next += frame.steps;
        next > step
    };
    frames.iter_mut().find(begins_there).expect("the step is within the run")
}
