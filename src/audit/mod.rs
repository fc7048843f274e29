//! Runs the audit's scenes through the plugin, on a scripted clock.

pub mod kit;

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use bevy::ecs::entity::EntityHashMap;
use bevy::ecs::schedule::SingleThreadedExecutor;
use bevy::ecs::system::RunSystemOnce;
use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use bevy_cairn::prelude::*;
use cairn_audit::{Budget, Edit, Engine, Fault, Force, Frame, Parameters, Source, Topic, Trial};
use cairn_scenes::{Pose, Velocity};

use crate::{Spawned, edit_body, headless_app, spawn_scene};

/// The nanoseconds that collision takes for each body and contact, about as on one desktop core.
const COLLISION_COST: u64 = 150;

/// The nanoseconds that a unit of the solver's counted work takes: a body, contact point or joint
/// through a substep.
const WORK_COST: u64 = 50;

/// A clock that advances by the work that was counted, plus the delays that a trial asks for.
#[derive(Resource, Default)]
struct ScriptedClock {
    nanoseconds: Arc<AtomicU64>,
    /// By how much each step of this frame is held up.
    delay: Duration,
}

/// How often CCD has clamped a body to its time of impact: the sum of `SolverStats::clamped_bodies`.
#[derive(Resource, Default)]
struct HeldBack(usize);

/// The pairs of colliders that have had a `CollisionStart`, with the observed collider first.
#[derive(Resource, Default)]
struct Sensed(HashSet<[Entity; 2]>);

/// A plugin that runs the scripted clock. Physics reads the clock only after [`set_budget`].
pub fn plugin(app: &mut App) {
    app.init_resource::<ScriptedClock>().add_systems(
        PhysicsSchedule,
        (
            charge_collision.in_set(PhysicsStepSystems::NarrowPhase),
            // The solver's figures are not out before the end of the step.
            charge_solver.in_set(PhysicsStepSystems::Last),
        ),
    );
}

/// Advances the clock by the frame's delay and the cost of collision.
fn charge_collision(clock: Res<ScriptedClock>, last_step: Res<SolverStats>) {
    let items = (last_step.awake_bodies + last_step.active_contacts) as u64;
    clock.nanoseconds.fetch_add(clock.delay.as_nanos() as u64 + COLLISION_COST * items, Relaxed);
}

/// Advances the clock by the cost of the solver's work.
fn charge_solver(clock: Res<ScriptedClock>, stats: Res<SolverStats>) {
    let items = (stats.awake_bodies + stats.active_contacts + stats.joints) as u64;
    let refinement: u64 = stats.refined.iter().map(|island| u64::from(island.work)).sum();
    let work = items * u64::from(stats.substeps) + refinement;
    clock.nanoseconds.fetch_add(WORK_COST * work, Relaxed);
}

/// Puts physics on a trial's budget, and on the scripted clock.
pub fn set_budget(world: &mut World, budget: Budget) {
    let time = world.resource::<ScriptedClock>().nanoseconds.clone();
    world.insert_resource(PhysicsClock::new(move || Duration::from_nanos(time.load(Relaxed))));
    world.insert_resource(match budget {
        Budget::Deterministic => PhysicsBudget::deterministic(),
        _ => PhysicsBudget::default(),
    });
}

/// Makes the next update take the steps of a frame, with its delay.
pub fn prepare_frame(world: &mut World, frame: &Frame) {
    world.resource_mut::<ScriptedClock>().delay = frame.delay;
    world.insert_resource(TimeUpdateStrategy::FixedTimesteps(frame.steps));
}

/// Runs a scene of any topic, and returns its worst fault.
pub fn judge(parameters: &Parameters) -> Option<Fault> {
    match parameters.family.topic() {
        Topic::Kit => kit::judge(parameters, |_| {}),
        _ => Trial::new(parameters).run(Headless::new),
    }
}

