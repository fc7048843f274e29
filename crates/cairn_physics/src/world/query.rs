//! Spatial queries against all colliders, as of the last step or [`World::apply_edits`].
//!
//! A [`Probe`] is a ray cast, a shape cast, or a test of a point or an overlap. Queries only read
//! the world.

use glam::{Vec3, Vec3A};

use super::{ColliderRef, World};
use crate::collision::TreeFilter;
use crate::collision::probe::WithTreeQuery;
use crate::math::MovableQuery;
use crate::scene::Scene;
use crate::{Hit, Probe};

/// A search of the broad phase for a probe. Each hit on a collider that `accept` lets through goes
/// to `found`, which returns the distance within which more are wanted.
struct Hits<'w, 'p, A, F> {
    scene: &'w Scene,
    /// The probe, moved to the origin. Shapes are tested relative to it, where `f32` is finest.
    probe: &'p Probe<'p>,
    /// The position that the probe was given.
    position: Vec3A,
    accept: A,
    found: F,
}

impl<'w, A, F> WithTreeQuery for Hits<'w, '_, A, F>
where
    A: FnMut(ColliderRef) -> bool,
    F: FnMut(ColliderRef<'w>, Hit) -> f32,
{
    #[inline]
    fn with(mut self, tree_query: &impl MovableQuery) {
        let (scene, probe) = (self.scene, self.probe);
        let (center, mut wanted) = (scene.origin + self.position, probe.limit);
        // The broad phase skips boxes whose cost is above this. A box's cost is its distance, or
        // for an overlap test zero if the box is touched.
        let mut cost = if probe.is_ordered() { wanted } else { 0.0 };
        scene.broad_phase.query(TreeFilter::All, center, tree_query, &mut cost, |slot, cost| {
            let proxy = &scene.proxies[slot];
            let collider = ColliderRef { scene, slot: proxy.collider };
            // The filter goes first, since the body that casts is often in the way, and is the most
            // costly to test.
            if (self.accept)(collider)
                && let Some(hit) = probe.test((&proxy.geometry, &proxy.pose_about(center)), wanted)
            {
                let material = hit
                    .triangle
                    .and_then(|it| collider.desc().triangle_materials.as_ref()?.index_of(it));
                let point = hit.point + Vec3::from(self.position);
                wanted =
                    (self.found)(collider, Hit { point, material, child: proxy.part_index, ..hit });
                *cost = if probe.is_ordered() { wanted } else { 0.0 };
            }
        });
    }
}

impl World {
    /// The nearest hit among the colliders that `accept` lets through.
    ///
    /// It sees the world as of the last step or [`apply_edits`](Self::apply_edits).
    pub fn probe(
        &self,
        probe: &Probe,
        accept: impl FnMut(ColliderRef) -> bool,
    ) -> Option<(ColliderRef<'_>, Hit)> {
        let mut nearest: Option<(ColliderRef, Hit)> = None;
        // Ties go by collider and part, so that the shape of the trees does not decide them.
        let rank =
            |(collider, hit): (ColliderRef, Hit)| (hit.distance, collider.slot.index(), hit.child);
        let found = |collider, hit| {
            let best = nearest.filter(|&best| rank(best) <= rank((collider, hit)));
            nearest.insert(best.unwrap_or((collider, hit))).1.distance
        };
        self.search(probe, accept, found);
        nearest
    }

    /// The nearest hit on each collider that `accept` lets through, the nearest first.
    pub fn probe_all(
        &self,
        probe: &Probe,
        accept: impl FnMut(ColliderRef) -> bool,
    ) -> Vec<(ColliderRef<'_>, Hit)> {
        let mut hits = Vec::new();
        let found = |collider, hit| {
            hits.push((collider, hit));
            probe.limit
        };
        self.search(probe, accept, found);
        let slot = |(collider, _): &(ColliderRef, Hit)| collider.slot.index();
        let nearer = |a: &(_, Hit), b: &(_, Hit)| a.1.distance.total_cmp(&b.1.distance);
        hits.sort_by(|a, b| {
            slot(a).cmp(&slot(b)).then(nearer(a, b)).then(a.1.child.cmp(&b.1.child))
        });
        hits.dedup_by_key(|hit| slot(hit));
        hits.sort_by(nearer);
        hits
    }

    /// Runs the search that [`Hits`] describes, unless the probe is invalid.
    #[inline]
    fn search<'w>(
        &'w self,
        probe: &Probe,
        accept: impl FnMut(ColliderRef) -> bool,
        found: impl FnMut(ColliderRef<'w>, Hit) -> f32,
    ) {
        if probe.is_valid() {
            let (scene, (probe, position)) = (&self.scene, &probe.centered());
            probe.with_tree_query(Hits { scene, probe, position: *position, accept, found });
        }
    }
}
