//! Brings the manifold of every awake pair up to date.

use glam::{Vec3A, Vec4};

use super::geometry::{Placement, Query};
use super::{Horizon, Manifold, Pair, Pairs, Piece};
use crate::collider::Collider;
use crate::graph::Kernel;
use crate::material::Finish;
use crate::math::{max, min};
use crate::parallel::Team;
use crate::pool::{Pool, Slot, SlotSet};
use crate::tuning::MANIFOLD_REUSE;

const BLOCK: usize = 256;

/// What must be done about a pair afterwards, by one thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    /// The pieces are no longer near.
    Parted,
    /// Neither piece is awake.
    Dormant,
    /// The manifold gained its first point or lost its last, or needs another kernel.
    Reshaped,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct NarrowPhase {
    /// A list for each block, so that the order does not depend on threads.
    changes: Vec<Vec<(Slot<Pair>, Change)>>,
}

impl NarrowPhase {
    pub fn run(
        &mut self,
        team: Team,
        pairs: &mut Pairs,
        (pieces, awake): (&Pool<Piece>, &SlotSet<Piece>),
        colliders: &Pool<Collider>,
        horizon: Horizon,
    ) {
        self.changes.resize_with(pairs.manifolds.len().div_ceil(BLOCK), Vec::new);
        let tables =
            pairs.pool.slots_mut().chunks_mut(BLOCK).zip(pairs.manifolds.chunks_mut(BLOCK));
        let members = &pairs.awake;
        team.for_each(
            tables.zip(&mut self.changes).enumerate(),
            |(block, ((pairs, manifolds), changes))| {
                changes.clear();
                for (i, slot) in members.iter_chunk(block * BLOCK, BLOCK) {
                    let pair = &mut pairs[i];
                    let [a, b] = pair.pieces;
                    let both = [&pieces[a], &pieces[b]];
                    if !both[0].is_near(both[1]) {
                        changes.push((slot, Change::Parted));
                    } else if !awake.contains(b) && !awake.contains(a) && pair.slack != Pair::STALE
                    {
                        changes.push((slot, Change::Dormant));
                    } else if !is_fresh(pair, both, horizon) {
                        let kernel = pair.kernel;
                        examine(pair, &mut manifolds[i], both, colliders, horizon);
                        if pair.kernel != kernel {
                            changes.push((slot, Change::Reshaped));
                        }
                    }
                }
            },
        );
    }

    pub fn changes(&self) -> impl Iterator<Item = (Slot<Pair>, Change)> {
        self.changes.iter().flatten().copied()
    }
}

/// Whether the last examination holds until the end of this step. The solver keeps the gaps current.
#[inline]
fn is_fresh(pair: &Pair, [a, b]: [&Piece; 2], horizon: Horizon) -> bool {
    // Two unit quaternions that differ by a small angle θ are θ/2 apart.
    let turned =
        |piece: &Piece, then| Vec4::from(piece.pose.rotation - then).length() * 2.0 * piece.reach;
    let moved = (b.center - a.center).distance(pair.offset)
        + turned(a, pair.rotations[0])
        + turned(b, pair.rotations[1]);
    moved + b.velocity.distance(a.velocity) * horizon.dt + (a.spin + b.spin) * horizon.dt
        < pair.slack
}

#[inline]
fn examine(
    pair: &mut Pair,
    manifold: &mut Manifold,
    [a, b]: [&Piece; 2],
    colliders: &Pool<Collider>,
    horizon: Horizon,
) {
    let size = min(a.size, b.size);
    let margin = horizon.margin(size);
    let path = (b.velocity - a.velocity) * horizon.dt;
    let standing_range = margin + a.swing(horizon) + b.swing(horizon);
    let query = Query {
        first: &a.convex,
        second: &b.convex,
        placement: Placement::between(&a.pose, &b.pose),
        size,
        range: standing_range + path.length(),
    };
    let separation = query.separation(pair.hint);
    let normal = a.pose.rotation * separation.normal;
    let mut points = query.points(&separation, standing_range + max(0.0, -path.dot(normal)));

    pair.hint = separation.normal;
    pair.offset = b.center - a.center;
    pair.rotations = [a.pose.rotation, b.pose.rotation];
    if points.is_empty() {
        pair.slack = separation.gap - margin;
        if pair.kernel.take().is_some() {
            manifold.clear();
        }
        return;
    }

    let arm_of_piece = b.pose.position - b.center;
    for point in &mut points {
        point.position =
            a.pose.rotation * (point.position - query.placement.position) + arm_of_piece;
    }
    manifold.set_points(normal, pair.offset, &points);
    if pair.kernel.is_none() || pair.slack == Pair::STALE {
        let [first, second] = [a, b].map(|piece| &colliders[piece.collider].desc.material);
        manifold.coefficients = crate::material::Coefficients::between(first, second, size);
        manifold.finish = Finish::between(first, second);
        pair.belted =
            [first, second].iter().any(|material| material.surface_velocity != glam::Vec3::ZERO);
        pair.finished = pair.belted || manifold.finish != Finish::default();
    }
    if pair.belted {
        let belt = |piece: &Piece| {
            let desc = &colliders[piece.collider].desc;
            let body = piece.pose.rotation * piece.local.rotation.conjugate();
            body * desc.pose.rotation * Vec3A::from(desc.material.surface_velocity)
        };
        manifold.finish.belt = belt(b) - belt(a);
    }
    pair.slack = MANIFOLD_REUSE * size;
    pair.kernel = Some(match points.len() {
        _ if pair.finished => Kernel::Finished,
        1 => Kernel::Point,
        _ => Kernel::Face,
    });
}
