//! Scenes with hands, with their parameters as plain data. Each runs and returns what it measured.

use std::time::Duration;

use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use bevy_cairn::prelude::*;
use cairn_audit::Parameters;

use crate::audit::kit::{Stage, at};

/// Gravity, in m/s².
const G: f32 = 9.81;

/// Plays a scene outside the audit, and returns what it measured. It panics if physics reports an
/// error or uses its last resort.
fn run_alone<T>(play: impl FnOnce(&mut Stage) -> T) -> T {
    let mut stage = Stage::new(&Parameters::parse_any("effort").expect("a family with hands"));
    let measured = play(&mut stage);
    assert_eq!(stage.verdict.worst, None);
    measured
}

fn cube(side: f32, mass: f32) -> impl Bundle {
    (RigidBody::Dynamic, Collider::cuboid(side, side, side), Mass(mass))
}

/// The rates of physics and of frames, in hertz.
#[derive(Clone, Copy, Debug)]
pub struct Rates {
    /// Steps a second.
    pub steps: f32,
    /// Frames a second.
    pub frames: f32,
}

impl Rates {
    /// One step in each frame.
    pub const fn even(hertz: f32) -> Self {
        Self { steps: hertz, frames: hertz }
    }

    fn apply(self, stage: &mut Stage) {
        stage.app.insert_resource(Time::<Fixed>::from_hz(self.steps.into()));
        if self.frames != self.steps {
            let frame = Duration::from_secs_f64(f64::from(self.frames).recip());
            stage.app.insert_resource(TimeUpdateStrategy::ManualDuration(frame));
        }
    }

    /// Runs whole frames, and before each calls `act` with the time at which that will end.
    fn play(self, stage: &mut Stage, seconds: f32, mut act: impl FnMut(&mut Stage, f32)) {
        for frame in 1..=(seconds * self.frames).round() as u32 {
            act(stage, frame as f32 / self.frames);
            stage.update();
        }
    }

    fn wait(self, stage: &mut Stage, seconds: f32) {
        self.play(stage, seconds, |_, _| {});
    }
}

/// What a hand works on through the thing that it holds.
#[derive(Clone, Copy, Debug)]
pub enum Work {
    /// A block of 10 cm pushes a crate along the floor.
    Push,
    /// A handle of 5 cm lifts a bucket that hangs from it by a ball joint.
    Lift,
}

/// A hand moves by 0.3 m against a load. Masses are in kilograms.
#[derive(Clone, Copy, Debug)]
pub struct Effort {
    /// The rates of steps and frames.
    pub rates: Rates,
    /// What the hand does.
    pub work: Work,
    /// The mass of the thing in the hand.
    pub held: f32,
    /// The mass of the load.
    pub load: f32,
    /// The hand's strength, in newtons.
    pub max_force: f32,
}

impl Effort {
    /// The force that moves the load, in newtons. The default friction is 0.5.
    pub fn needed_force(self) -> f32 {
        self.load * G * if matches!(self.work, Work::Push) { 0.5 } else { 1.0 }
    }

    /// How far the load moves, in metres.
    pub fn run(self) -> f32 {
        run_alone(|stage| self.play(stage))
    }

    pub(super) fn play(self, stage: &mut Stage) -> f32 {
        self.rates.apply(stage);
        stage.spawn((RigidBody::Static, Collider::cuboid(100.0, 1.0, 100.0), at(0.0, -0.5, 0.0)));
        let (side, start, direction, seconds) = match self.work {
            Work::Push => (0.1, Vec3::Y * 0.2, Vec3::X, 2.0),
            Work::Lift => (0.05, Vec3::Y * 0.6, Vec3::Y, 1.0),
        };
        let held = stage.spawn((cube(side, self.held), Transform::from_translation(start)));
        let load = match self.work {
            Work::Push => stage.spawn((cube(0.6, self.load), at(0.35, 0.3, 0.0))),
            Work::Lift => {
                let bucket = stage.spawn((cube(0.3, self.load), at(0.0, 0.15, 0.0)));
                stage.spawn(Joint::spherical(held, bucket).with_anchor(start));
                bucket
            }
        };
        let (before, grab) = (stage.position(load), Grab::new(held).with_max_force(self.max_force));
        let hand = stage.spawn((grab, Transform::from_translation(start)));
        self.rates.wait(stage, 0.2);
        self.rates.play(stage, 2.5, |stage, time| {
            stage.get_mut::<Transform>(hand).translation =
                start + direction * 0.3 * (time / seconds).min(1.0);
        });
        (stage.position(load) - before).dot(direction)
    }
}

