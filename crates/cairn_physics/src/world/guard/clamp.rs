//! The last resort: a body is put back to a moment before one of its [core spheres](CoreSphere) met something. It keeps its
//! velocity.

use glam::Vec3A;

use super::{Attempt, BURIED};
use crate::body::{Body, State};
use crate::collision::probe::{self, Arrival};
use crate::collision::{Pair, Proxy};
use crate::math::{Pose, max};
use crate::pool::Slot;
use crate::shape::{Convex, CoreSphere, Geometry};
use crate::{BodyKind, World};

/// How often a shorter way is tried before the body is left where it began.
const MAX_TRIES: usize = 6;

/// The share of the way to a hit that is tried next. Core spheres move on arcs and are swept along chords.
const SHORT_OF_HIT: f32 = 0.98;

/// A core sphere that starts in something may still go deeper by this share of its proxy's size, or by that if the thing
/// is static.
const GIVE: f32 = 0.02;
const STATIC_GIVE: f32 = 1e-4;

/// Where a body must stop.
#[derive(Clone, Copy)]
pub(super) struct Clamp {
    pub body: Slot<Body>,
    /// The pair in which it would cross something.
    pub pair: Slot<Pair>,
    /// The share of the step that it takes.
    time: f32,
    /// How far what stops it goes in the rest of the step, if nothing can stop that.
    carried: Vec3A,
}

impl World {
    /// Where a body must stop for none of its core spheres to meet anything, unless that is the end of the step.
    pub(super) fn clamp(&self, slot: Slot<Body>, attempt: &Attempt) -> Option<Clamp> {
        let (body, dt) = (&self.bodies[slot], self.prediction.dt);
        // In a tangle, as when bodies are spawned in each other, only walls have sides to keep to.
        let is_tangled = self.graph.islands[self.graph.island_of(slot)].history.error > BURIED;
        // What is joined takes all the rest back with it, which a loose body would then pass through.
        // A reviewed pair gets no parts, and to stop at every loose neighbour would leave a body behind its container.
        let stops = |pair: Slot<Pair>, other: &Proxy, own| {
            let only_walls = is_tangled || self.pairs.pool[pair].has_hook;
            other.kind != BodyKind::Dynamic
                || body.joints.is_empty() && (!only_walls || other.is_barrier_to(own))
        };
        let (start, mut time, mut blocker) = (pose_at(body, 0.0, dt), 1.0, None);
        for tries in 1..=MAX_TRIES {
            let (end, mut way) = (pose_at(body, time, dt), 1.0);
            for proxy in body.proxies(&self.colliders) {
                let own = &self.proxies[proxy];
                for core_sphere in own.geometry.core_spheres() {
                    let ends = [start, end]
                        .map(|pose| (pose * own.local).transform_point(core_sphere.center));
                    for (pair, other) in self
                        .obstacles(proxy, attempt)
                        .filter(|&(pair, other)| stops(pair, other, own))
                    {
                        // The other is where the step left it, so the core sphere starts as far on.
                        let carried = other.travel_at(ends[0], dt);
                        let path = [ends[0] + carried, ends[1] + carried * (1.0 - time)];
                        if !self.is_surfacing(pair, path[1] - path[0])
                            && let Some(hit) = sweep_core_sphere(own, core_sphere, other, path, way)
                        {
                            (way, blocker) = (hit, Some((pair, carried, other.kind)));
                        }
                    }
                }
            }
            if way == 1.0 {
                break;
            }
            time *= if tries < MAX_TRIES { way * SHORT_OF_HIT } else { 0.0 };
            if time == 0.0 {
                break;
            }
        }
        let (pair, carried, kind) = blocker.filter(|_| time < 1.0)?;
        let carried =
            if kind == BodyKind::Kinematic { carried * (1.0 - time) } else { Vec3A::ZERO };
        Some(Clamp { body: slot, pair, time, carried })
    }

    /// Whether a proxy that moves by `shift` is being lifted out of a heightfield. Its core spheres must cross that.
    fn is_surfacing(&self, pair: Slot<Pair>, shift: Vec3A) -> bool {
        let (ground, manifold) =
            (&self.proxies[self.pairs.pool[pair].proxies[0]], &self.pairs.manifolds[pair.index()]);
        let up = ground.pose.rotation * Vec3A::Y;
        ground.heightfield().is_some()
            && manifold.state.least_gap() < 0.0
            && manifold.normal.dot(up) > 0.0
            && shift.normalize_or_zero().dot(manifold.normal) > 0.5
    }

