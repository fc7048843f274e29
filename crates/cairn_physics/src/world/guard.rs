//! The guard against tunnelling.
//!
//! Contacts are found along the path that a body is on when a step begins, and take its surface to move
//! in straight lines. A blow, a ricochet, a large force or a wild spin can put it on another path. If one of its
//! [hearts](Heart) has then met something, or it has sunk into anything static, its island takes the step again in
//! parts.
//!
//! The last resort is for an island that is too large for that, or whose parts are as short as they get. The body is
//! put back to a moment before it happened, and keeps its velocity.

use glam::Vec3A;

use super::World;
use super::joints::exclusion_key;
use crate::BodyKind;
use crate::body::{Body, State};
use crate::collision::{Among, Piece, probe};
use crate::graph::{Constraint, Island};
use crate::math::{Beam, Pose, max};
use crate::pool::Slot;
use crate::shape::{Convex, Geometry, Heart};
use crate::solver::may_halve;

/// How often a shorter way is tried before the body is left where it began.
const MAX_TRIES: usize = 6;

/// The share of the way to a hit that is tried next. Hearts move on arcs and are swept along chords.
const SHORT_OF_HIT: f32 = 0.98;

/// The overlap, as a share of a piece's size, from which contacts may push it out on the far side.
const SUNK: f32 = 0.15;

/// The overlap at which a ball has its centre on the surface.
const BURIED: f32 = 0.5;

/// What starts too deep may still go deeper by this share of its size, and a heart in something static by that.
const GIVE: f32 = 0.02;
const STATIC_GIVE: f32 = 1e-4;

impl World {
    /// After a step that has been halved this many times. Returns the islands that it has put back to its start.
    pub(super) fn guard_strays(&mut self, halvings: u32) -> Vec<Slot<Island>> {
        let mut strays = std::mem::take(&mut self.scratch.strays);
        strays.extend(self.buried_bodies());
        strays.sort_by_key(|body| body.index());
        strays.dedup();
        strays.retain(|&body| self.horizon.swept && !self.parts.divided.contains(body));
        let times = strays.drain(..).map(|slot| (slot, self.last_clear_time(&self.bodies[slot])));
        let island = |slot| self.graph.island_of(slot);
        let (recalled, blocked): (Vec<_>, Vec<_>) =
            times.filter(|&(_, time)| time < 1.0).partition(|&(slot, _)| {
                may_halve(&self.graph.islands[island(slot)], halvings, &self.settings)
                    && !self.starts_buried(&self.bodies[slot])
            });
        let mut islands: Vec<_> = recalled.into_iter().map(|(slot, _)| island(slot)).collect();
        islands.sort_by_key(|island| island.index());
        islands.dedup();
        self.scratch.strays = strays;
        self.hold_back_together(blocked);
        islands.iter().for_each(|&island| self.recall(island));
        islands
    }

    /// Those that lie deep in something static. Joints or a wedge could drag them through it, however slowly.
    fn buried_bodies(&self) -> impl Iterator<Item = Slot<Body>> {
        let islands =
            self.graph.awake_islands().filter(|(_, island)| island.history.error > BURIED);
        islands.flat_map(|(_, island)| &island.links).filter_map(|link| {
            let Constraint::Contact(pair) = link.constraint else { return None };
            let manifold = &self.pairs.manifolds[pair.index()];
            let side =
                link.bodies.iter().position(|&it| self.bodies[it].desc.kind == BodyKind::Static)?;
            (manifold.state.least_gap() < -BURIED * manifold.coefficients.size)
                .then_some(link.bodies[1 - side])
        })
    }

    /// Puts an island back where it began the step.
    fn recall(&mut self, island: Slot<Island>) {
        for index in 0..self.graph.islands[island].bodies.len() {
            let slot = self.graph.islands[island].bodies[index];
            let body = &mut self.bodies[slot];
            body.set_state(body.previous);
            self.undo_links(slot, self.horizon.dt);
        }
    }

    /// For a body that has been put back by these seconds.
    pub(super) fn undo_links(&mut self, slot: Slot<Body>, seconds: f32) {
        let body = &self.bodies[slot];
        body.pieces(&self.colliders).for_each(|piece| self.pairs.invalidate_all_of(piece));
        body.joints.iter().for_each(|&joint| self.joints[joint].turn_back(slot, body, seconds));
        let reviewed = self.pairs_of(slot).filter(|&pair| self.pairs.pool[pair].reviewed);
        for pair in reviewed.flat_map(|pair| self.pairs.family(pair)).collect::<Vec<_>>() {
            self.reviewed_gaps.undo(pair, &mut self.pairs.manifolds[pair.index()], seconds);
        }
    }

    /// Bodies that are joined go back together, to the earliest of their times.
    fn hold_back_together(&mut self, mut blocked: Vec<(Slot<Body>, f32)>) {
        self.stats.held_back += blocked.len();
        blocked.sort_by(|a, b| b.1.total_cmp(&a.1));
        while let Some((slot, time)) = blocked.pop() {
            if self.bodies[slot].is_dynamic() && !self.edited.contains(slot) {
                self.hold_back(slot, time);
                let island = self.graph.island_of(slot);
                self.graph.islands[island].history.is_torn |= !self.bodies[slot].joints.is_empty();
                let joined =
                    self.bodies[slot].joints.iter().flat_map(|&joint| self.joints[joint].bodies);
                blocked.extend(joined.map(|other| (other, time)));
            }
        }
        self.apply_edits();
    }

