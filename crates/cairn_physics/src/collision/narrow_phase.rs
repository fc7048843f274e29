//! Brings the manifold of every awake pair up to date.

use arrayvec::ArrayVec;
use glam::{Vec3, Vec3A};
use smallvec::SmallVec;

use super::crowd;
use super::encounter::{Encounter, Patch};
use super::geometry::{ContactPoints, Query, reduce};
use super::patches::{Overlap, PatchFinder};
use super::seam::{Surroundings, faces_of_solid, smoothed_points};
use super::{Attachments, BroadPhase, Manifold, Pair, PairKind, Pairs, Prediction, Proxy};
use crate::collider::Collider;
use crate::material::{Coefficients, ExtendedMaterial};
use crate::math::{Placement, best_by};
use crate::parallel::Team;
use crate::pool::{Pool, Slot, SlotSet};
use crate::shape::{Convex, Geometry};
use crate::simd::prefetch;
use crate::tuning::MANIFOLD_REUSE;

const BLOCK: usize = 256;

/// A pair that reports impacts keeps its manifold for this share of the usual distance.
const TIMED_REUSE: f32 = 0.1;

/// What must be done about a pair afterwards, by one thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PairChange {
    /// The proxies are no longer near.
    Separated,
    /// Neither proxy is awake.
    Asleep,
    /// The manifold gained its first point or lost its last, or needs another kernel.
    KernelChanged,
    /// The user has a say before the solver sees it.
    NeedsHook,
}

/// What the narrow phase reads.
#[derive(Clone, Copy)]
pub(crate) struct NarrowPhaseInput<'a> {
    pub proxies: &'a Pool<Proxy>,
    pub awake: &'a SlotSet<Proxy>,
    pub colliders: &'a Pool<Collider>,
    pub attachments: &'a Attachments,
    pub broad_phase: &'a BroadPhase,
    pub prediction: Prediction,
}

/// Working memory.
#[derive(Debug, Default)]
pub(crate) struct NarrowPhase {
    /// One for each block of pairs, so that no order depends on threads.
    blocks: Vec<Block>,
    earlier: Vec<Manifold>,
    /// Each after the key that it is sorted by.
    changes: Vec<([u32; 3], Slot<Pair>, PairChange)>,
}

impl Clone for NarrowPhase {
    fn clone(&self) -> Self {
        Self::default()
    }
}

#[derive(Debug, Default)]
struct Block {
    changes: Vec<(Slot<Pair>, PairChange)>,
    /// The mesh pairs that were examined, each with the number of its `patches`. They may need more
    /// slots, so one thread fills in their manifolds.
    meshes: Vec<(Slot<Pair>, usize)>,
    patches: Vec<Patch>,
    finder: PatchFinder,
}

impl NarrowPhase {
    pub fn run(&mut self, team: Team, pairs: &mut Pairs, sources: NarrowPhaseInput) {
        self.blocks.resize_with(pairs.manifolds.len().div_ceil(BLOCK), Block::default);
        let tables =
            pairs.pool.slots_mut().chunks_mut(BLOCK).zip(pairs.manifolds.chunks_mut(BLOCK));
        let members = &pairs.awake;
        team.for_each(
            tables.zip(&mut self.blocks).enumerate(),
            |(index, ((pairs, manifolds), block))| {
                block.changes.clear();
                // In two passes, so that the manifolds have arrived by the second.
                let mut due = ArrayVec::<_, BLOCK>::new();
                for (i, slot) in members.iter_chunk(index * BLOCK, BLOCK) {
                    if block.is_due(slot, &mut pairs[i], &sources) {
                        pairs[i].kernel.inspect(|_| prefetch(&manifolds[i]));
                        due.push((i, slot));
                    }
                }
                for (i, slot) in due {
                    block.examine(slot, &mut pairs[i], &mut manifolds[i], &sources);
                }
            },
        );

        for Block { changes, meshes, patches, .. } in &mut self.blocks {
            let mut rest = &patches[..];
            for (pair, count) in meshes.drain(..) {
                let own = rest.split_off(..count).unwrap_or_default();
                sources.fill_family(pairs, pair, own, &mut self.earlier, changes);
            }
            patches.clear();
        }

        let changes = self.blocks.iter().flat_map(|block| &block.changes).zip(0..);
        self.changes.clear();
        self.changes.extend(changes.map(|(&(slot, change), index)| {
            let [a, b] = pairs.pool[slot].proxies.map(|proxy| proxy.index() as u32);
            ([a, b, index], slot, change)
        }));
        self.changes.sort_unstable_by_key(|&(key, ..)| key);
    }

