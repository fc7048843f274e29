//! Plans a run from its parameters: the scene, the frames and the laws, all upright and in units of
//! one body's size and mass, with g = 1. [`Staging`](crate::staging::Staging) converts a plan to
//! the world's frame and SI units.

use cairn_scenes::Scene;
use fastrand::Rng;

use crate::family::Build;
use crate::mechanism::{Energy, Laws, Mechanism};
use crate::populate::{Instance, add_copies, add_crowd};
use crate::random::Distributions;
use crate::structure::{Payload, Structure, bounds};
use crate::{Edit, Frame, Load, Parameters, script};

/// The fewest seconds for which a scene is watched.
const MIN_RUN_SECONDS: f32 = 1.0;
/// The most seconds for which a scene is watched, unless a structure needs longer to topple.
const MAX_RUN_SECONDS: f32 = 3.0;

/// A whole run, upright and in the units of its family.
pub(crate) struct Plan {
    /// One structure or mechanism by itself, as its family built it.
    pub subject: Scene,
    /// The copies of the subject, and the crowd of loose bodies that tumbles out of their reach.
    pub scene: Scene,
    /// Where each copy is in `scene`.
    pub instances: Vec<Instance>,
    /// The diagonal of the box around the copies.
    pub extent: f32,
    pub frames: Vec<Frame>,
    pub laws: Laws,
    /// The further checks of a structure. It is `None` for a mechanism.
    pub statics: Option<Statics>,
}

/// What the judge needs to know of a structure.
#[derive(Clone, Copy)]
pub(crate) struct Statics {
    /// The step from which the structures topple, unless they stand throughout.
    pub topples_from: Option<u32>,
    /// See [`Structure::max_joint_force`].
    pub max_joint_force: Option<f32>,
}

/// The times of a run, in seconds.
#[derive(Clone, Copy)]
struct Timeline {
    /// When the payload is added or removed. It is zero if the load is steady.
    load_change: f32,
    /// When the run ends.
    end: f32,
}

impl Plan {
    pub fn new(parameters: &Parameters) -> Self {
        // Each use has a random stream of its own, so that a change to one parameter leaves the
        // other details alone.
        let mut seeds = Rng::with_seed(parameters.seed.into());
        let [mut details_rng, mut timing_rng, mut crowd_rng] = [(); 3].map(|()| seeds.fork());
        let mut plan = match parameters.family.build {
            Build::Structure(build) => {
                Self::of_structure(build(parameters, &mut details_rng), parameters, &mut timing_rng)
            }
            Build::Mechanism(build) => {
                let Mechanism { mut scene, duration, laws } = build(parameters, &mut details_rng);
                scene.sleeping = true;
                let seconds =
                    (duration * parameters.units().time).clamp(MIN_RUN_SECONDS, MAX_RUN_SECONDS);
                let timeline = Timeline { load_change: 0.0, end: seconds };
                Self::of_subject(scene, laws, parameters, timeline, &mut timing_rng)
            }
            Build::Kit { .. } => {
                panic!("{} is of the kit, and has no trial", parameters.family.name)
            }
        };
        if parameters.crowd > 0 {
            let time = plan.steps() as f32 * parameters.timestep();
            add_crowd(&mut plan.scene, parameters.crowd, time, &mut crowd_rng);
        }
        plan
    }

    /// The number of steps in the run.
    pub fn steps(&self) -> u32 {
        self.frames.iter().map(|frame| frame.steps).sum()
    }

    /// Plans the copies and the frames for a structure or a mechanism, with no edits yet.
    fn of_subject(
        subject: Scene,
        laws: Laws,
        parameters: &Parameters,
        timeline: Timeline,
        rng: &mut Rng,
    ) -> Self {
        let [change, steps] =
            [timeline.load_change, timeline.end].map(|time| step_at(time, parameters));
        let frames = script::frames(parameters.budget, steps, change, parameters.rate, rng);
        let mut scene = Scene { bodies: Vec::new(), joints: Vec::new(), ..subject.clone() };
        let instances = add_copies(&mut scene, &subject, parameters.copies);
        let [min, max] = bounds(&scene);
        Self { subject, scene, instances, extent: min.distance(max), frames, laws, statics: None }
    }

    /// Plans the run of a structure, with the edits that add or remove its payload, the body that
    /// loads it.
    fn of_structure(structure: Structure, parameters: &Parameters, rng: &mut Rng) -> Self {
        let timeline = draw_timeline(&structure, parameters, rng);
        let Structure { scene, payload, topples_within, max_joint_force } = structure;
        let laws = Laws {
            chaotic: topples_within.is_some(),
            joints_hold_from: f32::INFINITY,
            ..Laws::new(Energy::Dissipated)
        };
        let mut plan = Self::of_subject(scene, laws, parameters, timeline, rng);

        let mut edits = Vec::new();
        for Instance { bodies, place } in &plan.instances {
            let unloaded = match payload.filter(|_| parameters.load != Load::Steady) {
                Some(Payload::Resting(body, aside)) => {
                    Edit::Teleport(bodies.start + body, *place * aside)
                }
                Some(Payload::Joined(body)) => {
                    // Emptied, a payload has half its mass, and at most that of an ordinary body.
                    Edit::SetMass(bodies.start + body, (0.5 * parameters.mass_ratio).min(1.0))
                }
                None => break,
            };
            // A payload that is to be added starts unloaded, and the edit undoes that.
            let is_added = parameters.load == Load::Added;
            edits.push(if is_added { apply_to_scene(&mut plan.scene, unloaded) } else { unloaded });
        }
        let change = step_at(timeline.load_change, parameters);
        frame_at(&mut plan.frames, change).edits = edits;
        let topples_from = topples_within.map(|_| change);
        Self { statics: Some(Statics { topples_from, max_joint_force }), ..plan }
    }
}

/// Draws the time at which a structure's load changes, and finds how long the run must last.
fn draw_timeline(structure: &Structure, parameters: &Parameters, rng: &mut Rng) -> Timeline {
    // A structure of height h sways or buckles on the time scale √(h/g), and is watched for five
    // times as long.
    let ([min, max], unit) = (bounds(&structure.scene), parameters.units().time);
    let watch = (5.0 * (max.y - min.y).sqrt() * unit).clamp(MIN_RUN_SECONDS, MAX_RUN_SECONDS);
    let share = rng.uniform(0.35..=0.5);
    let change = if parameters.load == Load::Steady { 0.0 } else { share * watch };
    let fall = structure.topples_within.map(|time| (change + time * unit).max(MIN_RUN_SECONDS));
    Timeline { load_change: change, end: fall.unwrap_or(watch) }
}

/// The first step that begins at this time or later.
fn step_at(seconds: f32, parameters: &Parameters) -> u32 {
    (seconds * parameters.rate as f32).ceil() as u32
}

/// Applies an edit to a scene's initial state, and returns the edit that undoes it.
pub(crate) fn apply_to_scene(scene: &mut Scene, edit: Edit) -> Edit {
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
