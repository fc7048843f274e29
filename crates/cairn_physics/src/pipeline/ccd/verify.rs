//! Checks, for continuous collision detection, whether the contacts that were predicted for a body
//! were right for the path that it took. If not, the caller subdivides the step. This file also
//! tells the sensors which manifolds were about to close. It only reads the scene.
//!
//! A *proxy* is one convex solid or mesh of a collider. A *size* is the width of the thinner shape
//! of a pair. A *wall*, or barrier, is a proxy that is not dynamic, or is much longer than the
//! body. A *ghost contact* here is one that the predicted path reaches only by going through a
//! wall, and not one at a seam between flush colliders. An [`Attempt`] is the solved step that is
//! checked, and a proxy's *obstacles* in it are the nearby proxies that should have stopped it.

use smallvec::SmallVec;

use super::attempt::{Attempt, DEEP_OVERLAP, OVERLAP_TOLERANCE};
use crate::body::{Body, BodyKind, Roundness};
use crate::collision::{MAX_DEVIATION, Manifold, Pair, Pairs, Proxy, SweptPair};
use crate::math::MinMax;
use crate::pool::Slot;
use crate::scene::Scene;

/// A contact was missing or wrong if an overlap has grown to this share of the size.
const MAX_OVERLAP: f32 = 0.15;

/// A ball's predicted path is invalid once it is this share of the ball's size inside a wall. The
/// normal at which the ball would meet a hidden edge tilts by the square root of the depth, so this
/// is less than for other shapes.
const MAX_BALL_OVERLAP: f32 = 0.02;

/// A contact is imminent if it closes within this many steps. That is more than one, since a
/// contact starts to push a substep before it closes.
const IMMINENT_STEPS: f32 = 2.0;

/// Two normals belong to one plane if the cosine between them is above this.
const COPLANAR_COSINE: f32 = 0.9999;

/// Whether a body has neither sunk into anything nor been pushed by a ghost contact.
pub(super) fn contacts_held(scene: &Scene, body: Slot<Body>, attempt: &Attempt) -> bool {
    let has_sunk = |proxy: Slot<Proxy>| {
        // Subdividing the step would not renew the contacts of a pair with a pre-solve hook, so it
        // could not mend them.
        attempt.obstacles(scene, proxy).any(|(pair, other)| {
            !scene.pairs.pool[pair].has_hook
                && sinks_into(scene, pair, &scene.proxies[proxy], other)
        })
    };
    !has_ghost_contact(scene, body) && !scene.attachments.proxies_of(body).any(has_sunk)
}

/// Whether the proxy `own` of a pair has gone into `other` at any time of the step.
fn sinks_into(scene: &Scene, pair: Slot<Pair>, own: &Proxy, other: &Proxy) -> bool {
    // A thin wall stops a convex shape as well as a thick one does, so the wall's size does not
    // count.
    let is_mutual = other.kind == BodyKind::Dynamic || own.is_mesh();
    let size = if is_mutual { own.size.min(other.size) } else { own.size };
    let both @ [first, second] = scene.proxies_of(pair);
    let swept = SweptPair {
        geometries: both.map(|proxy| &proxy.geometry),
        motions: both.map(|proxy| proxy.last_motion(scene.prediction.dt, second.center)),
        size,
    };
    if swept.max_travel() < OVERLAP_TOLERANCE * size {
        return false;
    }
    // Small triangles cross without any deep overlap. So if `second` is a mesh, any near miss
    // counts once the pair has left its predicted path. A mesh is second only against another mesh,
    // a half-space, or a larger solid that it can land on. Any other is `first`, and the test of
    // depth below covers it.
    if second.is_mesh() {
        // Either the mesh left its own predicted path, or it is small and dynamic, and `first`
        // strayed far enough to pass over it.
        let is_unforeseen = second.is_deflected || first.may_have_run_over(second);
        return (is_unforeseen || swept.max_deviation() > MAX_DEVIATION * own.size)
            && swept.comes_near();
    }
    // The closure gives the gap at which the pair has sunk in. An overlap that was deep from the
    // start never counts, and any other must grow past the limit.
    swept.reaches(|start_gap| match start_gap < -DEEP_OVERLAP * size {
        true => f32::MIN,
        false => (start_gap - OVERLAP_TOLERANCE * size).min(-MAX_OVERLAP * size),
    })
}

/// Whether a body has been pushed by a speculative contact that its predicted path reached only by
/// going through a wall.
fn has_ghost_contact(scene: &Scene, slot: Slot<Body>) -> bool {
    let (body, mut imminent) = (&scene.bodies[slot], SmallVec::<[_; 16]>::new());
    for proxy in scene.attachments.proxies_of(slot) {
        let near = scene.pairs.of(proxy).iter();
        let walls = near.filter(|it| scene.proxies[it.proxy].is_barrier_to(&scene.proxies[proxy]));
        imminent.extend(
            walls.flat_map(|wall| imminent_manifolds(&scene.pairs, wall.pair, scene.prediction.dt)),
        );
    }
    // `Spins` marks a body that is a single ball or capsule. Both count as balls here.
    let is_ball = body.roundness == Roundness::Spins;
    let depth = body.size * if is_ball { MAX_BALL_OVERLAP } else { MAX_OVERLAP };
    // `first` hides `later` if the path is deep behind `first` by the time it reaches `later`.
    // `speeds` has each point's separating speed, so minus the least is the fastest approach.
    let hides = |first: &Manifold, later: &Manifold| {
        -first.speeds.least() * (later.time_of_impact - first.time_of_impact) > depth
            && first.normal.dot(later.normal).abs() < COPLANAR_COSINE
    };
    let mut pushing = imminent.iter().filter(|manifold| manifold.state.impulse() > 0.0);
    pushing.any(|later| imminent.iter().any(|first| hides(first, later)))
}

/// The manifolds of a pair that were predicted to close in time to act in a step of `dt` seconds.
pub(crate) fn imminent_manifolds(
    pairs: &Pairs,
    pair: Slot<Pair>,
    dt: f32,
) -> impl Iterator<Item = &Manifold> {
    let manifolds = pairs.active_manifolds(pair).map(|(_, manifold)| manifold);
    manifolds.filter(move |manifold| manifold.time_of_impact < IMMINENT_STEPS * dt)
}