    /// In the order of their proxies. That decides the order of an island's links, and so its result, whereas the
    /// slots of its pairs depend on all other islands.
    pub fn changes(&self) -> impl Iterator<Item = (Slot<Pair>, PairChange)> {
        self.changes.iter().map(|&(_, slot, change)| (slot, change))
    }
}

impl Block {
    /// Whether a pair must be examined again.
    #[inline]
    fn is_due(&mut self, slot: Slot<Pair>, pair: &mut Pair, sources: &NarrowPhaseInput) -> bool {
        let [a, b] = pair.proxies;
        let both = [&sources.proxies[a], &sources.proxies[b]];
        let rests =
            !sources.awake.contains(b) && !sources.awake.contains(a) && pair.slack != Pair::STALE;
        let parted = !both[0].is_near(both[1]);
        if parted || rests {
            self.changes
                .push((slot, if parted { PairChange::Separated } else { PairChange::Asleep }));
            return false;
        }
        if pair.has_hook {
            self.changes.push((slot, PairChange::NeedsHook));
            pair.slack = Pair::STALE;
        }
        !pair.is_cache_valid(both, sources.prediction.dt)
    }

    #[inline]
    fn examine(
        &mut self,
        slot: Slot<Pair>,
        pair: &mut Pair,
        manifold: &mut Manifold,
        sources: &NarrowPhaseInput,
    ) {
        let both = pair.proxies.map(|proxy| &sources.proxies[proxy]);
        match (pair.kind, &both[0].geometry, &both[1].geometry) {
            (PairKind::Sensor { inside, .. }, ..) => {
                pair.kind = PairKind::Sensor { inside, muted: false }
            }
            (_, Geometry::Convex(first), Geometry::Convex(second)) => {
                let kernel = pair.kernel;
                sources.examine(pair, manifold, both, [first, second]);
                if pair.kernel != kernel && !pair.has_hook {
                    self.changes.push((slot, PairChange::KernelChanged));
                }
            }
            _ => {
                let (encounter, before) =
                    (Encounter::with_mesh(both, sources.prediction), self.patches.len());
                let last = match pair.slack {
                    // It may have been put back to where it was last examined.
                    Pair::STALE => Overlap::from_hint(pair.hint),
                    _ => pair.kernel.map(|_| Overlap {
                        normal: both[0].pose.rotation.conjugate() * manifold.normal,
                        depth: -manifold.state.least_gap(),
                    }),
                };
                self.finder.find(&encounter, sources.surroundings(), last, |patch| {
                    self.patches.push(patch)
                });
                let deepest = self
                    .patches
                    .get(before)
                    .map(|it| Overlap { normal: it.normal, depth: -it.least_gap() });
                pair.hint = Overlap::to_hint(deepest, encounter.size);
                self.meshes.push((slot, self.patches.len() - before));
                pair.cache_poses(both);
                pair.slack = reuse(pair, &encounter);
            }
        }
    }
}

/// How far a pair may move before its manifold is made again.
#[inline]
fn reuse(pair: &Pair, encounter: &Encounter) -> f32 {
    let distance =
        MANIFOLD_REUSE * encounter.size * if pair.reports_impacts { TIMED_REUSE } else { 1.0 };
    // What was found for one motion does not hold once that has stopped.
    if encounter.motion() < distance { distance } else { 0.0 }
}

