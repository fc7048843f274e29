//! The narrow phase: brings the manifold of every awake pair up to date.
//!
//! It reads a [`NarrowPhaseInput`], and writes the pairs and their manifolds. Whatever else must
//! change is listed as a [`PairChange`] for the caller.
//!
//! A *patch* is a set of contact points with one normal, from which a manifold is made. A *kernel*
//! is the solver's routine for one kind of manifold, and a *stale* pair is new or has been edited.
//! A pair's *slack* is how far it may move before it is examined again, and its *hint* is the
//! normal that was last found, times the depth if the pair has a mesh. Such a pair has a manifold
//! for each patch, each in a slot of the table of pairs.

use arrayvec::ArrayVec;
use glam::{Vec3, Vec3A};
use smallvec::SmallVec;

use super::crowd;
use super::geometry::{ContactPoints, ConvexQuery, reduce};
use super::patches::{DeepestContact, PatchFinder};
use super::seam::{Surroundings, faces_of_solid};
use super::speculative::{ContactInstant, PairMotion, Patch};
use super::{Attachments, BroadPhase, Manifold, Pair, PairKind, Pairs, Prediction, Proxy};
use crate::collider::Collider;
use crate::material::{Coefficients, ExtendedMaterial};
use crate::math::{Placement, best_by};
use crate::parallel::Team;
use crate::pool::{CHUNK_SIZE, Pool, Slot, SlotSet};
use crate::shape::{Convex, Geometry};
use crate::simd::{PREFETCH_DISTANCE, prefetch};
use crate::tuning::MAX_MANIFOLD_DRIFT;
use crate::{BodyKind, MaterialIndices};

/// A pair that reports impacts keeps its manifold for this fraction of the usual
/// [`reuse_distance`].
const IMPACT_REUSE_FACTOR: f32 = 0.1;

/// A patch takes over the forces of an earlier manifold if the cosine between their normals is at
/// least this.
const MIN_WARM_START_COSINE: f32 = 0.95;

/// What is subtracted from the cosine between a patch and an earlier manifold if their materials
/// differ, so that patches side by side keep their own forces.
const OTHER_MATERIAL_PENALTY: f32 = 0.01;

/// What the caller must do about a pair after the narrow phase, on one thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PairChange {
    /// The proxies are no longer near.
    Separated,
    /// Neither proxy is awake.
    Asleep,
    /// The manifold gained its first point or lost its last, or needs another kernel. A pair with
    /// a hook reports `NeedsHook` instead.
    KernelChanged,
    /// The pre-solve hook must see the pair before the solver does.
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
    /// The length of the step, and the margin within which speculative contacts are made.
    pub prediction: Prediction,
}

/// The narrow phase's scratch space, and the changes that it last found.
#[derive(Debug, Default)]
pub(crate) struct NarrowPhase {
    /// The results for each block of pairs, kept apart so that no order depends on threads.
    blocks: Vec<Block>,
    /// The manifolds of one mesh pair that carried a force, kept while its new patches take over
    /// their forces.
    earlier: Vec<(Manifold, MaterialIndices)>,
    /// Each change as its sort key, its pair and its kind. The key is the pair's proxies and then
    /// the order of finding.
    changes: Vec<(u128, Slot<Pair>, PairChange)>,
}

/// A clone starts empty, since no run needs anything from the one before.
impl Clone for NarrowPhase {
    fn clone(&self) -> Self {
        Self::default()
    }
}

/// The results and scratch space of one block of pairs.
#[derive(Debug, Default)]
struct Block {
    changes: Vec<(Slot<Pair>, PairChange)>,
    /// The mesh pairs that were examined, each with the number of its `patches`. They may need more
    /// slots, so their manifolds are filled afterwards on one thread.
    meshes: Vec<(Slot<Pair>, usize)>,
    /// The patches of all of `meshes`, in order.
    patches: Vec<Patch>,
    finder: PatchFinder,
}

impl NarrowPhase {
    /// Examines every awake pair whose manifold is out of date.
    pub fn run(&mut self, team: Team, pairs: &mut Pairs, input: NarrowPhaseInput) {
        let Pairs { pool, manifolds, awake, .. } = pairs;
        let count = awake.chunk_count();
        self.blocks.resize_with(self.blocks.len().max(count), Block::default);
        let tables = awake.chunks_of(pool.slots_mut()).zip(awake.chunks_of(manifolds));
        let blocks = awake.chunks().zip(tables).zip(&mut self.blocks);
        team.for_each(blocks, |((members, (pairs, manifolds)), block)| {
            block.update(members.collect(), pairs, manifolds, &input);
        });

        for Block { changes, meshes, patches, .. } in &mut self.blocks[..count] {
            let mut rest = &mut patches[..];
            for (pair, count) in meshes.drain(..) {
                let own = rest.split_off_mut(..count).unwrap_or_default();
                input.fill_mesh_manifolds(pairs, pair, own, &mut self.earlier, changes);
            }
            patches.clear();
        }

        let changes = self.blocks[..count].iter().flat_map(|block| &block.changes).zip(0..);
        self.changes.clear();
        self.changes.extend(changes.map(|(&(slot, change), index): (_, u32)| {
            let [a, b] = pairs.pool[slot].proxies.map(|proxy| proxy.index() as u128);
            (a << 64 | b << 32 | u128::from(index), slot, change)
        }));
        self.changes.sort_unstable_by_key(|&(key, ..)| key);
    }

