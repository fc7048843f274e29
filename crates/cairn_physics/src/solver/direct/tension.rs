//! Stabilises the geometric stiffness k of taut joints, which pulls light links into line faster
//! than a substep can follow. A *link* is a body of a tree of joints, and the direct solver calls
//! these methods as it solves the tree.
//!
//! A spring of stiffness k on a mass m has (hω)² = h²k/m, and a substep diverges once that is 4.
//! Links get the inertia to stay under 4, and ropes, rods and custom constraints get *dampers*:
//! extra rows that resist sideways motion. Here h is the length of the substep, and ω the spring's
//! angular frequency.
//!
//! `damp_bending` changes the bodies' angular velocities, and `add_inertia` changes their inertias
//! too. `strengthen_dampers` writes only the damper rows.

use super::bundle::{Timing, TreeBundle, VELOCITY};
use super::jacobian::{CHILD, Jacobian, PARENT};
use super::real::{Blend, LaneSet, Real};
use super::spatial::{RigidInverseMass, Vector};
use crate::math::set_bits;
use crate::solver::bodies::SolverBodies;
use crate::tuning::MAX_EXPLICIT_STIFFNESS;

/// The (hω)² from which a link gets more inertia within a substep.
const MAX_SQUARED_PHASE: f64 = 2.0;

/// The largest share of a joint's bending speed that is damped in a substep. It is a half because a
/// link has two joints.
const MAX_DAMPING: f64 = 0.5;

impl<R: Real> TreeBundle<R> {
    /// Takes the share (hω)⁴ off each joint's *bending speed*: its bodies' relative angular
    /// velocity, across the line of its pull. The reason is that a tension that rises and falls
    /// pumps energy into a zigzag of the links. That share is negligible where the substep follows
    /// the stiffness, and a straight swing loses nothing.
    ///
    /// Finer substeps than the settings' are there to follow the links, so they leave a part of
    /// (hω)² undamped.
    #[inline(always)]
    pub fn damp_bending(&mut self, Timing { h, substep_ratio }: Timing) {
        let zero = R::splat(self.token, 0.0);
        let undamped = 2.0 * f64::from(MAX_EXPLICIT_STIFFNESS) * (1.0 - substep_ratio);
        let (h, undamped) = (zero.splat_like(h), zero.splat_like(undamped));
        for link in &self.links {
            for joint in &self.joints[link.joints.clone()] {
                let pull = joint.linear_impulse;
                let stiffness =
                    h * pull.dot(joint.arms[CHILD]).at_most(-pull.dot(joint.arms[PARENT]));
                let (child, parents) = (&self.bodies[link.child], &link.parents);
                let spin = child.start_spin - parents.gather(&self.bodies, |it| &it.start_spin);
                let bending = spin - pull * (spin.dot(pull) / pull.dot(pull));
                let responses = [
                    child.inverse_mass.angular.times(bending),
                    parents.gather(&self.bodies, |it| &it.inverse_mass.angular).times(bending),
                ];
                let inverse_effective_mass =
                    (responses[CHILD] + responses[PARENT]).dot(bending) / bending.dot(bending);
                let taut = stiffness.exceeds(zero) & inverse_effective_mass.exceeds(zero);
                let phase = (stiffness * inverse_effective_mass - undamped).at_least(zero);
                let share = (phase * phase).at_most(zero.splat_like(MAX_DAMPING));
                let impulse = share / inverse_effective_mass;
                let (child, zero) = (&mut self.bodies[link.child].omitted, Vector::splat(zero));
                child.angular = child.angular - (responses[CHILD] * impulse).or_else(taut, zero);
                for (index, lanes) in parents.iter() {
                    let parent = &mut self.bodies[index].omitted.angular;
                    *parent = *parent + (responses[PARENT] * impulse).or_else(taut & lanes, zero);
                }
            }
        }
        for body in &mut self.bodies {
            body.velocity.angular = body.velocity.angular + body.omitted.angular;
        }
    }

