//! The audit's [`Engine`] for `cairn_physics` alone, without Bevy.

use std::collections::{HashMap, HashSet};

use cairn_physics::{BodyId, Contact, ContactManifold, Work, World};
use cairn_scenes::{Pose, Run, Velocity};

use crate::{Edit, Engine, Force, Frame, Source, Trial};

/// Cairn's engine without Bevy. It has no clock, so it imitates a starved budget: a frame that is
/// held up, or that has to catch up, gets no [`Work::refinement`], which is the optional solving
/// that follows the fixed part of a step.
pub struct Bare {
    run: Run,
    /// The two bodies of each joint, as indices in the scene.
    joint_bodies: Vec<[usize; 2]>,
    /// Steps a second.
    step_rate: f32,
    /// How often a body has been clamped to its time of impact, over the steps so far.
    clamped_bodies: usize,
    /// The body pairs that have had a contact event, each in both orders.
    sensed: HashSet<[BodyId; 2]>,
}

impl Bare {
    /// Builds a trial's scene.
    pub fn new(trial: &Trial) -> Self {
        let scene = &trial.scene;
        let joint_bodies = scene.joints.iter().map(|joint| joint.bodies).collect();
        Self {
            run: Run::new(scene),
            joint_bodies,
            step_rate: scene.rate as f32,
            clamped_bodies: 0,
            sensed: HashSet::new(),
        }
    }

    /// The normal force of every contact manifold in the last step.
    fn contact_forces(&self) -> Vec<Force> {
        let world = &self.run.world;
        let indices: HashMap<_, _> = self.run.bodies.iter().zip(0..).collect();
        let forces = |Contact { sides, manifolds, .. }| {
            let colliders = sides.map(|side| world.collider(side.collider).expect("a collider"));
            let bodies = colliders.map(|collider| indices[&collider.body().id()]);
            manifolds
                .into_iter()
                .map(move |manifold| Force::contact(bodies, &manifold, self.step_rate))
        };
        world.contacts().into_iter().flat_map(forces).collect()
    }
}

impl Engine for Bare {
    fn edit(&mut self, edit: Edit) {
        edit.apply(&mut self.run.world, &self.run.bodies);
    }

    fn advance(&mut self, frame: &Frame) {
        let mut work = Work::of(self.run.world.settings());
        if frame.is_rushed() {
            work.refinement = 0;
        }
        for _ in 0..frame.steps {
            self.run.world.limit_work(work);
            self.run.step();
            self.clamped_bodies += self.run.world.stats().clamped_bodies;
            let world = &self.run.world;
            for event in world.contact_events() {
                let [a, b] =
                    event.sides.map(|side| world.collider(side.collider).map(|it| it.body().id()));
                self.sensed.extend(a.zip(b).into_iter().flat_map(|(a, b)| [[a, b], [b, a]]));
            }
        }
    }

    fn pose(&self, body: usize) -> Pose {
        self.run.body(body).pose()
    }

    fn velocity(&self, body: usize) -> Option<Velocity> {
        Some(self.run.body(body).velocity())
    }

    fn last_resorts(&self) -> usize {
        self.clamped_bodies
    }

    fn has_sensed(&self, sensor: usize, body: usize) -> Option<bool> {
        Some(self.sensed.contains(&[sensor, body].map(|index| self.run.bodies[index])))
    }

    fn forces(&mut self) -> Option<Vec<Force>> {
        let joints =
            self.run.joints.iter().zip(&self.joint_bodies).filter_map(|(&joint, &bodies)| {
                let vector = self.run.world.joint_state(joint)?.force;
                Some(Force { source: Source::Joint, bodies, vector })
            });
        Some(joints.chain(self.contact_forces()).collect())
    }
}

impl Edit {
    /// Applies the edit to a Cairn world. `bodies` maps the scene's indices to body ids.
    pub fn apply(self, world: &mut World, bodies: &[BodyId]) {
        match self {
            Edit::Teleport(body, pose) => world.set_pose(bodies[body], pose).expect("a valid pose"),
            Edit::SetMass(body, mass) => {
                let mut desc = world.body(bodies[body]).expect("a body").desc().clone();
                desc.mass = Some(mass);
                world.set_body(bodies[body], desc).expect("a valid mass");
            }
            Edit::Remove(body) => world.remove_body(bodies[body]),
        }
    }
}

impl Force {
    /// The normal force of one of Cairn's contact manifolds, in a scene of `rate` steps a second.
    pub fn contact(bodies: [usize; 2], manifold: &ContactManifold, rate: f32) -> Self {
        let vector = manifold.normal * manifold.total_normal_impulse() * rate;
        Self { source: Source::Contact, bodies, vector }
    }
}
