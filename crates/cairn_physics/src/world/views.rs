//! Read-only views of one body or collider.

use glam::{Mat3, Vec3, Vec3A};

use crate::body::Body;
use crate::collider::Collider;
use crate::math::Twist;
use crate::pool::Slot;
use crate::scene::Scene;
use crate::{
    BodyDesc, BodyId, BodyKind, ColliderDesc, ColliderId, MassProperties, Method, Pose, Shape,
    Velocity, WorldPose,
};

/// A body as it is now.
#[derive(Clone, Copy)]
pub struct BodyRef<'a> {
    pub(super) scene: &'a Scene,
    pub(super) slot: Slot<Body>,
}

impl<'a> BodyRef<'a> {
    #[inline]
    fn body(&self) -> &'a Body {
        &self.scene.bodies[self.slot]
    }

    /// The id of the body.
    pub fn id(&self) -> BodyId {
        BodyId(self.scene.bodies.handle(self.slot))
    }

    /// The body's description.
    #[inline]
    pub fn desc(&self) -> &'a BodyDesc {
        &self.body().desc
    }

    /// The body's pose, relative to the world's [origin](crate::World::origin).
    #[inline]
    pub fn pose(&self) -> Pose {
        self.body().pose.relative_to(self.scene.origin)
    }

    /// The body's pose in full precision.
    #[inline]
    pub fn world_pose(&self) -> WorldPose {
        self.body().pose
    }

    /// The body's velocity.
    #[inline]
    pub fn velocity(&self) -> Velocity {
        let Twist { linear, angular } = self.body().velocity;
        Velocity { linear: linear.into(), angular: angular.into() }
    }

    /// The velocity of the body at `point`, which is relative to the world's
    /// [origin](crate::World::origin).
    pub fn velocity_at(&self, point: Vec3) -> Vec3 {
        self.body().velocity_at(self.scene.origin + Vec3A::from(point)).into()
    }

    /// The sum of the forces that were applied for the coming step, in N. Gravity is not among them.
    pub fn applied_force(&self) -> Vec3 {
        self.body().applied_load.linear.into()
    }

    /// The force of buoyancy, water drag, wind and grains in the last step that found it, in N.
    pub fn fluid_force(&self) -> Vec3 {
        self.body().environment().map_or(Vec3::ZERO, |it| it.load.linear.into())
    }

    /// The sum of the forces of the body's joints and custom constraints in the last step, in N.
    pub fn constraint_force(&self) -> Vec3 {
        let Scene { joints, custom, .. } = self.scene;
        let mut slots = joints.of(self.slot).to_vec();
        slots.sort_unstable_by_key(|slot| slot.index());
        let of_joints = slots.into_iter().map(|slot| {
            let joint = &joints[slot];
            if joint.bodies[1] == self.slot { joint.load.linear } else { -joint.load.linear }
        });
        let of_rows =
            custom.of(self.slot).into_iter().map(|it| custom.pool[it].force_on(self.slot));
        of_joints.chain(of_rows).sum::<Vec3A>().into()
    }

    /// The bodies to which this one is tied by joints, or by custom rows that hold a position
    /// without friction. A joint without locks, limits or drives ties nothing.
    pub fn tied_bodies(&self) -> impl Iterator<Item = BodyRef<'a>> + use<'a> {
        let &Self { scene, slot } = self;
        let joints = scene.joints.of(slot).iter().map(|&joint| &scene.joints[joint]);
        let jointed = joints.filter(|it| it.pivot.is_some() || !it.rows.is_empty());
        let custom = scene.custom.of(slot).into_iter().map(|it| &scene.custom.pool[it]);
        (jointed.flat_map(|joint| joint.bodies))
            .chain(custom.flat_map(|constraint| constraint.tied_bodies()))
            .filter(move |&other| other != slot)
            .map(move |slot| BodyRef { scene, slot })
    }

    /// Whether the body has a joint, a custom constraint or a contact point.
    pub fn is_constrained(&self) -> bool {
        let (scene, body) = (self.scene, self.body());
        body.is_jointed
            || body.has_custom_constraints
            || scene.pairs_of(self.slot).any(|pair| scene.pairs.has_points(pair))
    }

    /// Whether a joint disables collision between this body and `other`.
    pub fn passes_through(&self, other: &Self) -> bool {
        self.scene.joints.excludes([self.slot, other.slot])
    }

    /// The steady velocity that would take the body to `pose` in `time` seconds, by the shorter way
    /// round.
    pub fn velocity_to_reach(&self, pose: Pose, time: f32) -> Velocity {
        self.velocity_to_world_pose(WorldPose::of(pose, self.scene.origin), time)
    }

    /// As [`velocity_to_reach`](Self::velocity_to_reach), for a pose that does not depend on the origin.
    pub fn velocity_to_world_pose(&self, pose: WorldPose, time: f32) -> Velocity {
        let center = pose.transform_point(self.mass_properties().center.into());
        let here = self.world_pose().transform_point(self.mass_properties().center.into());
        let turn = pose.rotation * self.pose().rotation.conjugate();
        let angle = 2.0 * libm::atan2f(turn.xyz().length(), turn.w.abs()).copysign(turn.w);
        Velocity {
            linear: ((center - here) / time).into(),
            angular: turn.xyz().normalize_or_zero() * angle / time,
        }
    }

    /// A number that the body shares with the others of its island, for as long as the island
    /// lasts. A static body has none.
    pub fn island(&self) -> Option<usize> {
        self.scene.graph.node(self.slot).island.map(Slot::index)
    }

    /// The body's colliders.
    #[inline]
    pub fn colliders(&self) -> impl Iterator<Item = ColliderRef<'a>> + Clone + use<'a> {
        let scene = self.scene;
        scene
            .attachments
            .colliders
            .of(self.slot)
            .iter()
            .map(move |&slot| ColliderRef { scene, slot })
    }

    /// The body's colliders, each with its mass properties at a density of one, in its own frame.
    /// Open meshes that together enclose a volume share that solid by their areas.
    pub fn collider_masses(
        &self,
    ) -> impl Iterator<Item = (ColliderRef<'a>, MassProperties)> + use<'a> {
        let shapes = self.colliders().map(|it| (&it.desc().shape, it.desc().pose, 1.0));
        self.colliders().zip(Shape::mass_properties_of_each(shapes))
    }

    /// The body's mass, from its colliders and its description.
    pub fn mass_properties(&self) -> MassProperties {
        // Nothing needs the mass of a static body, so it is not kept up to date.
        match self.scene.dirty.masses.contains(self.slot) || self.desc().kind == BodyKind::Static {
            true => self.scene.compute_inertia(self.slot).properties(),
            false => self.body().own_inertia().properties(),
        }
    }

    /// The inverse of the body's mass along each of the world's axes, and of its inertia in those
    /// axes. They are zero for a locked axis, and for a body that is not dynamic.
    pub fn inverse_mass(&self) -> (Vec3, Mat3) {
        let body = self.body();
        if !body.is_dynamic() {
            return (Vec3::ZERO, Mat3::ZERO);
        }
        let inverse = match self.scene.dirty.masses.contains(self.slot) {
            true => {
                self.scene.compute_inertia(self.slot).inverse_mass(body.pose.rotation, &body.desc)
            }
            false => body.own_inertia().inverse_mass(body.pose.rotation, &body.desc),
        };
        (inverse.linear.into(), inverse.angular().into())
    }

    /// Whether the body's island sleeps. A static body never does.
    #[inline]
    pub fn is_asleep(&self) -> bool {
        self.scene.graph.node(self.slot).island.is_some() && !self.scene.graph.is_awake(self.slot)
    }

    /// Whether the body is among the [`moved_bodies`](crate::World::moved_bodies).
    #[inline]
    pub fn has_moved(&self) -> bool {
        self.scene.moved.contains(self.slot)
    }

    /// The method that solved the body's island in the last step in which it was awake.
    pub fn method(&self) -> Method {
        let graph = &self.scene.graph;
        graph
            .node(self.slot)
            .island
            .map_or(Method::Sweep, |island| graph.islands[island].history.method)
    }
}

