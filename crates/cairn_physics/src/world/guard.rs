//! The last guard against tunnelling.
//!
//! Contacts are found along the path that a body is on when a step begins, and take its surface to move
//! in straight lines. A blow, a ricochet, a large force or a wild spin can put it on another path. Such
//! a body is put back to a moment before any of its [hearts](Heart) met something, and before it sank
//! into anything static. It keeps its velocity, for the contacts of the next step.

use glam::Vec3A;

use super::World;
use super::joints::exclusion_key;
use crate::body::Body;
use crate::collision::{Among, Piece, Stray, probe};
use crate::math::{Beam, Pose, max};
use crate::shape::{Convex, Geometry, Heart};

/// How often a shorter way is tried before the body is left where it began.
const MAX_TRIES: usize = 6;

/// The share of the way to a hit that is tried next. Hearts move on arcs and are swept along chords.
const SHORT_OF_HIT: f32 = 0.98;

/// The overlap, as a share of a piece's size, from which contacts may push it out on the far side.
const SUNK: f32 = 0.15;

/// What starts too deep may still go deeper by this share of its size.
const GIVE: f32 = 0.02;

impl World {
    pub(super) fn hold_back_strays(&mut self) {
        let mut strays = std::mem::take(&mut self.scratch.strays);
        if self.horizon.swept {
            strays.sort_by_key(|stray| stray.body.index());
            strays.dedup_by_key(|stray| stray.body);
            strays.iter().for_each(|stray| self.hold_back(stray));
        }
        strays.clear();
        self.scratch.strays = strays;
        self.apply_edits();
    }

    fn hold_back(&mut self, stray: &Stray) {
        let body = &self.bodies[stray.body];
        let time = self.last_clear_time(body, stray);
        if time == 1.0 {
            return;
        }
        let pose = stray.pose_at(body, time);
        let body = &mut self.bodies[stray.body];
        // The spin of a slender body about its length must not become a tumble.
        if !body.inertia.isotropic && !body.desc.locked_rotation.any() {
            let rotations = [body.pose.rotation, pose.rotation];
            body.velocity.angular = body.inertia.spin_after(rotations, body.velocity.angular, 0.0);
        }
        body.place(pose);
        if time == 0.0 {
            // Or else every step would be this one again. With less spin, contacts see its path better.
            body.velocity.angular *= 0.5;
        }
        self.edited.insert(stray.body);
        for &slot in body.colliders.iter().flat_map(|&collider| &self.colliders[collider].pieces) {
            let piece = &mut self.pieces[slot];
            (piece.pose, piece.travel) = (pose * piece.local, piece.travel * time);
        }
    }

    /// A share of the step by which no heart of the body has met anything, and no piece has sunk.
    fn last_clear_time(&self, body: &Body, stray: &Stray) -> f32 {
        let slots = body.colliders.iter().flat_map(|&collider| &self.colliders[collider].pieces);
        let pieces = slots.map(|&slot| &self.pieces[slot]).filter(|piece| self.blocks(piece));
        let (start, mut time) = (stray.pose_at(body, 0.0), 1.0);
        for _ in 0..MAX_TRIES {
            let (end, mut way) = (stray.pose_at(body, time), 1.0);
            let ends = |piece: &Piece| [start, end].map(|pose| pose * piece.local);
            for piece in pieces.clone() {
                for heart in piece.geometry.hearts() {
                    self.sweep_heart(piece, heart, ends(piece), time, &mut way);
                }
            }
            time *= match way {
                0.0 => break,
                ..1.0 => way * SHORT_OF_HIT,
                _ if pieces.clone().any(|piece| self.sinks(piece, ends(piece))) => 0.5,
                _ => return time,
            };
        }
        0.0
    }

    /// Whatever is under review may have been let through.
    fn blocks(&self, piece: &Piece) -> bool {
        piece.is_solid() && !self.colliders[piece.collider].desc.reviewed
    }

    fn is_in_the_way(&self, other: &Piece, of: &Piece) -> bool {
        of.may_collide(other)
            && self.blocks(other)
            && !self.exclusions.contains_key(&exclusion_key([of.body, other.body]))
    }

    /// Lowers `way` to the share of it at which a heart meets something, as its piece goes between two
    /// poses in the share `time` of the step.
    fn sweep_heart(&self, piece: &Piece, heart: Heart, ends: [Pose; 2], time: f32, way: &mut f32) {
        let ball = Geometry::Convex(Convex::Sphere { radius: heart.radius });
        let [from, to] = ends.map(|pose| pose.transform_point(heart.center));
        // Contacts leave a deep overlap only slowly. Until then the heart must not get to the far side.
        let plunges = |start: &probe::Separation, path: Vec3A| {
            -start.normal.dot(path) > max(0.5 * (start.gap + heart.radius), GIVE * piece.size)
        };
        let beam = Beam::new(ball.bounds(&Pose::at(from)), to - from);
        self.broad_phase.seek(Among::All, &beam, way, |slot, way| {
            let other = &self.pieces[slot];
            // The other is where the step left it, so the heart starts as far on.
            let carried = other.travel_at(from, self.horizon.dt);
            let (start, path) = (Pose::at(from + carried), to - from - carried * time);
            let solids = [other.solid(), (&ball, &start)];
            if self.is_in_the_way(other, piece)
                && let Some(hit) = probe::sweep(solids, path, *way, 0.0, plunges)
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
