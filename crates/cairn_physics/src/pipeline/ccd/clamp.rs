//! Motion clamping, the last resort of CCD: a body is put back to just before one of its
//! [core spheres](CoreSphere) met something. It keeps its velocity, and loses the rest of the step.
//!
//! A *proxy* is one convex solid or mesh of a collider, and its *size* is its width. A *core sphere*
//! lies inside a proxy, and is swept in its place. A *barrier* to a proxy is another that is not
//! dynamic, or is much longer. *Intervals* are the parts of a subdivided step.
//!
//! Only [`apply`] changes the scene. It writes the states of the bodies that it puts back, their
//! proxies, and their islands' `has_infeasible_joints`, and then applies the scene's pending edits.

use glam::Vec3A;

use super::attempt::{Attempt, DEEP_OVERLAP, OVERLAP_TOLERANCE};
use crate::body::{Body, BodyKind, BodyState};
use crate::collision::probe::{self, SweepCandidate};
use crate::collision::{Pair, Proxy};
use crate::math::{Pose, WorldPoint, WorldPose, max};
use crate::pool::Slot;
use crate::scene::Scene;
use crate::shape::{Convex, CoreSphere, Geometry};

/// How many shorter paths are tried before the body is left where it began.
const MAX_ITERATIONS: usize = 6;

/// The next path that is tried goes this share of the way to the hit. Core spheres move on arcs but
/// are swept along chords, so the first hit is not exact.
const BACK_OFF: f32 = 0.98;

/// A core sphere that starts in a static proxy may still go deeper by this share of the size
/// of the moving proxy.
const STATIC_OVERLAP_TOLERANCE: f32 = 1e-4;

/// A proxy is leaving a heightfield if the cosine between its motion and the contact normal is
/// above this.
const MIN_LEAVING_COSINE: f32 = 0.5;

/// Where a body must stop.
#[derive(Clone, Copy)]
pub(super) struct Clamp {
    pub body: Slot<Body>,
    /// The pair in which the body would cross something.
    pub pair: Slot<Pair>,
    /// The time of impact, as a share of the step.
    time: f32,
    /// How far a kinematic obstacle pushes the body in the rest of the step, in metres.
    push: Vec3A,
}

/// Where a body must stop for none of its core spheres to cross anything. `None` if it may finish
/// the step.
pub(super) fn find(scene: &Scene, slot: Slot<Body>, attempt: &Attempt) -> Option<Clamp> {
    let (body, dt) = (&scene.bodies[slot], scene.prediction.dt);
    // An island is tangled if the last step left a deep overlap in it, as when bodies are spawned
    // in each other. Such bodies may part in any direction, so only barriers stop them.
    let is_tangled = scene.graph.islands[scene.graph.island_of(slot)].history.error > DEEP_OVERLAP;
    let can_stop = |pair: Slot<Pair>, other: &Proxy, own| {
        // Intervals cannot renew the contact of a pair with a pre-solve hook, so there too only
        // barriers stop the body. If every small neighbour did, a body in a moving container would
        // be left behind.
        let only_barriers = is_tangled || scene.pairs.pool[pair].has_hook;
        // A jointed body takes its whole mechanism back with it, and the dynamic obstacle would
        // then pass through that mechanism. So no dynamic body stops a jointed body.
        other.kind != BodyKind::Dynamic
            || !body.is_jointed && (!only_barriers || other.is_barrier_to(own))
    };
    let (start, mut time, mut obstacle) = (pose_at(body, 0.0, dt), 1.0, None);
    for iteration in 1..=MAX_ITERATIONS {
        let (end, mut first_hit) = (pose_at(body, time, dt), 1.0);
        for proxy in scene.attachments.proxies_of(slot) {
            let own = &scene.proxies[proxy];
            for sphere in own.geometry.core_spheres() {
                let ends =
                    [start, end].map(|pose| (pose * own.local_pose).transform_point(sphere.center));
                let obstacles = attempt.obstacles(scene, proxy);
                for (pair, other) in obstacles.filter(|&(pair, other)| can_stop(pair, other, own)) {
                    // The obstacle is where the step left it, so the sphere's path is taken
                    // relative to the obstacle.
                    let travel = other.last_displacement_at(ends[0], dt);
                    let path = [ends[0] + travel, ends[1] + travel * (1.0 - time)];
                    if !is_leaving_heightfield(scene, pair, path[1] - path[0])
                        && let Some(hit) = cast_core_sphere(own, sphere, other, path, first_hit)
                    {
                        (first_hit, obstacle) = (hit, Some((pair, travel, other.kind)));
                    }
                }
            }
        }
        if first_hit == 1.0 {
            break;
        }
        time *= if iteration < MAX_ITERATIONS { first_hit * BACK_OFF } else { 0.0 };
        if time == 0.0 {
            break;
        }
    }
    let (pair, travel, kind) = obstacle.filter(|_| time < 1.0)?;
    let push = if kind == BodyKind::Kinematic { travel * (1.0 - time) } else { Vec3A::ZERO };
    Some(Clamp { body: slot, pair, time, push })
}

