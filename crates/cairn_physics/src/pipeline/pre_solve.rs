//! The pre-solve hook: the user's say in a contact, between the narrow phase and the solver.
//!
//! Contacts are handed out and taken back as data. So no user code runs inside a stage or on a
//! helper thread, and a hook can query the world while it decides.
//!
//! A contact is made of *pairs* of nearby shapes. This stage writes the pairs that have a hook, and
//! their manifolds. `finish` also links them into the constraint graph, which may merge and wake
//! islands. A contact is *accepted* if the user leaves it as it was.
//!
//! The file also holds `adjust`, which edits and relinks a contact without a hook, and
//! [`GapRates`], which lets the manifolds of a hook be put back in time. A *kernel* is the solver's
//! routine for a manifold, and a manifold without points has none.

use glam::{Vec3A, Vec4};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::collision::{self, MAX_POINTS, Manifold, Pair, PairKind, Pairs};
use crate::error::{Error, check_range, check_vector};
use crate::limits::{MAX_COORDINATE, MAX_SPEED};
use crate::math::Norm;
use crate::pool::{Handle, Slot};
use crate::scene::Scene;
use crate::scene::contacts::{self, Contact, ContactManifold, Sides};

type Slots = SmallVec<[Slot<Pair>; 4]>;

/// The state of the hook within one step.
#[derive(Clone, Default)]
pub(crate) struct PreSolve {
    /// The pairs that the solver gets once the user has had a say.
    pending: Vec<Slot<Pair>>,
    /// The pairs that the user has modified or accepted in this step. The next step asks again.
    decided: Vec<Handle>,
    pub gap_rates: GapRates,
}

impl PreSolve {
    /// Forgets the decisions of the last step. This comes before the narrow phase.
    pub fn reset(&mut self, pairs: &mut Pairs) {
        for handle in self.decided.drain(..) {
            if let Some(slot) = pairs.pool.resolve(handle) {
                (pairs.pool[slot].has_hook, pairs.pool[slot].is_modified) = (true, false);
            }
        }
        self.pending.clear();
        self.gap_rates.0.clear();
    }

    /// Holds a pair back from the solver until the user has had a say.
    pub fn offer(&mut self, pair: Slot<Pair>) {
        self.pending.push(pair);
    }

    /// The pending contacts that have points or a sensor.
    pub fn contacts(&self, scene: &Scene) -> Vec<Contact> {
        let pairs = self.pending.iter().copied().filter(|&pair| has_hook(&scene.pairs, pair));
        let mut contacts = contacts::gather(scene, pairs);
        contacts.retain(|contact| contact.sensor || !contact.manifolds.is_empty());
        contacts
    }

    /// Removes the points of a pending contact for this step, and keeps any sensor in it from
    /// reporting an overlap.
    pub fn reject(&mut self, scene: &mut Scene, contact: &Contact) {
        let pairs = self.pending_pairs(scene, contact);
        for slot in manifold_slots(&scene.pairs, &pairs) {
            if let PairKind::Sensor { muted, .. } = &mut scene.pairs.pool[slot].kind {
                *muted = true;
            }
            clear_manifold(&mut scene.pairs, slot);
        }
        self.mark_modified(&mut scene.pairs, &pairs);
    }

    /// Replaces the manifolds of a pending contact with the ones in `contact`, for this step.
    pub fn amend(&mut self, scene: &mut Scene, contact: &Contact) -> Result<(), Error> {
        contact.manifolds.iter().try_for_each(check_manifold)?;
        let pairs = self.pending_pairs(scene, contact);
        let offered = contacts::gather(scene, pairs.iter().copied());
        if offered.first().is_none_or(|offered| offered.manifolds != contact.manifolds) {
            self.mark_modified(&mut scene.pairs, &pairs);
        }
        for slot in manifold_slots(&scene.pairs, &pairs) {
            let sign = Sides::of(scene, slot).sign;
            match contact.manifolds.iter().find(|it| it.slot == slot && !it.points.is_empty()) {
                Some(edit) if scene.pairs.pool[slot].kernel.is_some() => {
                    write_manifold(&mut scene.pairs, edit, sign)
                }
                _ => clear_manifold(&mut scene.pairs, slot),
            }
        }
        Ok(())
    }