    /// Updates each joint's linear impulse γ after a solve, and gives each body the sum of
    /// `h²k = h·|γ·r|` over its arms r that are in tension.
    #[inline(always)]
    pub fn measure_tension(&mut self, h: R) {
        let zero = h.splat_like(0.0);
        self.bodies.iter_mut().for_each(|body| body.geometric_stiffness = zero);
        for link in &self.links {
            let mut pull = link.point.impulse + link.point.change[VELOCITY];
            for joint in &mut self.joints[link.joints.clone()] {
                for row in self.rows[joint.rows.clone()].iter().filter(|row| row.has_linear_part) {
                    let impulse = zero.or_else(row.dampers, row.impulse + row.change[VELOCITY]);
                    pull = pull + row.jacobian[CHILD].linear * impulse;
                }
                let stiffness = [
                    h * pull.dot(joint.arms[CHILD]).at_least(zero),
                    h * (-pull.dot(joint.arms[PARENT])).at_least(zero),
                ];
                link.add_stiffness(&mut self.bodies, stiffness);
                (joint.linear_impulse, pull) = (pull, Vector::splat(zero));
            }
        }
    }

    /// Strengthens each damper in these `lanes` to what its joint's present tension needs. A
    /// damper's coefficient is 1/compliance, and a held row is switched off. Returns the lanes, among
    /// all, in which a coefficient needs to rise by more than its row's effective mass.
    #[inline(never)]
    pub fn strengthen_dampers(&mut self, h: R, lanes: LaneSet) -> LaneSet {
        R::vectorize(
            self.token,
            #[inline(always)]
            || {
                let (mut jumped, zero, one) = (0, h.splat_like(0.0), h.splat_like(1.0));
                for link in &self.links {
                    let child = &self.bodies[link.child].inverse_mass;
                    let parent = link.parents.gather(&self.bodies, |body| &body.inverse_mass);
                    for joint in &self.joints[link.joints.clone()] {
                        // Which way a custom constraint bends is not known, so any load counts as a
                        // tension.
                        let (pull, line) = (joint.linear_impulse, joint.separation);
                        let tension =
                            (pull.dot(line) / line.length()).or_else(joint.ropes, pull.length());
                        for row in &mut self.rows[joint.rows.clone()] {
                            if row.dampers == 0 {
                                continue;
                            }
                            let inverse_effective_mass = (&row.jacobian).speed([
                                &child.respond(row.jacobian[CHILD]),
                                &parent.respond(row.jacobian[PARENT]),
                            ]);
                            let [implicit, explicit] = row.damping;
                            let needed = h * implicit * tension - explicit / inverse_effective_mass;
                            let present = (one / row.compliance).or_else(row.free, zero);
                            let weak = row.dampers & needed.exceeds(present);
                            jumped |=
                                weak & ((needed - present) * inverse_effective_mass).exceeds(one);
                            row.compliance = (one / needed).or_else(weak & lanes, row.compliance);
                            row.free |= weak & lanes;
                        }
                    }
                }
                jumped
            },
        )
    }

    /// Adds inertia to the links whose tension has jumped, as when a chain snaps taut, since a link
    /// starts with the inertia for the last step's tension. A link's angular velocity becomes what
    /// this substep's impulses would have made with that inertia. Returns the lanes in which any
    /// link got more.
    #[inline(always)]
    pub fn add_inertia(&mut self, solver_bodies: &SolverBodies) -> LaneSet {
        let (token, mut changed) = (self.token, 0);
        for body in &mut self.bodies {
            let phase = body.inverse_mass.squared_phase(body.geometric_stiffness);
            let lanes = phase.exceeds(R::splat(token, MAX_SQUARED_PHASE));
            if lanes == 0 {
                continue;
            }
            let (mut inverses, omitted) =
                (body.inverse_mass.scatter(), body.omitted.angular.scatter());
            let mut spins = body.velocity.angular.scatter();
            for lane in set_bits(lanes) {
                let (index, stiffness) =
                    (body.indices[lane] as usize, body.geometric_stiffness.lane(lane));
                let factor = inverses[lane].add_inertia_for(stiffness as f32);
                let free = solver_bodies.state.entries[index].free_velocity.angular + omitted[lane];
                spins[lane] = free + factor * (spins[lane] - free);
                self.added_inertia.push((index, inverses[lane]));
            }
            body.inverse_mass = RigidInverseMass::gather(token, |lane| inverses[lane]);
            let spins = Vector::gather(token, |lane| spins[lane]);
            body.velocity.angular = spins.or_else(lanes, body.velocity.angular);
            changed |= lanes;
        }
        changed
    }
}