    /// The changes of the last run, ordered by the pairs' proxies. This order decides the order of
    /// an island's constraints, and so the island's result. The pairs' slots would not do, since
    /// they depend on all other islands.
    pub fn changes(&self) -> impl Iterator<Item = (Slot<Pair>, PairChange)> {
        self.changes.iter().map(|&(_, slot, change)| (slot, change))
    }
}

impl Block {
    /// Brings the pairs in these `slots` up to date. The tables hold one chunk of slots.
    fn update(
        &mut self,
        mut slots: ArrayVec<Slot<Pair>, CHUNK_SIZE>,
        pairs: &mut [Pair],
        manifolds: &mut [Manifold],
        input: &NarrowPhaseInput,
    ) {
        self.changes.clear();
        self.keep_due(&mut slots, pairs, input);
        for (i, &slot) in slots.iter().enumerate() {
            if let Some(next) = slots.get(i + PREFETCH_DISTANCE).map(|next| next.offset_in_chunk())
            {
                pairs[next].proxies.iter().for_each(|&it| prefetch(&input.proxies[it]));
                prefetch(&manifolds[if pairs[next].kernel.is_some() { next } else { 0 }]);
            }
            let offset = slot.offset_in_chunk();
            self.examine(slot, &mut pairs[offset], &mut manifolds[offset], input);
        }
    }

    /// Keeps those of the `slots` whose pairs must be examined again.
    #[inline]
    fn keep_due(
        &mut self,
        slots: &mut ArrayVec<Slot<Pair>, CHUNK_SIZE>,
        pairs: &mut [Pair],
        input: &NarrowPhaseInput,
    ) {
        let mut count = 0;
        for i in 0..slots.len() {
            prefetch(
                pairs.as_ptr().wrapping_add(slots[i].offset_in_chunk() + 8 * PREFETCH_DISTANCE),
            );
            if let Some(&next) = slots.get(i + 2 * PREFETCH_DISTANCE) {
                pairs[next.offset_in_chunk()]
                    .proxies
                    .iter()
                    .for_each(|&it| input.proxies[it].prefetch_motion());
            }
            // The answer is as good as random, so no branch depends on it.
            let slot = slots[i];
            slots[count] = slot;
            count += usize::from(self.is_due(slot, &mut pairs[slot.offset_in_chunk()], input));
        }
        slots.truncate(count);
    }

    /// Whether a pair must be examined again. Also records a pair that has separated, has fallen
    /// asleep or needs its hook.
    #[inline]
    fn is_due(&mut self, slot: Slot<Pair>, pair: &mut Pair, input: &NarrowPhaseInput) -> bool {
        let [a, b] = pair.proxies;
        let both = [&input.proxies[a], &input.proxies[b]];
        let is_asleep =
            !input.awake.contains(b) && !input.awake.contains(a) && pair.slack != Pair::STALE;
        let has_separated = !both[0].is_near(both[1]);
        if has_separated || is_asleep {
            self.changes.push((
                slot,
                if has_separated { PairChange::Separated } else { PairChange::Asleep },
            ));
            return false;
        }
        if pair.has_hook {
            self.changes.push((slot, PairChange::NeedsHook));
            pair.slack = Pair::STALE;
        }
        !pair.is_cache_valid(both, input.prediction.dt)
    }

