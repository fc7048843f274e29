//! An app to step and question.

use bevy::ecs::entity::EntityHashMap;
use bevy::ecs::message::Message;
use bevy::ecs::system::SystemState;
use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use bevy_cairn::InputError;
use bevy_cairn::prelude::*;
use cairn_examples::{headless_app, register_scene_types, spawn_scene};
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
        Self::around(headless_app(64.0, 4))
    }

    /// The same with these plugins, which include physics.
    pub fn with<M>(plugins: impl bevy::app::Plugins<M>) -> Self {
        // The first app sets the process's threads.
        drop(headless_app(64.0, 4));
        let mut app = App::new();
        app.add_plugins((MinimalPlugins, TransformPlugin))
            .add_plugins(plugins)
            .insert_resource(PhysicsBudget::deterministic())
            .insert_resource(TimeUpdateStrategy::FixedTimesteps(1));
        app.finish();
        app.cleanup();
        app.update();
        Self::around(app)
    }

    /// With meshes, scenes, glTF and the kit.
    pub fn with_assets() -> Self {
        Self::with((
            kit_plugins,
            AssetPlugin::default(),
            bevy::mesh::MeshPlugin,
            bevy::world_serialization::WorldSerializationPlugin,
            bevy::scene::ScenePlugin,
            bevy::gltf::GltfPlugin::default(),
            register_scene_types,
            PhysicsPlugins::default(),
        ))
    }

    fn around(mut app: App) -> Self {
        keep_log::<CollisionImpact>(&mut app);
        keep_log::<PhysicsOverload>(&mut app);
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
        self.ask(|spatial| spatial.cast_ray(origin, Dir3::NEG_Y, 100.0, true, &filter))
    }

    /// The height at which a ray from above first meets something, at this x and z = 0.
    pub fn top(&mut self, x: f32) -> Option<f32> {
        let hit = self.cast_down(Vec3::new(x, 50.0, 0.0), default())?;
        Some((1e2 * (50.0 - hit.distance)).round() / 1e2)
    }

    pub fn ask<T>(&mut self, question: impl FnOnce(SpatialQuery) -> T) -> T {
        let world = self.world_mut();
        question(SystemState::<SpatialQuery>::new(world).get(world).unwrap())
    }

    pub fn collisions<T>(&mut self, question: impl FnOnce(Collisions) -> T) -> T {
        let world = self.world_mut();
        question(SystemState::<Collisions>::new(world).get(world).unwrap())
    }

    /// The counts of start and end messages so far.
    pub fn events(&self) -> (usize, usize) {
        (self.log::<CollisionStart>().len(), self.log::<CollisionEnd>().len())
    }

    /// Has each `update` be a frame at this rate, whatever steps that makes.
    pub fn frames_at(&mut self, rate: f64) {
        self.insert_resource(TimeUpdateStrategy::ManualDuration(
            std::time::Duration::from_secs_f64(rate.recip()),
        ));
    }

    /// Updates until something that other threads work on is done.
    pub fn wait_for(&mut self, done: impl Fn(&Self) -> bool) {
        for _ in 0..30_000 {
            if done(self) {
                return;
            }
            self.update();
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        panic!("it never came");
    }

    pub fn exists(&self, entity: Entity) -> bool {
        self.world().get_entity(entity).is_ok()
    }

    pub fn mesh(&mut self, mesh: impl Into<Mesh>) -> Mesh3d {
        Mesh3d(self.world_mut().resource_mut::<Assets<Mesh>>().add(mesh))
    }

    /// A saved game.
    pub fn save(&mut self) -> Vec<u8> {
        self.world_mut().snapshot_physics().to_bytes(self.world()).unwrap()
    }

    pub fn load(&mut self, bytes: &[u8]) -> Result<EntityHashMap<Entity>, InputError> {
        let snapshot = PhysicsSnapshot::from_bytes(bytes, self.world())?;
        self.world_mut().try_restore_physics(&snapshot)
    }

    pub fn has<C: Component>(&self, entity: Entity) -> bool {
        self.world().get::<C>(entity).is_some()
    }
}

pub fn kit_plugins(app: &mut App) {
    app.add_plugins((
        CharacterPlugin,
        PathJointPlugin,
        VehiclePlugin,
        GrabPlugin::default(),
        RagdollPlugin::default(),
    ));
}

/// A tilted leg that goes limp, with its hip 1.5 m up.
pub fn leg() -> impl Bundle {
    let bone = |name, y| (Name::new(name), at(0.0, y, 0.0));
    let ragdoll = Ragdoll::new([
        RagdollBone::new("Thigh", 0.08),
        RagdollBone::new("Shin", 0.06).with_hinge(Vec3::X, -2.3, 0.0),
        RagdollBone::new("Foot", 0.04).with_tip(Vec3::NEG_Z * 0.2),
    ]);
    let bones =
        (bone("Thigh", 1.5), children![(bone("Shin", -0.45), children![bone("Foot", -0.45)])]);
    (
        ragdoll.with_strength(0.3),
        Transform::from_rotation(Quat::from_rotation_x(0.2)),
        children![bones],
    )
}

/// A level mesh at y = 0 around the origin, of square cells.
pub fn flat_mesh(cells: [u32; 2], side: f32) -> Collider {
    let heights = vec![vec![0.0; cells[1] as usize + 1]; cells[0] as usize + 1];
    Collider::heightfield(heights, Vec3::new(cells[0] as f32 * side, 1.0, cells[1] as f32 * side))
}

/// The surface of a box.
pub fn box_mesh(x: f32, y: f32, z: f32) -> Collider {
    Collider::trimesh_from_mesh(&Cuboid::new(x, y, z).into()).unwrap()
}

pub fn random_vector(rng: &mut fastrand::Rng) -> Vec3 {
    Vec3::new(rng.f32(), rng.f32(), rng.f32()) * 2.0 - 1.0
}

pub fn random_rotation(rng: &mut fastrand::Rng) -> Quat {
    Quat::from_scaled_axis(random_vector(rng) * 3.0)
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