/// An arm speeds up evenly along a circle. The last frame brings a pose and the release together.
#[derive(Clone, Copy, Debug)]
pub struct Throw {
    /// The rates of steps and frames.
    pub rates: Rates,
    /// The mass of the ball, in kilograms.
    pub mass: f32,
    /// The length of the arm, in metres.
    pub arm: f32,
    /// How far the ball is held beyond the arm's end, in metres.
    pub reach: f32,
    /// The hand's speed at the release, in m/s.
    pub speed: f32,
    /// The seconds that the swing takes, before they are rounded to whole frames.
    pub seconds: f32,
    /// The rotation of the whole swing about the shoulder.
    pub heading: Quat,
    /// Whether the tracker reports velocities as well as poses.
    pub reports_velocity: bool,
    /// Whether the hand has a collider, which overlaps the ball.
    pub is_solid: bool,
    /// Whether a second hand holds the ball too.
    pub is_two_handed: bool,
}

impl Throw {
    /// A ball of 200 g, thrown over the shoulder at 8 m/s.
    pub const OVERARM: Self = Self {
        rates: Rates::even(60.0),
        mass: 0.2,
        arm: 0.6,
        reach: 0.0,
        speed: 8.0,
        seconds: 0.3,
        heading: Quat::IDENTITY,
        reports_velocity: false,
        is_solid: false,
        is_two_handed: false,
    };

    /// The ball's velocity as it leaves, and that of its point on the arm at the release.
    pub fn run(self) -> [Vec3; 2] {
        run_alone(|stage| self.play(stage))
    }

    pub(super) fn play(self, stage: &mut Stage) -> [Vec3; 2] {
        let Self { rates, heading, .. } = self;
        let end = (self.seconds * rates.frames).round() / rates.frames;
        let gain = self.speed / self.arm / end;
        let arm = |time: f32| heading * Quat::from_rotation_x(1.5 - 0.5 * gain * time * time);
        let pose = |time: f32, x: f32| Transform::from_rotation(arm(time)) * at(x, self.arm, 0.0);
        let spin = |time: f32| heading * Vec3::NEG_X * gain * time;
        let lever = |time: f32| arm(time) * Vec3::Y * (self.arm + self.reach);

        rates.apply(stage);
        let ball = stage.spawn((
            RigidBody::Dynamic,
            Collider::sphere(0.04),
            Mass(self.mass),
            Transform::from_translation(lever(0.0)),
        ));
        let sides = if self.is_two_handed { &[-0.04, 0.04][..] } else { &[0.0] };
        let hands: Vec<_> =
            sides.iter().map(|&x| (stage.spawn((pose(0.0, x), Grab::new(ball))), x)).collect();
        if self.is_solid {
            hands.iter().for_each(|&(hand, _)| _ = stage.edit(hand).insert(Collider::sphere(0.05)));
        }
        rates.wait(stage, 0.2);
        let clock = |stage: &Stage| stage.app.world().resource::<Time<Physics>>().elapsed_secs();
        let mut released_at = 0.0;
        // The hands go on along their path after the release.
        rates.play(stage, end + 0.05, |stage, time| {
            for &(hand, x) in &hands {
                stage.edit(hand).insert(pose(time, x));
                if self.reports_velocity {
                    let linear = spin(time).cross(pose(time, x).translation);
                    stage.edit(hand).insert((LinearVelocity(linear), AngularVelocity(spin(time))));
                }
                if (time - end).abs() < 0.5 / rates.frames {
                    stage.edit(hand).remove::<Grab>();
                    released_at = clock(stage);
                }
            }
        });
        let launch = stage.velocity(ball) + Vec3::Y * G * (clock(stage) - released_at);
        [launch, spin(end).cross(lever(end))]
    }
}

