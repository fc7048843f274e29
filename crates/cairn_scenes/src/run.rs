//! Steps a scene in a `cairn_physics` world, and applies its central forces ([`Pull`]),
//! oscillating velocities ([`Shake`]) and [`Wave`]s as a game would.

use std::sync::Arc;

use cairn_physics::ccp::ProblemFile;
use cairn_physics::{BodyId, BodyRef, JointId, Settings, Waking, World};
use glam::Vec3;

use crate::{Pull, Scene, Shake, Wave};

/// A scene that is running in the engine, without Bevy. It panics on input that the engine refuses.
#[derive(Clone)]
pub struct Run {
    /// The engine.
    pub world: World,
    /// The id of each of the scene's bodies.
    pub bodies: Vec<BodyId>,
    /// The id of each of the scene's joints.
    pub joints: Vec<JointId>,
    pulls: Vec<(BodyId, Pull)>,
    shakes: Vec<(BodyId, Shake)>,
    waves: Arc<[Wave]>,
    /// The timestep, in seconds.
    dt: f32,
    /// The number of steps taken so far.
    steps: usize,
}

impl Run {
    /// Builds the scene.
    pub fn new(scene: &Scene) -> Self {
        let arrivals = scene.waves.iter().map(|wave| wave.added.bodies.len());
        let mut run = Self {
            world: scene.empty_world().expect("valid settings"),
            bodies: Vec::with_capacity(scene.bodies.len() + arrivals.sum::<usize>()),
            joints: Vec::new(),
            pulls: Vec::new(),
            shakes: Vec::new(),
            waves: scene.waves.clone(),
            dt: scene.rate.recip() as f32,
            steps: 0,
        };
        run.add(scene);
        run
    }

    fn add(&mut self, scene: &Scene) {
        self.world.reserve(scene.bodies.len(), scene.joints.len());
        let (bodies, joints) = scene.add_to(&mut self.world).expect("a valid scene");
        for (&id, body) in bodies.iter().zip(&scene.bodies) {
            self.pulls.extend(body.pull.map(|pull| (id, pull)));
            self.shakes.extend(body.shake.map(|shake| (id, shake)));
        }
        self.bodies.extend(bodies);
        self.joints.extend(joints);
    }

    /// Changes the settings.
    pub fn configure(&mut self, edit: impl FnOnce(&mut Settings)) {
        let mut settings = self.world.settings().clone();
        edit(&mut settings);
        self.world.set_settings(settings).expect("valid settings");
    }

    /// Takes a step.
    pub fn step(&mut self) {
        let (waves, step) = (self.waves.clone(), self.steps);
        for wave in waves.iter().filter(|wave| wave.step == step) {
            self.joints
                .drain(wave.removed_joints.clone())
                .for_each(|id| self.world.remove_joint(id));
            self.bodies
                .drain(wave.removed_bodies.clone())
                .for_each(|id| self.world.remove_body(id));
            self.add(&wave.added);
        }
        for &(body, pull) in &self.pulls {
            let Some(pose) = self.world.body(body).map(|body| body.pose()) else { continue };
            let force = pull.at(pose.position.into());
            self.world.apply_force(body, force, Vec3::ZERO, Waking::Wake).expect("a finite force");
        }
        for &(body, shake) in &self.shakes {
            // The body may have been removed.
            _ = self.world.set_velocity(body, shake.at(self.time() as f32, self.dt));
        }
        self.world.step(self.dt).expect("a valid timestep");
        self.steps += 1;
    }

    /// Takes a step, and returns the step's cone complementarity problem with the impulses that the
    /// engine found.
    pub fn recorded_step(&mut self) -> ProblemFile {
        self.world.record_problem();
        self.step();
        self.world.take_problem().expect("a finite problem")
    }

    /// The seconds that have been simulated.
    pub fn time(&self) -> f64 {
        self.steps as f64 * f64::from(self.dt)
    }

    /// The body at this index of the scene.
    pub fn body(&self, index: usize) -> BodyRef<'_> {
        self.world.body(self.bodies[index]).expect("the body was not removed")
    }

    /// The scene's last body, which is the one that the scene is about.
    pub fn last(&self) -> BodyRef<'_> {
        self.body(self.bodies.len() - 1)
    }

    /// Where the body at this index is.
    pub fn position(&self, index: usize) -> Vec3 {
        self.body(index).pose().position.into()
    }
}
