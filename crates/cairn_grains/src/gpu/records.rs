//! The records that the CPU writes to the GPU or reads from it. `types.wgsl` describes their fields.

use std::ops::{Add, Mul, Sub};

use bytemuck::{Pod, Zeroable};
use glam::{Mat3A, Quat, Vec3, Vec3A, Vec4};

/// The bytes of the records that stay on the GPU.
pub(crate) const BALL_SIZE: u64 = 48;
pub(crate) const STATE_SIZE: u64 = 64;
pub(crate) const SITE_SIZE: u64 = 16;
pub(crate) const CONTACT_SIZE: u64 = 32;
pub(crate) const CELL_SIZE: u64 = 8;

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Params {
    pub gravity: Vec3,
    pub h: f32,
    pub interval: f32,
    pub substeps: u32,
    pub quantum: f32,
    pub margin: f32,
    pub min_radius: f32,
    pub level_radius: f32,
    pub levels: u32,
    pub max_push: f32,
    pub surface: Vec3,
    pub wall_speed: f32,
    pub tree: [u32; 2],
    pub spawn_count: u32,
    pub zone_count: u32,
    pub proxy_count: u32,
    pub capacity: u32,
    pub lag: f32,
    pub push: f32,
    pub learning: f32,
    pub softening: f32,
    pub padding: [u32; 2],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Counters {
    pub count: u32,
    pub contact_count: u32,
    pub alive: u32,
    pub lost: u32,
    pub refused: u32,
    pub loaded_contacts: u32,
    pub crowded: u32,
    pub loads: u32,
    pub max_overlap: f32,
    pub max_speed: f32,
    pub bounds: [[u32; 3]; 2],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Zone {
    pub rotation: Quat,
    pub center: Vec3,
    pub is_sink: u32,
    pub half_size: Vec3,
    pub count: u32,
}

/// The kinds of [`Node`], as in `shapes.wgsl`.
#[derive(Clone, Copy)]
pub(crate) enum NodeKind {
    Bounds,
    Collider,
    Triangle,
    Hull,
    Capsule,
    Cuboid,
    Cylinder,
    Cone,
    HalfSpace,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Node {
    pub a: Vec3,
    pub kind: u32,
    pub b: Vec3,
    pub end: u32,
    pub c: Vec4,
}

impl Node {
    /// A node whose `end` is yet to be set.
    pub fn new(kind: NodeKind, a: Vec3, b: Vec3, c: Vec4) -> Self {
        Self { a, kind: kind as u32, b, end: 0, c }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Collider {
    pub rotation: Quat,
    pub position: Vec3,
    pub proxy: u32,
    pub surface: Vec3,
    pub margin: f32,
    pub surface_velocity: Vec3A,
    pub tree: [u32; 2],
    pub padding: [u32; 2],
}

/// A linear and an angular vector, such as a body's velocity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Twist {
    pub linear: Vec3A,
    pub angular: Vec3A,
}

impl Twist {
    pub const ZERO: Self = Self { linear: Vec3A::ZERO, angular: Vec3A::ZERO };

    pub fn new(linear: impl Into<Vec3A>, angular: impl Into<Vec3A>) -> Self {
        Self { linear: linear.into(), angular: angular.into() }
    }

    /// The most that it moves a point within `reach` of the centre.
    pub fn at(self, reach: f32) -> f32 {
        self.linear.length() + self.angular.length() * reach
    }
}

impl Add for Twist {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.linear + other.linear, self.angular + other.angular)
    }
}

impl Sub for Twist {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + other * -1.0
    }
}

impl Mul<f32> for Twist {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        Self::new(self.linear * factor, self.angular * factor)
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Motion {
    pub rotation: Quat,
    pub center: Vec3,
    pub is_new: u32,
    pub inverse_mass: Vec3,
    pub mass_factor: f32,
    pub inverse_inertia: Mat3A,
    pub inertia_per_mass: Mat3A,
    pub velocity: Twist,
    pub velocity_change: Twist,
    pub drift: Twist,
    pub expected_impulse: Twist,
    pub correction: Twist,
    pub from_supports: Twist,
    pub contact_mass_weight: f32,
    pub padding: [u32; 3],
}

impl Motion {
    /// That of the proxy that all static colliders share.
    pub fn fixed() -> Self {
        Self { rotation: Quat::IDENTITY, is_new: 1, mass_factor: 1.0, ..Self::zeroed() }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Proxy {
    pub offset: Twist,
    pub lead: Twist,
    pub impulse: Twist,
    pub contact_mass: u32,
    /// What only the GPU reads.
    padding: [u32; 3],
    rest: [Vec4; 14],
}
