//! Conversions to and from parry, which has a newer glam than Bevy.

use glam::Vec3A;
use parry3d::bounding_volume::Aabb;
use parry3d::math::Vector;

pub fn vector(v: Vec3A) -> Vector {
    Vector::from_array(v.to_array())
}

pub fn from_vector(v: Vector) -> Vec3A {
    Vec3A::from_array(v.to_array())
}

pub fn aabb(bounds: &super::Aabb) -> Aabb {
    Aabb::new(vector(bounds.min), vector(bounds.max))
}

pub fn from_aabb(bounds: &Aabb) -> super::Aabb {
    super::Aabb { min: from_vector(bounds.mins), max: from_vector(bounds.maxs) }
}