impl NarrowPhaseInput<'_> {
    fn surroundings(&self) -> Surroundings<'_> {
        let Self { broad_phase, proxies, attachments, .. } = *self;
        Surroundings { broad_phase, proxies, attachments }
    }

    #[inline]
    fn examine(
        &self,
        pair: &mut Pair,
        manifold: &mut Manifold,
        both: [&Proxy; 2],
        [first, second]: [&Convex; 2],
    ) {
        let encounter = Encounter::new(both, self.prediction);
        let Encounter { mut placement, size, path, .. } = encounter;
        if placement.position == Vec3A::ZERO {
            placement.position =
                both[0].pose.rotation.conjugate() * crowd::nudge(pair.proxies) * size;
        }
        let query = Query { first, second, placement, size, range: encounter.range() };
        let now = query.separation(pair.hint.into());
        let stale = pair.slack == Pair::STALE;
        pair.hint = now.normal.into();
        pair.cache_poses(both);

        let (mut patch, mut shift) =
            (Patch { normal: now.normal, points: ContactPoints::new() }, Vec3A::ZERO);
        if let Some(mut meeting) = encounter.meet(query, now, path, [&Placement::IDENTITY; 2]) {
            if let Some(time) = meeting.turning {
                meeting = encounter.meet_after(time, &meeting);
            }
            let mut points = meeting.query.points(&meeting.separation, encounter.reach(&meeting));
            if both[0].has_seams
                && let Some((deepest, _)) = best_by(&points, |point| -point.gap)
            {
                let faces = |spot, near| {
                    faces_of_solid(first, meeting.query.placement.position, spot, near)
                };
                if let Some(smooth) = self.surroundings().smooth(
                    both,
                    &Placement::IDENTITY,
                    (&meeting, deepest),
                    faces,
                ) {
                    meeting.separation = smooth;
                    let all = smoothed_points(&meeting, encounter.reach(&meeting), &points);
                    points = reduce(&all, smooth.normal, size);
                }
            }
            patch = Patch { normal: meeting.separation.normal, points };
            shift = match meeting.turning {
                Some(time) => encounter.rewind_turning(time, &mut patch),
                None => {
                    patch
                        .points
                        .iter_mut()
                        .for_each(|point| *point = encounter.rewind(&meeting, *point));
                    meeting.shift.reject_from_normalized(patch.normal)
                }
            };
        }
        if patch.points.is_empty() {
            pair.slack = now.gap - encounter.skin - self.prediction.margin(size);
            if pair.kernel.take().is_some() {
                manifold.clear();
            }
            return;
        }
        pair.slack = reuse(pair, &encounter);
        self.fill(pair, manifold, both, patch, shift, stale);
    }

    /// Gives a manifold new points. By the time that they meet, the second proxy has moved by `shift`, besides
    /// closing the gap.
    #[inline]
    fn fill(
        &self,
        pair: &mut Pair,
        manifold: &mut Manifold,
        both @ [a, b]: [&Proxy; 2],
        patch: Patch,
        shift: Vec3A,
        stale: bool,
    ) {
        let Patch { normal, mut points } = patch;
        let (turn, arm_of_first) = (a.pose.rotation, a.pose.position - b.center);
        let centers = b.center - a.center + turn * shift;
        points.iter_mut().for_each(|point| point.position = turn * point.position + arm_of_first);
        manifold.set_points(turn * normal, centers, &points);
        manifold.measure_speeds(both);
        if self.prediction.swept
            && a.spin > 0.0
            && a.carries(b)
            && manifold.state.least_gap() < self.prediction.margin(b.size)
        {
            manifold.advance_to_midstep(both, self.prediction.dt);
        }

        let desc = |proxy: &Proxy| &self.colliders[proxy.collider].desc;
        if pair.kernel.is_none() || stale {
            let [first, second] = both.map(|proxy| &desc(proxy).material);
            manifold.coefficients = Coefficients::between(first, second, a.size.min(b.size));
            manifold.extended = ExtendedMaterial::between(first, second);
            pair.has_surface_velocity =
                [first, second].iter().any(|material| material.surface_velocity != Vec3::ZERO);
            pair.is_extended =
                pair.has_surface_velocity || manifold.extended != ExtendedMaterial::default();
        }
        if pair.has_surface_velocity {
            let belt = |proxy: &Proxy| {
                let body = proxy.pose.rotation * proxy.local.rotation.conjugate();
                body * desc(proxy).pose.rotation
                    * Vec3A::from(desc(proxy).material.surface_velocity)
            };
            manifold.extended.surface_velocity = belt(b) - belt(a);
        }
        pair.choose_kernel(points.len());
    }

    /// Gives each patch of a mesh pair a slot, and the forces of the earlier manifold most like it.
    fn fill_family(
        &self,
        pairs: &mut Pairs,
        head: Slot<Pair>,
        patches: &[Patch],
        earlier: &mut Vec<Manifold>,
        changes: &mut Vec<(Slot<Pair>, PairChange)>,
    ) {
        pairs.reserve_manifolds(head, patches.len());
        let family: SmallVec<[_; 16]> = pairs.manifold_slots(head).collect();
        let (both, reviewed) =
            (pairs.pool[head].proxies.map(|proxy| &self.proxies[proxy]), pairs.pool[head].has_hook);
        let loaded = family.iter().map(|slot| &pairs.manifolds[slot.index()]);
        earlier.clear();
        earlier
            .extend(loaded.filter(|manifold| manifold.state.forces.element_sum() > 0.0).cloned());

        for (index, slot) in family.into_iter().enumerate() {
            let (pair, manifold) = (&mut pairs.pool[slot], &mut pairs.manifolds[slot.index()]);
            let kernel = pair.kernel.take();
            manifold.clear();
            if let Some(patch) = patches.get(index) {
                let normal = both[0].pose.rotation * patch.normal;
                let alike = best_by(0..earlier.len(), |&i| earlier[i].normal.dot(normal));
                if let Some((i, 0.95..)) = alike {
                    *manifold = earlier.remove(i);
                    manifold.state.resistance.w = 0.0;
                }
                self.fill(pair, manifold, both, patch.clone(), Vec3A::ZERO, true);
            }
            if pair.kernel != kernel && !reviewed {
                changes.push((slot, PairChange::KernelChanged));
            }
        }
    }
}