    /// Updates the manifold of a convex pair, or finds the patches of a mesh pair.
    #[inline]
    fn examine(
        &mut self,
        slot: Slot<Pair>,
        pair: &mut Pair,
        manifold: &mut Manifold,
        input: &NarrowPhaseInput,
    ) {
        let both = pair.proxies.map(|proxy| &input.proxies[proxy]);
        match (pair.kind, &both[0].geometry, &both[1].geometry) {
            // A sensor's overlap is tested after the solve. `muted` hides that overlap, and is
            // cleared here so that the pre-solve hook decides anew in each step.
            (PairKind::Sensor { inside, .. }, ..) => {
                pair.kind = PairKind::Sensor { inside, muted: false }
            }
            (_, Geometry::Convex(first), Geometry::Convex(second)) => {
                let kernel = pair.kernel;
                input.examine_convex(pair, manifold, both, [first, second]);
                if pair.kernel != kernel && !pair.has_hook {
                    self.changes.push((slot, PairChange::KernelChanged));
                }
            }
            _ => {
                let (mut motion, before) =
                    (PairMotion::with_mesh(both, input.prediction), self.patches.len());
                motion.materials =
                    both.map(|it| input.colliders[it.collider].desc.triangle_materials.as_deref());
                let last = match pair.slack {
                    // The bodies of a stale pair may have been put back to where it was last
                    // examined. The hint holds the deepest contact there.
                    Pair::STALE => DeepestContact::from_hint(pair.hint),
                    _ => pair.kernel.map(|_| DeepestContact {
                        normal: both[0].rotation.conjugate() * manifold.normal,
                        depth: -manifold.state.least_gap(),
                    }),
                };
                self.finder
                    .find(&motion, input.surroundings(), last, |patch| self.patches.push(patch));
                let deepest = self.patches.get(before).map(|patch| DeepestContact {
                    normal: patch.normal,
                    depth: -patch.least_gap(),
                });
                pair.hint = DeepestContact::to_hint(deepest, motion.size);
                self.meshes.push((slot, self.patches.len() - before));
                pair.cache_poses(both);
                pair.slack = reuse_distance(pair, &motion);
            }
        }
    }
}

/// How far a pair may move before its manifold is made again, in metres. Zero means that it is made
/// again in the next step.
#[inline]
fn reuse_distance(pair: &Pair, motion: &PairMotion) -> f32 {
    let distance = MAX_MANIFOLD_DRIFT
        * motion.size
        * if pair.reports_impacts { IMPACT_REUSE_FACTOR } else { 1.0 };
    // Contacts that were predicted for a fast motion do not hold once it has stopped.
    if motion.max_motion() < distance { distance } else { 0.0 }
}