/// A collider as it is now.
#[derive(Clone, Copy)]
pub struct ColliderRef<'a> {
    pub(super) scene: &'a Scene,
    pub(super) slot: Slot<Collider>,
}

impl<'a> ColliderRef<'a> {
    /// The id of the collider.
    pub fn id(&self) -> ColliderId {
        ColliderId(self.scene.colliders.handle(self.slot))
    }

    /// The collider's description.
    #[inline]
    pub fn desc(&self) -> &'a ColliderDesc {
        &self.scene.colliders[self.slot].desc
    }

    /// The body that the collider is on.
    #[inline]
    pub fn body(&self) -> BodyRef<'a> {
        BodyRef { scene: self.scene, slot: self.scene.colliders[self.slot].body }
    }

    /// Where the collider's shape lies, relative to the world's [origin](crate::World::origin).
    #[inline]
    pub fn pose(&self) -> Pose {
        // Most colliders are at their body's origin, with no poses to compose.
        match self.desc().pose == Pose::IDENTITY {
            true => self.body().pose(),
            false => (self.body().world_pose() * self.desc().pose).relative_to(self.scene.origin),
        }
    }

    /// The lowest and highest corner of a box that holds the collider, relative to the world's
    /// [origin](crate::World::origin).
    #[inline(always)]
    pub fn bounds(&self) -> [Vec3; 2] {
        self.desc().shape.bounds(self.pose())
    }
}
