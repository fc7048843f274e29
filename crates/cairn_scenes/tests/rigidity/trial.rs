//! A scene to step with limited work, and what is measured in it.

use std::ops::Range;

use cairn_physics::glam::{Vec3, Vec4};
use cairn_physics::{BodyId, BodyKind, BodyRef, JointDesc, JointId, Settings, Work, World};
use cairn_scenes::{JointKind, Scene};

use crate::figures::{assert_at_most, greatest};

pub const G: f32 = 9.81;
pub const DT: f32 = 1.0 / 60.0;
pub const MM: f32 = 1e-3;

/// The work of the default settings.
pub fn all_work() -> Work {
    Work::of(&Settings::default())
}

/// The least work that the default budget leaves: no refinement.
pub fn essential_work() -> Work {
    let mut work = all_work();
    work.refinement = 0;
    work
}

/// The least work that a strict budget leaves.
pub fn two_substeps() -> Work {
    let mut work = essential_work();
    work.substeps = 2;
    work
}

/// Makes a test of each case with each of the listed functions that give a `Work`.
macro_rules! with_each_work {
    ([$($work:ident),*], $cases:tt) => {
        $(mod $work {
            crate::trial::with_each_work!($work, $cases);
        })*
    };
    ($work:ident, [$($case:ident),* $(,)?]) => {
        $(#[test]
        fn $case() {
            super::$case(crate::trial::$work());
        })*
    };
}
pub(crate) use with_each_work;

/// A scene that is running with a limit on its work.
pub struct Trial {
    pub scene: Scene,
    pub world: World,
    /// The id of each of the scene's bodies.
    pub bodies: Vec<BodyId>,
    joints: Vec<JointId>,
    /// What each step is limited to.
    pub work: Work,
}

impl Trial {
    pub fn new(scene: Scene) -> Self {
        Self::breakable(scene, None)
    }

    /// A trial whose joints break at this force, in newtons.
    pub fn breakable(scene: Scene, break_force: Option<f32>) -> Self {
        let (mut world, bodies) = Scene { joints: Vec::new(), ..scene.clone() }.world().unwrap();
        let joints = scene.joints.iter().map(|joint| {
            let mut desc = match joint.kind {
                JointKind::Ball => JointDesc::spherical(joint.frames),
                JointKind::Fixed => JointDesc::fixed(joint.frames),
                other => panic!("a trial has ball joints and welds, not {other:?}"),
            };
            desc.break_force = break_force;
            world.add_joint(joint.bodies.map(|body| bodies[body]), desc).unwrap()
        });
        let joints = joints.collect();
        Self { scene, world, bodies, joints, work: all_work() }
    }

    pub fn step(&mut self) {
        let world = &mut self.world;
        world.begin_step(DT).unwrap();
        world.find_pairs();
        world.find_contacts();
        world.limit_work(self.work);
        world.assemble();
        world.solve();
        world.finish_step();
    }

    pub fn run(&mut self, seconds: f32) {
        self.peak(seconds, |_| 0.0);
    }

    /// Runs, and returns the greatest value that `figure` took after a step.
    pub fn peak(&mut self, seconds: f32, mut figure: impl FnMut(&Self) -> f32) -> f32 {
        let steps = 0..(seconds / DT).round() as usize;
        greatest(steps.map(|_| {
            self.step();
            figure(self)
        }))
    }

    pub fn set_gravity(&mut self, gravity: Vec3) {
        let mut settings = self.world.settings().clone();
        settings.gravity = gravity;
        self.world.set_settings(settings).unwrap();
    }

    /// Removes the bodies of the scene that `chosen` picks.
    pub fn remove(&mut self, chosen: impl Fn(&cairn_scenes::Body) -> bool) {
        let bodies = self.scene.bodies.iter().zip(&self.bodies);
        bodies.filter(|(body, _)| chosen(body)).for_each(|(_, &id)| self.world.remove_body(id));
    }

    pub fn position(&self, body: usize) -> Vec3 {
        self.world.body(self.bodies[body]).unwrap().pose().position.into()
    }

    /// Where the scene's last body is.
    pub fn last_position(&self) -> Vec3 {
        self.position(self.bodies.len() - 1)
    }

    /// The dynamic bodies that are left, in order, each with how far it has moved since it was
    /// built.
    pub fn dynamic_bodies(&self) -> impl Iterator<Item = (BodyRef<'_>, Vec3)> {
        self.scene.bodies.iter().zip(&self.bodies).filter_map(|(built, &id)| {
            let body = self.world.body(id).filter(|_| built.kind == BodyKind::Dynamic)?;
            Some((body, (body.pose().position - built.pose.position).into()))
        })
    }

    /// The farthest that a dynamic body is from where it was built, in metres.
    pub fn displacement(&self) -> f32 {
        greatest(self.dynamic_bodies().map(|(_, moved)| moved.length()))
    }

    /// The sum of the gaps in these joints, in metres.
    pub fn opening(&self, joints: Range<usize>) -> f32 {
        joints.map(|i| self.world.joint_state(self.joints[i]).unwrap().offset.length()).sum()
    }

    /// The force in a joint, in newtons. It is zero once the joint has broken.
    pub fn load(&self, joint: usize) -> f32 {
        self.world.joint_state(self.joints[joint]).map_or(0.0, |state| state.force.length())
    }

    #[track_caller]
    pub fn assert_unbroken(&self) {
        let broken = self.joints.iter().filter(|&&id| self.world.joint_state(id).is_none()).count();
        assert!(broken == 0, "{broken} of {} joints broke", self.joints.len());
    }

    /// Runs, and asserts that no body is ever more than `most` metres from where it was built, and
    /// that none is frozen.
    #[track_caller]
    pub fn assert_stands(&mut self, seconds: f32, most: f32) {
        let displacement = self.peak(seconds, Self::displacement);
        assert_at_most("displacement in mm", displacement / MM, most / MM);
        self.assert_falls_without_supports();
    }

    /// Takes the static bodies away. The centre of mass of the rest then falls freely.
    #[track_caller]
    pub fn assert_falls_without_supports(&mut self) {
        self.remove(|body| body.kind == BodyKind::Static);
        let before = self.mean_velocity();
        self.run(0.2);
        let expected = before + 0.2 * self.world.settings().gravity;
        let error = self.mean_velocity().distance(expected);
        assert_at_most("let go, error of free fall in m/s", error, 0.1);
    }

    /// The velocity of the centre of mass of the dynamic bodies.
    fn mean_velocity(&self) -> Vec3 {
        let momentum =
            |body: BodyRef| body.velocity().linear.extend(1.0) * body.mass_properties().mass;
        let sum: Vec4 = self.dynamic_bodies().map(|(body, _)| momentum(body)).sum();
        sum.truncate() / sum.w
    }
}