/// A player holds a sword over a table, and turns or moves. A vase stands halfway along the sword's
/// path.
#[derive(Clone, Copy, Debug)]
pub struct Turn {
    /// The rates of steps and frames.
    pub rates: Rates,
    /// The angle of the turn about the player, in degrees.
    pub degrees: f32,
    /// The sideways move, in metres.
    pub shift: f32,
    /// The time that the move takes, in seconds. Under a frame makes it a teleport.
    pub seconds: f32,
    /// The mass of the sword, in kilograms.
    pub mass: f32,
    /// Whether the hands are children of the player. If not, each gets its pose in the world.
    pub has_parent: bool,
    /// Whether the hands have colliders, which are as long as the sword.
    pub is_solid: bool,
    /// Whether a second hand holds the sword too.
    pub is_two_handed: bool,
    /// Whether a second body is welded to the sword.
    pub has_joint: bool,
}

impl Turn {
    /// A snap turn by 45°, with a sword of 1 kg.
    pub const SNAP: Self = Self {
        rates: Rates::even(90.0),
        degrees: 45.0,
        shift: 0.0,
        seconds: 1e-3,
        mass: 1.0,
        has_parent: true,
        is_solid: false,
        is_two_handed: false,
        has_joint: false,
    };

    /// How far the vase is moved, and how far the sword ends from its place, in metres.
    pub fn run(self) -> [f32; 2] {
        run_alone(|stage| self.play(stage))
    }

    pub(super) fn play(self, stage: &mut Stage) -> [f32; 2] {
        self.rates.apply(stage);
        stage.spawn((RigidBody::Static, Collider::cuboid(60.0, 1.0, 60.0), at(0.0, 0.5, 0.0)));
        let rig = |share: f32| {
            at(-self.shift * share, 0.0, 0.0)
                .with_rotation(Quat::from_rotation_y(self.degrees.to_radians() * share))
        };
        let place = Vec3::new(0.0, 1.1, -0.9);
        let between = rig(0.5) * place;
        // A small turn leaves room only for a slender vase.
        let width = (between.distance(place) / 3.0).min(0.1);
        let vase = (RigidBody::Dynamic, Collider::cuboid(width, 0.2, width), Mass(0.5));
        let vase = stage.spawn((vase, Transform::from_translation(between)));
        let blade = || (RigidBody::Dynamic, Collider::cuboid(0.04, 0.04, 0.8), Mass(self.mass));
        let sword = stage.spawn((blade(), Transform::from_translation(place)));
        if self.has_joint {
            let second =
                stage.spawn((blade(), Transform::from_translation(place + Vec3::Y * 0.05)));
            stage.spawn(Joint::fixed(sword, second).with_anchor(place));
        }
        let player = stage.spawn(Transform::default());
        let grips = [at(0.0, 1.1, -0.5), at(0.0, 1.1, -0.6)];
        let grips = &grips[..1 + usize::from(self.is_two_handed)];
        let hands: Vec<_> =
            grips.iter().map(|&grip| stage.spawn((grip, Grab::new(sword)))).collect();
        for &hand in &hands {
            if self.has_parent {
                stage.edit(hand).insert(ChildOf(player));
            }
            if self.is_solid {
                stage
                    .edit(hand)
                    .with_child((Collider::cuboid(0.04, 0.04, 0.8), at(0.0, 0.0, -0.4)));
            }
        }
        self.rates.wait(stage, 0.3);
        self.rates.play(stage, 1.0, |stage, time| {
            let rig = rig((time / self.seconds).min(1.0));
            stage.get_mut::<Transform>(player).set_if_neq(rig);
            for (&hand, &grip) in hands.iter().zip(grips).filter(|_| !self.has_parent) {
                stage.get_mut::<Transform>(hand).set_if_neq(rig * grip);
            }
        });
        [stage.position(vase).distance(between), stage.position(sword).distance(rig(1.0) * place)]
    }
}