    /// Whether a core sphere began the step deep in something static. Shorter parts would only let it creep on through.
    pub(super) fn starts_buried(&self, body: &Body) -> bool {
        let start = pose_at(body, 0.0, self.prediction.dt);
        body.proxies(&self.colliders).any(|proxy| {
            let own = &self.proxies[proxy];
            let others = self
                .pairs
                .of(proxy)
                .iter()
                .filter(|it| !self.overruled.contains(it.pair))
                .map(|it| &self.proxies[it.proxy]);
            let is_wall = |other: &&Proxy| other.kind == BodyKind::Static && other.is_solid();
            others.filter(|other| own.is_solid() && is_wall(other)).any(|wall| {
                own.geometry.core_spheres().into_iter().any(
                    |CoreSphere { center, radius, allowance }| {
                        let ball = Geometry::Convex(Convex::Sphere { radius });
                        let place = Pose::at((start * own.local).transform_point(center));
                        probe::overlap(
                            [wall.solid(), (&ball, &place)],
                            -BURIED * radius - allowance,
                        )
                        .is_some()
                    },
                )
            })
        })
    }

    /// Bodies that are joined go back together, to the earliest of their times.
    pub(super) fn hold_back_together(&mut self, mut clamps: Vec<Clamp>) {
        self.stats.held_back += clamps.len();
        clamps.sort_by(|a, b| b.time.total_cmp(&a.time));
        while let Some(clamp @ Clamp { body: slot, .. }) = clamps.pop() {
            if self.bodies[slot].is_dynamic() && !self.edited.contains(slot) {
                self.hold_back(clamp);
                let island = self.graph.island_of(slot);
                self.graph.islands[island].history.has_infeasible_joints |=
                    !self.bodies[slot].joints.is_empty();
                let joined =
                    self.bodies[slot].joints.iter().flat_map(|&joint| self.joints[joint].bodies);
                clamps.extend(joined.map(|body| Clamp { body, ..clamp }));
            }
        }
        self.apply_edits();
    }

    fn hold_back(&mut self, Clamp { body: slot, time, carried, .. }: Clamp) {
        let body = &mut self.bodies[slot];
        let pose = pose_at(body, time, self.prediction.dt);
        // The spin of a slender body about its length must not become a tumble.
        if body.is_gyroscopic() {
            let rotations = [body.pose.rotation, pose.rotation];
            body.velocity.angular = body.inertia.spin_after(rotations, body.velocity.angular, 0.0);
        }
        body.set_state(State {
            center: pose.transform_point(body.inertia.local_center) + carried,
            rotation: pose.rotation,
            velocity: body.velocity,
        });
        self.edited.insert(slot);
        body.proxies(&self.colliders).for_each(|proxy| self.proxies[proxy].amend_last_step(body));
    }
}

/// The share of a path at which a core sphere of `own` meets `other`, up to `limit`.
fn sweep_core_sphere(
    own: &Proxy,
    core_sphere: CoreSphere,
    other: &Proxy,
    [from, to]: [Vec3A; 2],
    limit: f32,
) -> Option<f32> {
    let ball = Geometry::Convex(Convex::Sphere { radius: core_sphere.radius });
    let give = own.size * if other.kind == BodyKind::Static { STATIC_GIVE } else { GIVE };
    // Contacts leave a deep overlap only slowly. Until then the core sphere must not get to the far side of a wall. Loose
    // things of one size that lie in each other, as when they are spawned so, have no sides to keep to.
    let crosses = |&Arrival { start, path, time, .. }: &Arrival| {
        let closing = -start.normal.dot(path) - core_sphere.allowance;
        match time > 0.0 {
            true => closing > start.gap,
            false => {
                other.is_barrier_to(own)
                    && closing > max(0.5 * (start.gap + core_sphere.radius), give)
            }
        }
    };
    let solids = [other.solid(), (&ball, &Pose::at(from))];
    probe::sweep(solids, to - from, limit, 0.0, crosses).map(|hit| hit.distance)
}

/// Where a body was at a share of the last step, had it moved evenly.
fn pose_at(body: &Body, time: f32, dt: f32) -> Pose {
    body.previous.towards(&body.state(), time, dt).pose(body)
}