/// An app with no window, on the scripted clock. It keeps to one thread, so that many can run at
/// once.
fn scripted_app(rate: f64, budget: Budget) -> App {
    let mut app = headless_app(rate, 1);
    plugin(&mut app);
    let count = |mut all: ResMut<HeldBack>, stats: Res<SolverStats>| all.0 += stats.clamped_bodies;
    app.init_resource::<HeldBack>().add_systems(FixedLast, count);
    let world = app.world_mut();
    world.resource_mut::<SolverConfig>().max_threads = Some(1);
    for (_, schedule) in world.resource_mut::<Schedules>().iter_mut() {
        schedule.set_executor(SingleThreadedExecutor::new());
    }
    set_budget(world, budget);
    app
}

/// A trial that is running in an app with no window.
pub struct Headless {
    app: App,
    spawned: Spawned,
    /// The bodies of each joint.
    joined: Vec<[usize; 2]>,
    rate: f32,
}

impl Headless {
    /// Spawns a trial's scene.
    pub fn new(trial: &Trial) -> Self {
        let mut app = scripted_app(trial.scene.rate, trial.budget);
        app.init_resource::<Sensed>().add_observer(
            |start: On<CollisionStart>, mut all: ResMut<Sensed>| {
                all.0.insert([start.collider1, start.collider2]);
            },
        );
        let world = app.world_mut();
        let spawned = spawn_scene(world, &trial.scene);
        world.insert_batch(spawned.joints.iter().map(|&joint| (joint, JointForces::new())));
        let joined = trial.scene.joints.iter().map(|joint| joint.bodies).collect();
        Self { app, spawned, joined, rate: trial.scene.rate as f32 }
    }
}

impl Engine for Headless {
    fn edit(&mut self, edit: Edit) {
        edit_body(self.app.world_mut(), &self.spawned.bodies, edit);
    }

    fn advance(&mut self, frame: &Frame) {
        let steps_taken = |app: &App| app.world().resource::<SolverStats>().step;
        let due = steps_taken(&self.app) + u64::from(frame.steps);
        prepare_frame(self.app.world_mut(), frame);
        self.app.update();
        assert_eq!(steps_taken(&self.app), due, "the default budget takes every step that is due");
    }

    fn pose(&self, body: usize) -> Pose {
        let transform = self.app.world().get::<Transform>(self.spawned.bodies[body]);
        transform.map(|it| Pose::new(it.translation, it.rotation)).expect("a body")
    }

    fn velocity(&self, body: usize) -> Option<Velocity> {
        let body = self.app.world().entity(self.spawned.bodies[body]);
        let (linear, angular) = (body.get::<LinearVelocity>()?.0, body.get::<AngularVelocity>()?.0);
        Some(Velocity { linear, angular })
    }

    fn last_resorts(&self) -> usize {
        self.app.world().resource::<HeldBack>().0
    }

    fn has_sensed(&self, sensor: usize, body: usize) -> Option<bool> {
        let colliders = [sensor, body].map(|index| self.spawned.bodies[index]);
        Some(self.app.world().resource::<Sensed>().0.contains(&colliders))
    }

    fn forces(&mut self) -> Option<Vec<Force>> {
        let (world, rate) = (self.app.world_mut(), self.rate);
        let pairs = world.run_system_once(|all: Collisions| all.iter().collect::<Vec<_>>());
        let indices: EntityHashMap<usize> = self.spawned.bodies.iter().copied().zip(0..).collect();
        let contacts = pairs.expect("the plugin is there").into_iter().flat_map(|pair| {
            let bodies = [pair.collider1, pair.collider2].map(|entity| indices[&entity]);
            pair.manifolds.into_iter().map(move |manifold| Force::contact(bodies, &manifold, rate))
        });
        let joints = self.spawned.joints.iter().zip(&self.joined).map(|(&joint, &bodies)| {
            let vector = world.get::<JointForces>(joint).expect("a joint").force();
            Force { source: Source::Joint, bodies, vector }
        });
        Some(contacts.chain(joints).collect())
    }
}
