//! An app to step and question.

use bevy::ecs::message::Message;
use bevy::ecs::system::RunSystemOnce;
use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_examples::{headless_app, spawn_scene};
use cairn_scenes::{Pose, Scene};

pub const G: f32 = 9.81;

#[derive(Deref, DerefMut)]
pub struct Sim {
    #[deref]
    pub app: App,
    /// Those of the scene, if there is one.
    pub bodies: Vec<Entity>,
    pub joints: Vec<Entity>,
}

/// Every message of one type so far.
#[derive(Resource)]
struct Log<M>(Vec<M>);

fn keep_log<M: Message + Clone>(app: &mut App) {
    let record = |mut reader: MessageReader<M>, mut log: ResMut<Log<M>>| {
        log.0.extend(reader.read().cloned())
    };
    app.insert_resource(Log::<M>(Vec::new())).add_systems(Last, record);
}

impl Sim {
    /// An empty world at 64 Hz.
    pub fn new() -> Self {
        let mut app = headless_app(64.0, 4);
        keep_log::<PhysicsError>(&mut app);
        keep_log::<CollisionStart>(&mut app);
        keep_log::<CollisionEnd>(&mut app);
        keep_log::<JointBroken>(&mut app);
        Self { app, bodies: Vec::new(), joints: Vec::new() }
    }

    pub fn of(scene: &Scene) -> Self {
        let mut sim = Self::new();
        let spawned = spawn_scene(sim.world_mut(), scene);
        Self { bodies: spawned.bodies, joints: spawned.joints, ..sim }
    }

    pub fn weightless(mut self) -> Self {
        self.insert_resource(Gravity::ZERO);
        self
    }

    pub fn sleepless(mut self) -> Self {
        self.insert_resource(TimeToSleep(f32::INFINITY));
        self
    }

    pub fn spawn(&mut self, bundle: impl Bundle) -> Entity {
        self.world_mut().spawn(bundle).id()
    }

    /// A static box whose top lies at y = 0.
    pub fn floor(&mut self) -> Entity {
        self.spawn((RigidBody::Static, Collider::cuboid(100.0, 1.0, 100.0), at(0.0, -0.5, 0.0)))
    }

    /// A static body at the origin, with no collider.
    pub fn anchor(&mut self) -> Entity {
        self.spawn(RigidBody::Static)
    }

    pub fn cube(&mut self, side: f32, rest: impl Bundle) -> Entity {
        self.spawn((RigidBody::Dynamic, Collider::cuboid(side, side, side), rest))
    }

    pub fn ball(&mut self, radius: f32, rest: impl Bundle) -> Entity {
        self.spawn((RigidBody::Dynamic, Collider::sphere(radius), rest))
    }

    pub fn edit(&mut self, entity: Entity) -> EntityWorldMut<'_> {
        self.world_mut().entity_mut(entity)
    }

    pub fn push(&mut self, entity: Entity, apply: impl FnOnce(&mut ForcesItem)) {
        let world = self.world_mut();
        apply(&mut world.query::<Forces>().get_mut(world, entity).unwrap());
    }

    pub fn dt(&self) -> f32 {
        self.world().resource::<Time<Fixed>>().timestep().as_secs_f32()
    }

    pub fn steps(&mut self, count: usize) {
        (0..count).for_each(|_| self.update());
    }

    pub fn run(&mut self, seconds: f32) {
        self.watch(seconds, |_| {});
    }

    /// Runs, and calls `look` after each step.
    pub fn watch(&mut self, seconds: f32, mut look: impl FnMut(&Self)) {
        for _ in 0..(seconds / self.dt()).round() as usize {
            self.update();
            look(self);
        }
    }

    /// Runs, and returns the greatest value that `figure` took.
    pub fn peak(&mut self, seconds: f32, mut figure: impl FnMut(&Self) -> f32) -> f32 {
        let mut peak = f32::NEG_INFINITY;
        self.watch(seconds, |sim| {
            let value = figure(sim);
            assert!(value.is_finite());
            peak = peak.max(value);
        });
        peak
    }

    pub fn get<C: Component>(&self, entity: Entity) -> &C {
        self.world().get(entity).unwrap()
    }

    pub fn position(&self, entity: Entity) -> Vec3 {
        self.get::<Transform>(entity).translation
    }

    pub fn rotation(&self, entity: Entity) -> Quat {
        self.get::<Transform>(entity).rotation
    }

    pub fn velocity(&self, entity: Entity) -> Vec3 {
        self.get::<LinearVelocity>(entity).0
    }

    pub fn spin(&self, entity: Entity) -> Vec3 {
        self.get::<AngularVelocity>(entity).0
    }

    pub fn is_asleep(&self, entity: Entity) -> bool {
        self.world().get::<Sleeping>(entity).is_some()
    }

    /// The body that the scene is about.
    pub fn last(&self) -> Entity {
        *self.bodies.last().unwrap()
    }

    pub fn poses(&self) -> Vec<Pose> {
        self.bodies
            .iter()
            .map(|&body| Pose::new(self.position(body), self.rotation(body)))
            .collect()
    }

    pub fn kinetic_energy(&self, body: Entity) -> f32 {
        let spin = self.rotation(body).inverse() * self.spin(body);
        let turning = spin.dot(self.get::<ComputedAngularInertia>(body).tensor() * spin);
        0.5 * (self.get::<ComputedMass>(body).value() * self.velocity(body).length_squared()
            + turning)
    }

    /// Of the scene's dynamic bodies, with heights from y = 0.
    pub fn energy(&self) -> f32 {
        let dynamic = self.bodies.iter().filter(|&&body| self.get::<RigidBody>(body).is_dynamic());
        dynamic
            .map(|&body| {
                self.kinetic_energy(body)
                    + self.get::<ComputedMass>(body).value() * G * self.position(body).y
            })
            .sum()
    }

    pub fn stats(&self) -> &SolverStats {
        self.world().resource()
    }

    pub fn config(&mut self) -> Mut<'_, SolverConfig> {
        self.world_mut().resource_mut()
    }

    pub fn log<M: Message>(&self) -> &[M] {
        &self.world().resource::<Log<M>>().0
    }

    pub fn errors(&self) -> &[PhysicsError] {
        self.log()
    }

    pub fn cast_down(&mut self, origin: Vec3, filter: SpatialQueryFilter) -> Option<RayHitData> {
        let cast = move |spatial: SpatialQuery| {
            spatial.cast_ray(origin, Dir3::NEG_Y, 100.0, true, &filter)
        };
        self.world_mut().run_system_once(cast).unwrap()
    }
}

pub fn at(x: f32, y: f32, z: f32) -> Transform {
    Transform::from_xyz(x, y, z)
}

#[track_caller]
pub fn assert_near(value: f32, expected: f32, tolerance: f32) {
    assert!(
        (value - expected).abs() <= tolerance,
        "{value} is not within {tolerance} of {expected}"
    );
}

#[track_caller]
pub fn assert_within_percent(value: f32, expected: f32, percent: f32) {
    assert_near(value, expected, expected.abs() * percent / 100.0);
}

#[track_caller]
pub fn assert_under(value: f32, bound: f32) {
    assert!(value < bound, "{value} is not under {bound}");
}