    /// Links the pending contacts into the constraint graph. Two colliders whose contact the user
    /// has left as it was count as having no hook for the rest of the step.
    pub fn finish(&mut self, scene: &mut Scene) {
        let is_accepted = |&&pair: &&Slot<Pair>| {
            has_hook(&scene.pairs, pair)
                && scene.pairs.has_points(pair)
                && !scene.pairs.pool[pair].is_modified
        };
        let accepted = self.pending.iter().filter(is_accepted);
        let accepted: FxHashSet<_> = accepted.map(|&pair| Sides::of(scene, pair).ids()).collect();
        while let Some(pair) = self.pending.pop() {
            if !has_hook(&scene.pairs, pair) {
                continue;
            }
            if accepted.contains(&Sides::of(scene, pair).ids()) {
                scene.pairs.pool[pair].has_hook = false;
                self.decided.push(scene.pairs.pool.handle(pair));
            }
            for slot in manifold_slots(&scene.pairs, &[pair]) {
                scene.relink(slot);
                self.gap_rates.0.insert(slot, GapRate::default());
            }
        }
    }

    /// The pairs of a contact that are still pending. An edit since the contact was handed out may
    /// have removed some pairs, and given their slots to other colliders.
    fn pending_pairs(&self, scene: &Scene, contact: &Contact) -> Slots {
        let is_pending = |&pair: &Slot<Pair>| {
            !self.pending.is_empty()
                && has_hook(&scene.pairs, pair)
                && Sides::of(scene, pair).colliders == contact.sides
        };
        contact.pairs.iter().copied().filter(is_pending).collect()
    }

    /// Notes that the user has changed these pairs, so that CCD leaves them alone in this step.
    fn mark_modified(&mut self, pairs: &mut Pairs, slots: &[Slot<Pair>]) {
        for &slot in slots {
            pairs.pool[slot].is_modified = true;
            self.decided.push(pairs.pool.handle(slot));
        }
    }
}

/// Writes the manifolds of a contact that needs no hook. Its pairs become stale, so that the next
/// run of the narrow phase undoes the changes.
pub(crate) fn adjust(scene: &mut Scene, contact: &Contact) -> Result<(), Error> {
    contact.manifolds.iter().try_for_each(check_manifold)?;
    for &pair in &contact.pairs {
        if !scene.pairs.pool.contains(pair) || Sides::of(scene, pair).colliders != contact.sides {
            continue;
        }
        let sign = Sides::of(scene, pair).sign;
        let spins = scene.proxies_of(pair).iter().any(|proxy| proxy.spin_speed > 0.0);
        for slot in manifold_slots(&scene.pairs, &[pair]) {
            let edit = contact.manifolds.iter().find(|it| it.slot == slot && !it.points.is_empty());
            if let Some(edit) = edit.filter(|_| scene.pairs.pool[slot].kernel.is_some()) {
                // At a single point, only the extended kernel's friction allows for two bodies that
                // rotate together, as on a turntable.
                scene.pairs.pool[slot].is_extended |= spins && edit.friction > 0.0;
                write_manifold(&mut scene.pairs, edit, sign);
                scene.relink(slot);
            }
        }
        scene.pairs.pool[pair].slack = Pair::STALE;
    }
    Ok(())
}

/// Whether a pair still exists, and has a hook that has not accepted it in this step.
fn has_hook(pairs: &Pairs, pair: Slot<Pair>) -> bool {
    pairs.pool.contains(pair) && pairs.pool[pair].has_hook
}

/// The slots of these pairs' manifolds: each pair's own, and the extra ones of a mesh pair.
fn manifold_slots(pairs: &Pairs, slots: &[Slot<Pair>]) -> Slots {
    slots.iter().flat_map(|&pair| pairs.manifold_slots(pair)).collect()
}