    fn hold_back(&mut self, slot: Slot<Body>, time: f32) {
        let body = &mut self.bodies[slot];
        let pose = pose_at(body, time, self.horizon.dt);
        // The spin of a slender body about its length must not become a tumble.
        if body.is_gyroscopic() {
            let rotations = [body.pose.rotation, pose.rotation];
            body.velocity.angular = body.inertia.spin_after(rotations, body.velocity.angular, 0.0);
        }
        body.set_state(State {
            center: pose.transform_point(body.inertia.local_center),
            rotation: pose.rotation,
            velocity: body.velocity,
        });
        self.edited.insert(slot);
        for slot in body.pieces(&self.colliders) {
            let piece = &mut self.pieces[slot];
            (piece.pose, piece.travel) = (pose * piece.local, piece.travel * time);
        }
    }

    /// A share of the step by which no heart of the body has met anything, and no piece has sunk.
    fn last_clear_time(&self, body: &Body) -> f32 {
        let pieces = body
            .pieces(&self.colliders)
            .map(|slot| &self.pieces[slot])
            .filter(|piece| self.blocks(piece));
        let (start, mut time) = (pose_at(body, 0.0, self.horizon.dt), 1.0);
        for _ in 0..MAX_TRIES {
            let (end, mut way) = (pose_at(body, time, self.horizon.dt), 1.0);
            let ends = |piece: &Piece| [start, end].map(|pose| pose * piece.local);
            for piece in pieces.clone() {
                for heart in piece.geometry.hearts() {
                    self.sweep_heart(piece, heart, ends(piece), time, &mut way);
                }
            }
            time *= match way {
                0.0 => break,
                ..1.0 => way * SHORT_OF_HIT,
                _ if body.joints.is_empty()
                    && pieces.clone().any(|piece| self.sinks(piece, ends(piece))) =>
                {
                    0.5
                }
                _ => return time,
            };
        }
        0.0
    }

    /// Whether a heart began the step deep in something static. Shorter parts would only let it creep on through.
    fn starts_buried(&self, body: &Body) -> bool {
        let (start, mut is_buried) = (pose_at(body, 0.0, self.horizon.dt), false);
        for piece in body.pieces(&self.colliders).map(|slot| &self.pieces[slot]) {
            for heart in piece.geometry.hearts() {
                let ball = Geometry::Convex(Convex::Sphere { radius: heart.radius });
                let place = Pose::at((start * piece.local).transform_point(heart.center));
                self.broad_phase.seek(
                    Among::Static,
                    &Beam::still(ball.bounds(&place)),
                    &mut 0.0,
                    |slot, _| {
                        let other = &self.pieces[slot];
                        is_buried |= self.is_in_the_way(other, piece)
                            && probe::overlap(
                                [other.solid(), (&ball, &place)],
                                -BURIED * heart.radius,
                            )
                            .is_some();
                    },
                );
            }
        }
        is_buried
    }

    /// Whatever is under review may have been let through.
    fn blocks(&self, piece: &Piece) -> bool {
        piece.is_solid() && !self.colliders[piece.collider].desc.reviewed
    }

    fn is_in_the_way(&self, other: &Piece, of: &Piece) -> bool {
        // What is joined takes all the rest back with it, which a loose body would then pass through.
        let yields = other.kind == BodyKind::Dynamic && !self.bodies[of.body].joints.is_empty();
        of.may_collide(other)
            && !yields
            && self.blocks(other)
            && !self.exclusions.contains_key(&exclusion_key([of.body, other.body]))
    }

    /// Lowers `way` to the share of it at which a heart meets something, as its piece goes between two
    /// poses in the share `time` of the step.
    fn sweep_heart(&self, piece: &Piece, heart: Heart, ends: [Pose; 2], time: f32, way: &mut f32) {
        let ball = Geometry::Convex(Convex::Sphere { radius: heart.radius });
        let [from, to] = ends.map(|pose| pose.transform_point(heart.center));
        // Contacts leave a deep overlap only slowly. Until then the heart must not get to the far side.
        let plunges = |start: &probe::Separation, path: Vec3A, give: f32| {
            -start.normal.dot(path) > max(0.5 * (start.gap + heart.radius), give * piece.size)
        };
        let beam = Beam::new(ball.bounds(&Pose::at(from)), to - from);
        self.broad_phase.seek(Among::All, &beam, way, |slot, way| {
            let other = &self.pieces[slot];
            // The other is where the step left it, so the heart starts as far on.
            let carried = other.travel_at(from, self.horizon.dt);
            let (start, path) = (Pose::at(from + carried), to - from - carried * time);
            let solids = [other.solid(), (&ball, &start)];
            let give = if other.kind == BodyKind::Static { STATIC_GIVE } else { GIVE };
            if self.is_in_the_way(other, piece)
                && let Some(hit) =
                    probe::sweep(solids, path, *way, 0.0, |start, path| plunges(start, path, give))
            {
                *way = hit.distance;
            }
        });
    }

    /// Whether going between two poses leaves a piece deep in something static, and deeper than it was.
    fn sinks(&self, piece: &Piece, [start, end]: [Pose; 2]) -> bool {
        if piece.is_unbounded() {
            return false;
        }
        let (around, mut sinks) = (Beam::still(piece.geometry.bounds(&end)), false);
        self.broad_phase.seek(Among::Static, &around, &mut 0.0, |slot, _| {
            let other = &self.pieces[slot];
            let gap = |pose, limit| {
                probe::overlap([other.solid(), (&piece.geometry, pose)], limit).map(|hit| hit.gap)
            };
            sinks = sinks
                || self.is_in_the_way(other, piece)
                    && gap(&end, -SUNK * piece.size)
                        .is_some_and(|now| gap(&start, now + GIVE * piece.size).is_none());
        });
        sinks
    }
}

/// Where a body was at a share of the last step, had it moved evenly.
fn pose_at(body: &Body, time: f32, dt: f32) -> Pose {
    body.previous.towards(&body.state(), time, dt).pose(body)
}
