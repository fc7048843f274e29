//! Chooses the *candidates* of continuous collision detection (CCD): the bodies that may have
//! passed through something. It only reads the scene.
//!
//! A *proxy* is one convex solid or mesh of a collider. It is *deflected* if it has left the path
//! for which its contacts were predicted. An *interval* is one part of a subdivided step, and an
//! *attempt* is the solved step or interval that is checked.

use super::attempt::{Attempt, DEEP_OVERLAP};
use crate::body::Body;
use crate::collision::Proxy;
use crate::graph::Constraint;
use crate::pool::Slot;
use crate::scene::Scene;

/// Fills the empty list `bodies` with the candidates of an attempt, once each, in slot order.
/// `fast` lists the proxies that went far or left their predicted path.
pub(super) fn collect(
    scene: &Scene,
    fast: &[Slot<Proxy>],
    attempt: &Attempt,
    bodies: &mut Vec<Slot<Body>>,
) {
    let is_interval = attempt.halvings > 0;
    for &proxy in fast {
        let own = &scene.proxies[proxy];
        let near = || attempt.obstacles(scene, proxy).map(|(_, other)| other);
        // A body that keeps to its predicted path needs no check among convex shapes. A mesh can
        // miss a body that starts in a triangle, and a body that needs intervals may have sunk in
        // already.
        let is_candidate = own.is_deflected
            || own.is_fast(is_interval) && (is_interval || near().any(Proxy::is_mesh));
        bodies.extend(is_candidate.then_some(own.body));
        // The proxy may have run over a smaller body. If that body sleeps it cannot be checked, so
        // the fast body is checked in its place.
        let checked =
            |other: &Proxy| if scene.graph.is_awake(other.body) { other.body } else { own.body };
        // Most proxies have no smaller neighbour, which is seen without a look at their pairs.
        if scene.pairs.of(proxy).iter().any(|it| own.may_have_run_over(&scene.proxies[it.proxy])) {
            bodies.extend(near().filter(|other| own.may_have_run_over(other)).map(checked));
        }
    }
    bodies.extend(deep_in_immovable(scene));
    if is_interval {
        bodies.extend(exposed_in_interval(scene));
    } else {
        bodies.extend(bodies_near_fast_spinners(scene).filter(|&it| scene.graph.is_awake(it)));
    }
    bodies.sort_by_key(|body| body.index());
    bodies.dedup();
}

/// The bodies that lie deep in a static or kinematic body. Joints or a wedge could drag them right
/// through, however slowly.
fn deep_in_immovable(scene: &Scene) -> impl Iterator<Item = Slot<Body>> {
    // `history.error` is an island's deepest overlap or joint gap, as a share of a shape's width.
    let islands = scene.graph.awake_islands().filter(|(_, it)| it.history.error > DEEP_OVERLAP);
    islands.flat_map(|(_, island)| &island.links).filter_map(|link| {
        let Constraint::Contact(pair) = link.constraint else { return None };
        let manifold = &scene.pairs.manifolds[pair.index()];
        let immovable = link.bodies.iter().position(|&body| !scene.bodies[body].is_dynamic())?;
        (manifold.state.least_gap() < -DEEP_OVERLAP * manifold.coefficients.size)
            .then_some(link.bodies[1 - immovable])
    })
}

/// The bodies near an awake kinematic body that turns too fast for their contact to be predicted.
pub(crate) fn bodies_near_fast_spinners(scene: &Scene) -> impl Iterator<Item = Slot<Body>> {
    let kinematic = scene.graph.awake_kinematic_bodies();
    kinematic.flat_map(|body| scene.attachments.proxies_of(body)).flat_map(move |spinner| {
        let near = scene.pairs.of(spinner).iter().map(|it| &scene.proxies[it.proxy]);
        near.filter(move |it| it.is_near_fast_spinner(&scene.proxies[spinner], scene.prediction))
            .map(|it| it.body)
    })
}

/// The bodies that an interval may let through something, however slowly they move. They are near a
/// fast-spinning kinematic body, which is not awake in an interval, or in a pair with a pre-solve
/// hook, which cannot run in an interval.
fn exposed_in_interval(scene: &Scene) -> impl Iterator<Item = Slot<Body>> {
    let is_exposed = |&proxy: &Slot<Proxy>| {
        let own = &scene.proxies[proxy];
        scene.pairs.of(proxy).iter().any(|it| {
            scene.pairs.pool[it.pair].has_hook
                || own.is_near_fast_spinner(&scene.proxies[it.proxy], scene.prediction)
        })
    };
    scene.awake_proxies.iter().filter(is_exposed).map(|proxy| scene.proxies[proxy].body)
}