/// Removes a manifold's points, and with them its kernel.
fn clear_manifold(pairs: &mut Pairs, slot: Slot<Pair>) {
    pairs.pool[slot].kernel = None;
    pairs.manifolds[slot.index()].clear();
}

/// Copies the user's version of a manifold to the engine's. `sign` is −1 if the user sees the
/// pair's [`Sides`] in reverse order, and otherwise 1.
fn write_manifold(pairs: &mut Pairs, edit: &ContactManifold, sign: f32) {
    let (pair, manifold) = (&mut pairs.pool[edit.slot], &mut pairs.manifolds[edit.slot.index()]);
    let points = edit.points.iter();
    let points: SmallVec<[_; MAX_POINTS]> = points
        .map(|it| collision::ContactPoint { position: it.arm, gap: -it.penetration })
        .collect();
    let center_to_center = manifold.offset + manifold.normal * manifold.state.least_gap();
    manifold.set_points(Vec3A::from(edit.normal).unit() * sign, center_to_center, &points);
    let coefficients = &mut manifold.coefficients;
    // The user sees only sliding friction. A change to it sets static friction too.
    if edit.friction != coefficients.dynamic_friction {
        coefficients.static_friction = edit.friction;
        coefficients.dynamic_friction = edit.friction;
    }
    coefficients.restitution = edit.restitution;
    manifold.extended.surface_velocity = Vec3A::from(edit.tangent_velocity) * sign;
    pair.is_extended |= manifold.has_surface_velocity();
    pair.choose_kernel(points.len());
}

fn check_manifold(manifold: &ContactManifold) -> Result<(), Error> {
    check_range("contact point count", manifold.points.len(), 0..=MAX_POINTS)?;
    check_range("length of the contact normal", manifold.normal.length(), 1e-6..=1e6)?;
    check_range("contact friction", manifold.friction, 0.0..=1e6)?;
    check_range("contact restitution", manifold.restitution, 0.0..=1.0)?;
    check_vector("tangent velocity", manifold.tangent_velocity, MAX_SPEED)?;
    let range = -0.1 * MAX_COORDINATE..=0.1 * MAX_COORDINATE;
    let mut penetrations = manifold.points.iter().map(|point| point.penetration);
    penetrations.try_for_each(|depth| check_range("penetration", depth, range.clone()))
}

/// How fast the last solve changed the gaps of each manifold that went through the hook.
///
/// When a body is put back in time, as by CCD, the narrow phase cannot make such a manifold again
/// without losing the user's changes. So its gaps are run backwards at these rates.
#[derive(Clone, Debug, Default)]
pub(crate) struct GapRates(FxHashMap<Slot<Pair>, GapRate>);

#[derive(Clone, Debug, Default)]
struct GapRate {
    /// The gaps before the solve, in metres.
    start: Vec4,
    /// Each gap's rate of change in m/s, from the last solve that changed the gaps.
    rate: Vec4,
}

impl GapRates {
    /// Notes the gaps before a solve is committed.
    pub fn note_start(&mut self, manifolds: &[Manifold]) {
        self.0.iter_mut().for_each(|(pair, it)| it.start = manifolds[pair.index()].state.gaps);
    }

    /// Notes the rates after a solve of `dt` seconds has been committed.
    pub fn note_end(&mut self, manifolds: &[Manifold], dt: f32) {
        for (pair, GapRate { start, rate }) in &mut self.0 {
            let change = manifolds[pair.index()].state.gaps - *start;
            if change != Vec4::ZERO {
                *rate = change / dt;
            }
        }
    }

    /// Takes a manifold back in time by `seconds`. A second call, for its other body, does nothing.
    pub fn rewind(&mut self, slot: Slot<Pair>, manifold: &mut Manifold, seconds: f32) {
        if let Some(GapRate { rate, .. }) = self.0.get_mut(&slot) {
            manifold.state.gaps -= std::mem::take(rate) * seconds;
        }
    }
}