impl NarrowPhaseInput<'_> {
    fn surroundings(&self) -> Surroundings<'_> {
        let Self { broad_phase, proxies, attachments, .. } = *self;
        Surroundings { broad_phase, proxies, attachments }
    }

    /// Updates the manifold of two convex proxies, and the pair's hint, slack and kernel. The
    /// points are found at the instant of the step at which the proxies meet, corrected if they lie
    /// on a seam between flush colliders, and then taken back to the start of the step.
    #[inline]
    fn examine_convex(
        &self,
        pair: &mut Pair,
        manifold: &mut Manifold,
        both: [&Proxy; 2],
        [first, second]: [&Convex; 2],
    ) {
        let motion = PairMotion::new(both, self.prediction);
        let PairMotion { mut placement, size, path, .. } = motion;
        // Shapes at the very same place have no direction to part in, so each pair is given one.
        if placement.position == Vec3A::ZERO {
            placement.position =
                both[0].rotation.conjugate() * crowd::tie_break_offset(pair.proxies) * size;
        }
        let query = ConvexQuery { first, second, placement, size, range: motion.range() };
        let now = query.separation(pair.hint.into());
        let stale = pair.slack == Pair::STALE;
        pair.hint = now.normal.into();
        pair.cache_poses(both);

        let mut instant = ContactInstant::at_start(query, now, path);
        let mut patch =
            Patch { normal: now.normal, points: ContactPoints::new(), materials: [None; 2] };
        let mut shift = Vec3A::ZERO;
        if motion.advance(&mut instant, [&Placement::IDENTITY; 2]) {
            if let Some(time) = instant.rotating_toi {
                instant = motion.instant_at(time, &instant);
            }
            instant.query.add_contact_points(
                &instant.separation,
                motion.max_gap(&instant),
                &mut patch.points,
            );
            let viewpoint = instant.query.placement.position;
            if both[0].has_seams
                && let Some(corrected) = self.surroundings().correct_for_seam(
                    &motion,
                    &Placement::IDENTITY,
                    &mut instant,
                    &patch.points,
                    |spot, near| faces_of_solid(first, viewpoint, spot, near),
                )
            {
                patch.points = reduce(&corrected, instant.separation.normal, size);
            }
            patch.normal = instant.separation.normal;
            shift = match instant.rotating_toi {
                Some(time) => motion.rewind_rotating(time, &mut patch),
                None => {
                    patch
                        .points
                        .iter_mut()
                        .for_each(|point| *point = motion.rewind(&instant, *point));
                    instant.shift.reject_from_normalized(patch.normal)
                }
            };
        }
        if patch.points.is_empty() {
            // No point can appear until the gap has closed to the contact margin.
            pair.slack = now.gap - motion.skin - self.prediction.margin(size);
            if pair.kernel.take().is_some() {
                manifold.clear();
            }
            return;
        }
        pair.slack = reuse_distance(pair, &motion);
        self.fill_manifold(pair, manifold, both, &mut patch, shift, stale);
    }

    /// Gives a manifold the points of `patch`, and chooses its kernel. `shift` is how far the
    /// second proxy moves before the two meet, besides closing the gap. The patch and the shift are
    /// in the first proxy's frame, and the patch is left with the manifold's arms as its points.
    /// The materials are combined again if the pair is `stale` or had no points.
    #[inline]
    fn fill_manifold(
        &self,
        pair: &mut Pair,
        manifold: &mut Manifold,
        both @ [a, b]: [&Proxy; 2],
        patch: &mut Patch,
        shift: Vec3A,
        stale: bool,
    ) {
        let &mut Patch { normal, ref mut points, materials } = patch;
        let (turn, arm_of_first) = (a.rotation, a.pose_about(b.center).position);
        // The centre of a half-space may be far away, and matters only if it can turn. Otherwise
        // the point of its plane that is nearest to the second proxy stands in for the centre.
        let is_slid =
            a.is_unbounded() && a.kind != BodyKind::Dynamic && a.velocity.angular == Vec3A::ZERO;
        let centers = turn * shift + if is_slid { -arm_of_first } else { b.center - a.center };
        points.iter_mut().for_each(|point| point.position = turn * point.position + arm_of_first);
        manifold.set_points(turn * normal, centers, points);
        manifold.measure_speeds(both);
        // A turning platform or container takes the second proxy along, and the contact with it.
        if self.prediction.swept
            && a.spin_speed > 0.0
            && a.carries(b)
            && manifold.state.least_gap() < self.prediction.margin(b.size)
        {
            manifold.advance_to_midstep(both, self.prediction.dt);
        }

        let desc = |proxy: &Proxy| &self.colliders[proxy.collider].desc;
        let material = |side: usize| desc(both[side]).material_at(materials[side]);
        if pair.kernel.is_none() || stale {
            let [first, second] = [0, 1].map(material);
            pair.materials = materials;
            manifold.coefficients = Coefficients::between(first, second, a.size.min(b.size));
            manifold.extended = ExtendedMaterial::between(first, second);
            pair.has_surface_velocity =
                [first, second].iter().any(|material| material.surface_velocity != Vec3::ZERO);
            pair.is_extended =
                pair.has_surface_velocity || manifold.extended != ExtendedMaterial::default();
        }
        if pair.has_surface_velocity {
            let surface_velocity = |side: usize| {
                let proxy = both[side];
                let body = proxy.rotation * proxy.local_pose.rotation.conjugate();
                body * desc(proxy).pose.rotation * Vec3A::from(material(side).surface_velocity)
            };
            manifold.extended.surface_velocity = surface_velocity(1) - surface_velocity(0);
        }
        pair.choose_kernel(points.len());
    }

    /// Gives each patch of a mesh pair a slot, and the forces of the earlier manifold whose normal
    /// is most like its own. `head` is the pair's own slot, and `earlier` is scratch space.
    fn fill_mesh_manifolds(
        &self,
        pairs: &mut Pairs,
        head: Slot<Pair>,
        patches: &mut [Patch],
        earlier: &mut Vec<(Manifold, MaterialIndices)>,
        changes: &mut Vec<(Slot<Pair>, PairChange)>,
    ) {
        pairs.reserve_manifolds(head, patches.len());
        let slots: SmallVec<[_; 16]> = pairs.manifold_slots(head).collect();
        let (both, has_hook) =
            (pairs.pool[head].proxies.map(|proxy| &self.proxies[proxy]), pairs.pool[head].has_hook);
        let all =
            slots.iter().map(|&slot| (&pairs.manifolds[slot.index()], pairs.pool[slot].materials));
        let loaded = all.filter(|(manifold, _)| manifold.state.forces.element_sum() > 0.0);
        earlier.clear();
        earlier.extend(loaded.map(|(manifold, materials)| (manifold.clone(), materials)));

        for (index, slot) in slots.into_iter().enumerate() {
            let (pair, manifold) = (&mut pairs.pool[slot], &mut pairs.manifolds[slot.index()]);
            let kernel = pair.kernel.take();
            manifold.clear();
            if let Some(patch) = patches.get_mut(index) {
                let normal = both[0].rotation * patch.normal;
                let alike = best_by(0..earlier.len(), |&i| {
                    let (manifold, materials) = &earlier[i];
                    manifold.normal.dot(normal)
                        - OTHER_MATERIAL_PENALTY * f32::from(*materials != patch.materials)
                });
                if let Some((i, MIN_WARM_START_COSINE..)) = alike {
                    *manifold = earlier.remove(i).0;
                    // `w` holds the last step's normal impulse, which does not carry over.
                    manifold.state.resistance.w = 0.0;
                }
                self.fill_manifold(pair, manifold, both, patch, Vec3A::ZERO, true);
            }
            if pair.kernel != kernel && !has_hook {
                changes.push((slot, PairChange::KernelChanged));
            }
        }
    }
}
