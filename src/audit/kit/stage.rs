//! The app in which a scene of the kit runs, and the checks that every such scene gets.

use bevy::ecs::component::Mutable;
use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_audit::{Budget, FaultKind, Finding, Frame, Parameters, Verdict};
use fastrand::Rng;

use crate::audit::{HeldBack, prepare_frame, scripted_app};

/// The seconds after which the script of stalls and hitches repeats.
const SCRIPT_SECONDS: u32 = 3;

/// The steps that are taken twice from one snapshot.
const REPLAY_STEPS: usize = 10;

/// The number of `PhysicsError`s so far.
#[derive(Resource, Default)]
struct Errors(usize);

/// A running scene. Its poses and velocities are upright, with gravity along −Y, however the scene
/// is tilted in the world.
pub(super) struct Stage {
    pub app: App,
    pub verdict: Verdict,
    /// The rotation from the upright frame to the world.
    pub rotation: Quat,
    /// In m/s².
    pub gravity: f32,
    frames: std::iter::Cycle<std::vec::IntoIter<Frame>>,
    /// The step after which a snapshot is replayed. Only a deterministic budget promises a replay.
    replay_after: Option<u32>,
}

impl Stage {
    pub fn new(parameters: &Parameters) -> Self {
        let Parameters { rate, budget, gravity, seed, .. } = *parameters;
        let (mut app, rotation) = (scripted_app(rate.into(), budget), parameters.rotation());
        // The app is finished, and would refuse `add_plugins`.
        CharacterPlugin.build(&mut app);
        GrabPlugin::default().build(&mut app);
        PathJointPlugin.build(&mut app);
        VehiclePlugin.build(&mut app);
        let count = |mut new: MessageReader<PhysicsError>, mut all: ResMut<Errors>| {
            all.0 += new.read().inspect(|error| eprintln!("{error}")).count();
        };
        app.init_resource::<Errors>().add_systems(Last, count);
        app.insert_resource(Gravity(rotation * Vec3::NEG_Y * gravity));
        MoveOrigin(parameters.origin()).apply(app.world_mut());
        let rng = &mut Rng::with_seed(seed.into()).fork();
        Self {
            app,
            verdict: Verdict::new(rate.into()),
            rotation,
            gravity,
            frames: parameters.frames(SCRIPT_SECONDS * rate, rng).into_iter().cycle(),
            replay_after: (budget == Budget::Deterministic).then(|| rng.u32(2..rate)),
        }
    }

    pub fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        self.app.world_mut().spawn(bundle).id()
    }

    /// Spawns something at an upright pose and velocity.
    pub fn launch(&mut self, bundle: impl Bundle, pose: Transform, velocity: Vec3) -> Entity {
        let pose = Transform::from_rotation(self.rotation) * pose;
        self.spawn((bundle, pose, LinearVelocity(self.rotation * velocity)))
    }

    /// Spawns something at rest at an upright pose.
    pub fn place(&mut self, bundle: impl Bundle, pose: Transform) -> Entity {
        self.launch(bundle, pose, Vec3::ZERO)
    }

    pub fn edit(&mut self, entity: Entity) -> EntityWorldMut<'_> {
        self.app.world_mut().entity_mut(entity)
    }

    pub fn get<C: Component>(&self, entity: Entity) -> &C {
        self.app.world().get(entity).expect("a component of the scene")
    }

    pub fn get_mut<C: Component<Mutability = Mutable>>(&mut self, entity: Entity) -> Mut<'_, C> {
        self.app.world_mut().get_mut(entity).expect("a component of the scene")
    }

    pub fn pose(&self, body: Entity) -> Transform {
        Transform::from_rotation(self.rotation.inverse()) * *self.get::<Transform>(body)
    }

    pub fn position(&self, body: Entity) -> Vec3 {
        self.pose(body).translation
    }

    pub fn velocity(&self, body: Entity) -> Vec3 {
        self.rotation.inverse() * self.get::<LinearVelocity>(body).0
    }

    /// The simulated time so far, in seconds.
    pub fn time(&self) -> f32 {
        self.verdict.time()
    }

    /// The length of a step, in seconds.
    pub fn timestep(&self) -> f32 {
        self.app.world().resource::<Time<Fixed>>().timestep().as_secs_f32()
    }

    /// Plays the script's frames for at least this long, or until a catastrophe, and calls `check`
    /// after each.
    pub fn play(&mut self, seconds: f32, mut check: impl FnMut(&mut Self)) {
        let end = self.time() + seconds - 0.5 * self.timestep();
        while self.time() < end && !self.verdict.is_final() {
            let frame = self.frames.next().expect("an endless script");
            prepare_frame(self.app.world_mut(), &frame);
            self.update();
            check(self);
            if self.replay_after.take_if(|step| *step <= self.verdict.step).is_some() {
                self.check_replay();
            }
        }
    }

    /// Runs one frame. The scene is valid, so physics may report no error, nor use its last resort.
    pub fn update(&mut self) {
        let steps = |app: &App| app.world().resource::<SolverStats>().step;
        let before = steps(&self.app);
        self.app.update();
        self.verdict.step += (steps(&self.app) - before) as u32;
        let world = self.app.world();
        let (errors, clamped) = (world.resource::<Errors>().0, world.resource::<HeldBack>().0);
        self.require(errors == 0, "physics has reported an error");
        self.report_if(clamped > 0, FaultKind::LastResort, clamped as f32);
    }

    /// Checks that the steps after a snapshot give the same bits again once it is restored.
    fn check_replay(&mut self) {
        let snapshot = self.app.world_mut().snapshot_physics();
        let [first, second] = [(); 2].map(|()| {
            (0..REPLAY_STEPS).for_each(|_| self.app.update());
            let hash = self.app.world().physics_hash();
            self.app.world_mut().restore_physics(&snapshot);
            hash
        });
        self.require(first == second, "a replay from a snapshot differs");
    }

    pub fn report_if(&mut self, is_wrong: bool, kind: FaultKind, amount: f32) {
        self.verdict.note(is_wrong.then_some(Finding { kind, amount, body: None }));
    }

    /// Notes a catastrophe with this description, unless `holds`.
    pub fn require(&mut self, holds: bool, otherwise: &'static str) {
        self.report_if(!holds, FaultKind::Outcome(otherwise), 1.0);
    }

    /// Grades the relative error of a quantity: 5% is a miss, and 50% a catastrophe.
    pub fn grade(&mut self, quantity: &'static str, error: f32) {
        self.verdict.note(Finding::from_error(quantity, error.abs(), None));
    }

    /// Grades a quantity that may be up to `tolerance`. Ten times that is a catastrophe.
    pub fn bound(&mut self, quantity: &'static str, value: f32, tolerance: f32) {
        self.verdict.note(Finding::from_tolerance(quantity, value, tolerance));
    }
}
