//! A world and its grains, stepped together.

use std::sync::LazyLock;

pub use cairn_grains::*;
pub use cairn_physics::glam::{Quat, Vec3};
pub use cairn_physics::{
    BodyDesc, BodyId, BodyKind, ColliderDesc, Material, Pose, Shape, Velocity, World,
};

pub const DT: f32 = 1.0 / 60.0;
pub const G: f32 = 9.81;
/// The radius and the diameter of the usual grain.
pub const R: f32 = 0.01;
pub const D: f32 = 2.0 * R;

pub static GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::request().unwrap());

/// Grains of one radius that roll freely.
pub fn marbles(friction: f32) -> GrainSettings {
    GrainSettings {
        capacity: 8192,
        material: Material::new(friction, 0.0),
        ..GrainSettings::with_radii(R..=R)
    }
}

/// The default grains.
pub fn gravel() -> GrainSettings {
    GrainSettings { capacity: 8192, ..GrainSettings::default() }
}

pub fn cuboid(x: f32, y: f32, z: f32) -> Shape {
    Shape::cuboid(Vec3::new(x, y, z)).unwrap()
}

/// An open box with this inside, whose floor's top is at the origin.
pub fn tub(width: f32, height: f32) -> Shape {
    let (thickness, outer) = (0.02, width + 0.04);
    let side = |turns| {
        let turn = Quat::from_rotation_y(turns * std::f32::consts::FRAC_PI_2);
        let middle = turn * Vec3::new(0.5 * (width + thickness), 0.5 * height, 0.0);
        (Pose::new(middle, turn), cuboid(thickness, height, outer))
    };
    let floor = (Pose::at(Vec3::Y * -0.5 * thickness), cuboid(outer, thickness, outer));
    Shape::compound([0.0, 1.0, 2.0, 3.0].map(side).into_iter().chain([floor])).unwrap()
}

pub struct Rig {
    pub world: World,
    pub grains: Grains,
    pub zones: Vec<Zone>,
    /// Results are received once in this many steps.
    pub delay: usize,
    pub dt: f32,
}

impl Rig {
    pub fn new(settings: GrainSettings) -> Self {
        let world = World::new();
        let grains = Grains::new(&GPU, settings, world.origin()).unwrap();
        Self { world, grains, zones: Vec::new(), delay: 1, dt: DT }
    }

    pub fn with_floor(settings: GrainSettings) -> Self {
        let mut rig = Self::new(settings);
        rig.fix(Shape::half_space(Vec3::Y).unwrap(), Pose::IDENTITY);
        rig
    }

    pub fn set_gravity(&mut self, gravity: Vec3) {
        let mut settings = self.world.settings().clone();
        settings.gravity = gravity;
        self.world.set_settings(settings).unwrap();
    }

    /// A collider with the grains' friction.
    pub fn collider(&self, shape: Shape) -> ColliderDesc {
        let mut desc = ColliderDesc::new(shape);
        desc.material = Material::new(self.grains.settings().material.dynamic_friction, 0.0);
        desc
    }

    pub fn body(&mut self, desc: BodyDesc, collider: ColliderDesc, pose: Pose) -> BodyId {
        let body = self.world.add_body(desc, pose, Velocity::ZERO).unwrap();
        self.world.add_collider(body, collider).unwrap();
        body
    }

    pub fn fix(&mut self, shape: Shape, pose: Pose) -> BodyId {
        self.body(BodyDesc::new(BodyKind::Static), self.collider(shape), pose)
    }

    pub fn drive(&mut self, shape: Shape, pose: Pose, linear: Vec3, angular: Vec3) -> BodyId {
        let body = self.body(BodyDesc::new(BodyKind::Kinematic), self.collider(shape), pose);
        self.world.set_velocity(body, Velocity { linear, angular }).unwrap();
        body
    }

    pub fn release(&mut self, shape: Shape, pose: Pose, mass: f32) -> BodyId {
        let mut desc = BodyDesc::default();
        desc.mass = Some(mass);
        self.body(desc, self.collider(shape), pose)
    }

    pub fn add(&mut self, grains: impl IntoIterator<Item = Grain>) {
        self.grains.add(grains, &self.world).unwrap();
    }

    /// Fills a box whose bottom has its middle at `base`.
    pub fn fill(&mut self, base: Vec3, size: Vec3) {
        let region = Region::new(Pose::at(base + Vec3::Y * 0.5 * size.y), size);
        self.grains.fill(&region, &Source::default(), &self.world).unwrap();
    }

    pub fn step(&mut self) {
        self.grains.push_bodies(&mut self.world, self.dt);
        self.world.step(self.dt).unwrap();
        self.grains.step(&self.world, self.dt, &self.zones).unwrap();
        if self.grains.backlog() >= self.delay {
            self.grains.wait().unwrap();
        }
    }

    /// Steps for this long, and returns what `watch` sees after each step.
    pub fn watch<T>(&mut self, seconds: f32, mut watch: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let step = |_| {
            self.step();
            watch(self)
        };
        (0..(seconds / DT).round() as usize).map(step).collect()
    }

    pub fn run(&mut self, seconds: f32) {
        (0..(seconds / self.dt).round() as usize).for_each(|_| self.step());
    }

    pub fn copy(&mut self) -> Vec<Grain> {
        self.grains.request_copy().unwrap();
        self.grains.wait().unwrap();
        self.grains.take_copy((self.grains.origin() - self.world.origin()).into()).unwrap()
    }

    pub fn mass(&mut self) -> f32 {
        self.copy().iter().map(|grain| self.grains.settings().mass(grain.radius)).sum()
    }

    pub fn position(&self, body: BodyId) -> Vec3 {
        self.world.body(body).unwrap().pose().position.into()
    }

    pub fn velocity(&self, body: BodyId) -> Vec3 {
        self.world.body(body).unwrap().velocity().linear
    }
}

pub fn quantile(values: impl IntoIterator<Item = f32>, share: f32) -> f32 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f32::total_cmp);
    values[((values.len() - 1) as f32 * share) as usize]
}

pub fn median_speed(grains: &[Grain]) -> f32 {
    quantile(grains.iter().map(|grain| grain.velocity.length()), 0.5)
}

/// The deepest overlap of any two grains, in diameters of the smaller, by trying every pair.
pub fn max_overlap(grains: &[Grain]) -> f32 {
    let overlap = |a: &Grain, b: &Grain| {
        (a.radius + b.radius - a.position.distance(b.position)) / (2.0 * a.radius.min(b.radius))
    };
    let pairs =
        grains.iter().enumerate().flat_map(|(i, a)| grains[..i].iter().map(move |b| (a, b)));
    pairs.map(|(a, b)| overlap(a, b)).fold(0.0, f32::max)
}

#[track_caller]
pub fn assert_near(value: f32, expected: f32, tolerance: f32) {
    assert!((value - expected).abs() <= tolerance, "{value} is not {expected} ± {tolerance}");
}