/// Whether a proxy that moves by `shift` is being pushed up out of a heightfield, whose surface the
/// proxy's core spheres must then cross.
fn is_leaving_heightfield(scene: &Scene, pair: Slot<Pair>, shift: Vec3A) -> bool {
    let ([ground, _], manifold) = (scene.proxies_of(pair), &scene.pairs.manifolds[pair.index()]);
    let up = ground.rotation * Vec3A::Y;
    ground.heightfield().is_some()
        && manifold.state.least_gap() < 0.0
        && manifold.normal.dot(up) > 0.0
        && shift.normalize_or_zero().dot(manifold.normal) > MIN_LEAVING_COSINE
}

/// Whether a core sphere of a body began the step deep in something static. Shorter intervals would
/// only let the body creep on through.
pub(super) fn starts_deep_in_static(scene: &Scene, body: Slot<Body>) -> bool {
    let start = pose_at(&scene.bodies[body], 0.0, scene.prediction.dt);
    scene.attachments.proxies_of(body).any(|proxy| {
        let own = &scene.proxies[proxy];
        let is_deep_in = |wall: &Proxy| {
            own.geometry.core_spheres().into_iter().any(
                |CoreSphere { center, radius, allowance }| {
                    let ball = Geometry::Convex(Convex::Sphere { radius });
                    let pose = wall.pose_about((start * own.local_pose).transform_point(center));
                    let max_gap = -DEEP_OVERLAP * radius - allowance;
                    probe::overlap([(&wall.geometry, &pose), (&ball, &Pose::IDENTITY)], max_gap)
                        .is_some()
                },
            )
        };
        // A contact that the pre-solve hook has changed or rejected is left alone.
        let near = scene.pairs.of(proxy).iter().filter(|it| !scene.pairs.pool[it.pair].is_modified);
        let mut walls = near
            .map(|it| &scene.proxies[it.proxy])
            .filter(|other| other.kind == BodyKind::Static && other.is_solid());
        own.is_solid() && walls.any(is_deep_in)
    })
}

/// Puts each body back to its time of impact. Jointed bodies go back together, to their earliest
/// time.
pub(super) fn apply(scene: &mut Scene, mut clamps: Vec<Clamp>) {
    clamps.sort_by(|a, b| b.time.total_cmp(&a.time));
    while let Some(clamp @ Clamp { body, .. }) = clamps.pop() {
        // `move_back` marks a body as dirty, so each body goes back only once.
        let is_clamped = scene.dirty.bodies.contains(body);
        if scene.bodies[body].is_dynamic() && !is_clamped {
            move_back(scene, clamp);
            let island = scene.graph.island_of(body);
            scene.graph.islands[island].history.has_infeasible_joints |=
                scene.bodies[body].is_jointed;
            clamps.extend(scene.joints.bodies_joined_to(body).map(|body| Clamp { body, ..clamp }));
        }
    }
    scene.apply_edits();
}

/// Puts one body at its time of impact, and corrects the recorded motion of its proxies.
fn move_back(scene: &mut Scene, Clamp { body: slot, time, push, .. }: Clamp) {
    let body = &mut scene.bodies[slot];
    let pose = pose_at(body, time, scene.prediction.dt);
    // The angular velocity is adjusted to the earlier rotation, or the spin of a slender body about
    // its length would become a tumble.
    if body.is_gyroscopic() {
        let rotations = [body.pose.rotation, pose.rotation];
        body.velocity.angular = body.inertia.spin_after(rotations, body.velocity.angular);
    }
    body.set_state(BodyState {
        center: pose.transform_point(body.inertia.local_center) + push,
        rotation: pose.rotation,
        velocity: body.velocity,
    });
    scene.dirty.bodies.insert(slot);
    scene.attachments.proxies_of(slot).for_each(|proxy| scene.proxies[proxy].amend_last_step(body));
}

/// The share of a path at which a core sphere of `own` meets `other`, if that share is under
/// `limit`.
fn cast_core_sphere(
    own: &Proxy,
    sphere: CoreSphere,
    other: &Proxy,
    [from, to]: [WorldPoint; 2],
    limit: f32,
) -> Option<f32> {
    let ball = Geometry::Convex(Convex::Sphere { radius: sphere.radius });
    let is_static = other.kind == BodyKind::Static;
    let tolerance = own.size * if is_static { STATIC_OVERLAP_TOLERANCE } else { OVERLAP_TOLERANCE };
    // Contacts resolve a deep overlap only slowly. Until then the sphere must not get to the far
    // side of a barrier. Dynamic bodies of like size that start in each other may part either way.
    // `allowance` is the depth, in metres, to which the sphere may always penetrate.
    let crosses = |&SweepCandidate { start, path, time, .. }: &SweepCandidate| {
        let closing = -start.normal.dot(path) - sphere.allowance;
        let allowed_in_overlap = max(0.5 * (start.gap + sphere.radius), tolerance);
        match time > 0.0 {
            true => closing > start.gap,
            false => other.is_barrier_to(own) && closing > allowed_in_overlap,
        }
    };
    let solids = [(&other.geometry, &other.pose_about(from)), (&ball, &Pose::IDENTITY)];
    probe::sweep(solids, to - from, limit, 0.0, crosses).map(|hit| hit.distance)
}

/// Where a body was at the share `time` of the last step, had it moved evenly.
fn pose_at(body: &Body, time: f32, dt: f32) -> WorldPose {
    body.previous.interpolate(&body.state(), time, dt).pose(body)
}
