//! Gathers the solid parts of a body, with the boxes and areas that `water.rs` and `wind.rs` need.
//! It only reads the scene. Vectors are in world axes, unless they are said to be along a part's.

use glam::{Mat3A, Vec3A};
use smallvec::SmallVec;

use crate::body::{AddedMass, Body};
use crate::collision::Proxy;
use crate::math::Aabb;
use crate::pool::Slot;
use crate::scene::Scene;
use crate::shape::box_area;

/// A dynamic body and its solid parts.
pub(super) struct Parts<'a> {
    pub body: &'a Body,
    pub all: SmallVec<[Part<'a>; 2]>,
}

/// One convex solid or mesh.
pub(super) struct Part<'a> {
    pub slot: Slot<Proxy>,
    pub proxy: &'a Proxy,
    /// The part's axes, as the columns of its rotation in the world.
    pub axes: Mat3A,
    /// Half the sides of the part's box, along those axes.
    pub half: Vec3A,
    /// From the body's centre of mass to the centre of that box.
    pub arm: Vec3A,
    /// The share of the part's volume that is under water. It is zero until `water::immerse` sets
    /// it.
    pub wet_share: f32,
}

impl Part<'_> {
    /// The squared radii of gyration of the part's box about each of its axes, in m².
    pub fn squared_radii(&self) -> Vec3A {
        let squares = self.half * self.half;
        (squares.element_sum() - squares) / 3.0
    }

    /// The extra inertia of three `masses` in kg, each of which resists motion along one of the
    /// part's axes at `arm` from the centre of mass, and of three `moments` in kg·m² about those
    /// axes.
    pub fn added_mass(&self, masses: Vec3A, arm: Vec3A, moments: Vec3A) -> AddedMass {
        let mut sum = AddedMass::ZERO;
        for (index, axis) in [0, 1, 2].map(|index| (index, self.axes.col(index))) {
            sum += AddedMass::along(axis, arm, masses[index], self.half.length());
            sum += AddedMass::about(axis, moments[index]);
        }
        sum
    }
}

impl<'a> Parts<'a> {
    pub fn of(scene: &'a Scene, slot: Slot<Body>) -> Self {
        let part = |(slot, proxy): (_, &'a Proxy)| {
            let (axes, bounds) = (Mat3A::from_quat(proxy.rotation), proxy.geometry.local_bounds());
            Part {
                slot,
                proxy,
                axes,
                half: 0.5 * bounds.extents(),
                arm: proxy.arm + axes * bounds.center(),
                wet_share: 0.0,
            }
        };
        let (body, proxies) = (&scene.bodies[slot], scene.attachments.proxies_of(slot));
        let solid = proxies
            .map(|it| (it, &scene.proxies[it]))
            .filter(|(_, it)| it.is_solid() && !it.is_unbounded());
        Self { body, all: solid.map(part).collect() }
    }

    /// The share of the parts' projected areas that a `flow`, which is the fluid's velocity
    /// relative to the body, meets. Parts shelter each other, so together they show no more than
    /// the body's box does.
    pub fn exposure(&self, flow: Vec3A) -> f32 {
        let is_convex = matches!(&self.all[..], [only] if !only.proxy.is_mesh());
        let Some(direction) = flow.try_normalize().filter(|_| !is_convex) else { return 1.0 };
        let (mut bounds, mut area) = (Aabb::EMPTY, 0.0);
        for Part { proxy, .. } in &self.all {
            bounds = bounds.union(proxy.geometry.bounds(&proxy.local_pose));
            area += proxy.geometry.silhouette(proxy.rotation.conjugate() * direction).area;
        }
        let most = box_area(bounds.extents(), self.body.pose.rotation.conjugate() * direction);
        if area > most { most / area } else { 1.0 }
    }
}
