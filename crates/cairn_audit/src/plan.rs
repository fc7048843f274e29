//! A whole run, upright and in the units of its family.

use cairn_scenes::Scene;
use fastrand::Rng;

use crate::company::{Instance, add_copies, add_crowd};
use crate::family::Build;
use crate::mechanism::{Energy, Laws, Mechanism};
use crate::random::Spread;
use crate::structure::{Structure, Weight, bounds};
use crate::{Edit, Frame, Load, Parameters, script};

/// The least and the most seconds for which a scene is watched.
const WATCH: [f32; 2] = [1.0, 3.0];

pub(crate) struct Plan {
    /// One structure or mechanism by itself, as its family built it.
    pub subject: Scene,
    /// Its copies, and the crowd.
    pub scene: Scene,
    pub instances: Vec<Instance>,
    /// The distance across the copies.
    pub extent: f32,
    pub frames: Vec<Frame>,
    pub laws: Laws,
    /// What is asked of it besides, if it is a structure.
    pub statics: Option<Statics>,
}

#[derive(Clone, Copy)]
pub(crate) struct Statics {
    /// The step from which the structures topple, unless they stand throughout.
    pub topples_from: Option<u32>,
    /// As [`Structure::max_joint_force`].
    pub max_joint_force: Option<f32>,
}

impl Plan {
    pub fn new(parameters: &Parameters) -> Self {
        // A stream for each use, so that a change to one parameter leaves the other details alone.
        let mut seeds = Rng::with_seed(parameters.seed.into());
        let [mut details, mut timing, mut loose] = [(); 3].map(|()| seeds.fork());
        let mut plan = match parameters.family.build {
            Build::Structure(build) => {
                Self::of_structure(build(parameters, &mut details), parameters, &mut timing)
            }
            Build::Mechanism(build) => {
                let Mechanism { mut scene, duration, laws } = build(parameters, &mut details);
                scene.sleeping = true;
                let seconds = (duration * parameters.units().time).clamp(WATCH[0], WATCH[1]);
                Self::of(scene, laws, parameters, [0.0, seconds], &mut timing)
            }
        };
        if parameters.crowd > 0 {
            let time = plan.steps() as f32 * parameters.timestep();
            add_crowd(&mut plan.scene, parameters.crowd, time, &mut loose);
        }
        plan
    }

    pub fn steps(&self) -> u32 {
        self.frames.iter().map(|frame| frame.steps).sum()
    }

    /// `times` are the seconds at which the load becomes final, and at which the run ends.
    fn of(
        subject: Scene,
        laws: Laws,
        parameters: &Parameters,
        times: [f32; 2],
        rng: &mut Rng,
    ) -> Self {
        let [change, steps] = times.map(|time| step_at(time, parameters));
        let frames = script::frames(parameters.budget, steps, change, parameters.rate, rng);
        let mut scene = Scene { bodies: Vec::new(), joints: Vec::new(), ..subject };
        let instances = add_copies(&mut scene, &subject, parameters.copies);
        let [min, max] = bounds(&scene);
        Self { subject, scene, instances, extent: min.distance(max), frames, laws, statics: None }
    }

    fn of_structure(structure: Structure, parameters: &Parameters, rng: &mut Rng) -> Self {
        let times = timeline(&structure, parameters, rng);
        let Structure { scene, weight, topples_within, max_joint_force } = structure;
        let laws = Laws {
            chaotic: topples_within.is_some(),
            joints_hold_from: f32::INFINITY,
            ..Laws::new(Energy::Dissipated)
        };
        let mut plan = Self::of(scene, laws, parameters, times, rng);

        let mut edits = Vec::new();
        for Instance { bodies, place } in &plan.instances {
            let unloaded = match weight.filter(|_| parameters.load != Load::Steady) {
                Some(Weight::Resting(body, aside)) => {
                    Edit::Teleport(bodies.start + body, *place * aside)
                }
                Some(Weight::Joined(body)) => {
                    Edit::SetMass(bodies.start + body, (0.5 * parameters.mass_ratio).min(1.0))
                }
                None => break,
            };
            let is_added = parameters.load == Load::Added;
            edits.push(if is_added { swap(&mut plan.scene, unloaded) } else { unloaded });
        }
        let change = step_at(times[0], parameters);
        frame_at(&mut plan.frames, change).edits = edits;
        let topples_from = topples_within.map(|_| change);
        Self { statics: Some(Statics { topples_from, max_joint_force }), ..plan }
    }
}

/// The seconds at which a structure's load becomes final, and at which the run ends.
fn timeline(structure: &Structure, parameters: &Parameters, rng: &mut Rng) -> [f32; 2] {
    // A structure of height h sways or buckles on the time scale √(h/g).
    let ([min, max], unit) = (bounds(&structure.scene), parameters.units().time);
    let watch = (5.0 * (max.y - min.y).sqrt() * unit).clamp(WATCH[0], WATCH[1]);
    let share = rng.uniform(0.35..=0.5);
    let change = if parameters.load == Load::Steady { 0.0 } else { share * watch };
    let fall = structure.topples_within.map(|time| (change + time * unit).max(WATCH[0]));
    [change, fall.unwrap_or(watch)]
}

fn step_at(seconds: f32, parameters: &Parameters) -> u32 {
    (seconds * parameters.rate as f32).ceil() as u32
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
