//! A scene under the default budget, on a clock that charges only for collision.

use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_scenes::{Body, BodyKind, Scene};

use crate::clock::{Prices, script_clock};
use crate::sim::*;

pub const MM: f32 = 1e-3;

/// The milliseconds of collision in a usual step, in a stall and in a slow spell. The budget is 8.3.
pub const USUAL: f32 = 1.0;
const STALL: f32 = 9.0;
pub const SLOW: f32 = 12.0;

#[derive(Deref, DerefMut)]
pub struct Trial {
    #[deref]
    sim: Sim,
    scene: Scene,
}

impl Trial {
    pub fn new(scene: Scene) -> Self {
        let mut sim = Sim::of(&scene);
        script_clock(&mut sim, Prices { collision: 1e3 * USUAL, ..default() });
        sim.insert_resource(PhysicsBudget::default());
        sim.joints
            .clone()
            .into_iter()
            .for_each(|joint| _ = sim.edit(joint).insert(JointForces::new()));
        Self { sim, scene }
    }

    /// A scene that has stood for a while, once with time to spare and once in a slow spell.
    pub fn settled(scene: Scene) -> impl Iterator<Item = Self> {
        [USUAL, SLOW].into_iter().map(move |milliseconds| {
            println!("With {milliseconds} ms of collision");
            let mut trial = Self::new(scene.clone());
            trial.run(1.5);
            trial.collide_in(milliseconds);
            trial.run(1.0);
            trial
        })
    }

    pub fn collide_in(&mut self, milliseconds: f32) {
        self.world_mut().resource_mut::<Prices>().collision = 1e3 * milliseconds;
    }

    pub fn stall(&mut self) {
        self.collide_in(STALL);
        self.update();
        self.collide_in(USUAL);
    }

    /// Runs, and returns the greatest value that `figure` took.
    pub fn peak_of(&mut self, seconds: f32, mut figure: impl FnMut(&Self) -> f32) -> f32 {
        let steps = 0..(seconds / self.dt()).round() as usize;
        greatest(steps.map(|_| {
            self.update();
            figure(self)
        }))
    }

    pub fn despawn(&mut self, chosen: impl Fn(&Body) -> bool) {
        let bodies = self.scene.bodies.iter().zip(self.sim.bodies.clone());
        for (_, entity) in bodies.filter(|(body, _)| chosen(body)) {
            self.sim.edit(entity).despawn();
        }
    }

    /// The dynamic bodies that are left, each with how far it has moved since it was built.
    pub fn dynamic_bodies(&self) -> impl Iterator<Item = (Entity, Vec3)> {
        let bodies = self.scene.bodies.iter().zip(self.bodies.iter().copied());
        bodies
            .filter(|&(built, body)| built.kind == BodyKind::Dynamic && self.has::<RigidBody>(body))
            .map(|(built, body)| (body, self.position(body) - Vec3::from(built.pose.position)))
    }

    pub fn displacement(&self) -> f32 {
        greatest(self.dynamic_bodies().map(|(_, moved)| moved.length()))
    }

    /// The sum of the gaps in all the joints.
    pub fn opening(&self) -> f32 {
        let poses = self.poses();
        self.scene.joints.iter().map(|joint| Scene::joint_gap(joint, &poses)).sum()
    }

    /// The force in the first joint.
    pub fn load(&self) -> f32 {
        self.get::<JointForces>(self.joints[0]).force().length()
    }

    #[track_caller]
    pub fn assert_stands(&mut self, seconds: f32, most: f32) {
        assert_under(self.peak_of(seconds, Self::displacement), most);
        self.assert_falls_without_supports();
    }

    /// Takes the static bodies away. The centre of mass of the rest then falls freely.
    #[track_caller]
    pub fn assert_falls_without_supports(&mut self) {
        let mean_velocity = |trial: &Self| {
            let momentum = |(body, _)| {
                trial.velocity(body).extend(1.0) * trial.get::<ComputedMass>(body).value()
            };
            let sum: Vec4 = trial.dynamic_bodies().map(momentum).sum();
            sum.truncate() / sum.w
        };
        self.despawn(|body| body.kind == BodyKind::Static);
        let expected = mean_velocity(self) + 0.2 * self.scene.gravity;
        self.run(0.2);
        assert_under(mean_velocity(self).distance(expected), 0.1);
    }

    /// Despawns what was built above this height. The rest does not rise over where it was built.
    #[track_caller]
    pub fn assert_no_jump(&mut self, height: f32) {
        self.despawn(|body| body.pose.position.y > height);
        let rise = |trial: &Self| greatest(trial.dynamic_bodies().map(|(_, moved)| moved.y));
        assert_under(self.peak_of(1.0, rise), 2.0 * MM);
        self.assert_falls_without_supports();
    }

    /// After 0.2 s every body has the velocity of free fall, within 5%.
    #[track_caller]
    pub fn assert_free_fall(&mut self) {
        self.run(0.2);
        let expected = 0.2 * self.world().resource::<Gravity>().0;
        let errors = self.dynamic_bodies().map(|(body, _)| self.velocity(body).distance(expected));
        assert_under(greatest(errors), 0.1);
    }
}

/// The greatest of at least one value, all of which must be finite.
fn greatest(values: impl Iterator<Item = f32>) -> f32 {
    values.inspect(|value| assert!(value.is_finite())).reduce(f32::max).unwrap()
}
