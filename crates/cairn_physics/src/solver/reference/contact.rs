//! Algorithm 1 of Anitescu and Tasora, for a contact of `N` points with a cone each:
//!
//! ```text
//! γ ← λΠ(γ − ωη(Dᵀv + b)) + (1 − λ)γ,    η = 3/trace(DᵀM⁻¹D),    b = (gap/h, 0, 0)
//! ```
//!
//! γ is a point's impulse, v the velocities, M the mass matrix, D the transposed Jacobian, and h
//! the length of the step. Π projects on the friction cone, and ω and λ are the relaxation factors.
//! In b the normal comes first, as in the paper, whereas the code's vectors have it last.
//!
//! This kernel replaces the default one when the settings ask for the papers' method. It reuses the
//! default [`ContactBundle`] for geometry, restitution and storing. A pass writes only the bundle,
//! which holds one contact in each SIMD lane, and its bodies' velocities. `store` writes the
//! manifolds.

use cairn_ccp::Cone;

use crate::collision::Manifold;
use crate::math::Twist;
use crate::simd::*;
use crate::solver::constraints::contact::{ContactBundle, manifolds, point_count};
use crate::solver::constraints::{Bundle, Context, WideInverseMass};
use crate::solver::layout::{Lanes, Records, Velocities};
use crate::solver::model::{ImpulseReader, Relaxation, Row, Substep, System};
use crate::solver::pgs::{Pass, PgsBundle, clamp_length};

/// One contact point. Vectors are in the contact's frame, (t₁, t₂, n).
#[derive(Clone, Copy)]
struct PointCone<S: Simd> {
    /// The accumulated impulse γ.
    impulse: WideVec<S>,
    /// The normal part of b.
    bias: Wide<S>,
    /// The step length ωη.
    step_length: Wide<S>,
}

/// A contact of `N` points in each lane. Memory bounds the speed on a large pile, so this holds
/// little more than an iteration reads.
pub(crate) struct ConeBundle<S: Simd, const N: usize> {
    /// (t₁, t₂, n), in world axes.
    frame: [WideVec<S>; 3],
    /// From each centre of mass to the centre of pressure, which is the mean of the points weighted
    /// by load.
    arms: [WideVec<S>; 2],
    inverse_mass: [WideInverseMass<S>; 2],
    /// The friction coefficient μ.
    coefficient: Wide<S>,
    cones: [PointCone<S>; N],
    cold: Box<ColdData<S, N>>,
}

/// The data that the iterations never read for a contact of one point.
struct ColdData<S: Simd, const N: usize> {
    /// The default bundle, for the points' offsets from the centre of pressure (their `lever`s),
    /// the state of impacts, and what is stored in the manifolds.
    contact: ContactBundle<S, N>,
    /// The tangent part of b: the surface velocity, as of a conveyor belt. It is zero for `N` = 1,
    /// since a contact with a moving surface always goes to the kernel for several points.
    surface_velocity: WideVec<S>,
}

impl<S: Simd, const N: usize> ConeBundle<S, N> {
    /// From each centre of mass to point `i`.
    #[inline(always)]
    fn arms(&self, i: usize) -> [WideVec<S>; 2] {
        let ([t1, t2, _], [a, b]) = (self.frame, self.arms);
        let [y, minus_x] = self.cold.contact.points[i].lever;
        let offset = t2 * y - t1 * minus_x;
        if N == 1 { [a, b] } else { [a + offset, b + offset] }
    }

    /// Dᵀv, for point `i`.
    #[inline(always)]
    fn relative_velocity(&self, i: usize, [a, b]: &[WideTwist<S>; 2]) -> WideVec<S> {
        let ([t1, t2, n], arms) = (self.frame, self.arms(i));
        let relative = b.at(arms[1]) - a.at(arms[0]);
        WideVec::new(relative.dot(t1), relative.dot(t2), relative.dot(n))
    }

    /// v ← v + M⁻¹Dγ.
    #[inline(always)]
    fn apply_impulse(&self, i: usize, impulse: WideVec<S>, bodies: &mut [WideTwist<S>; 2]) {
        let ([t1, t2, n], arms) = (self.frame, self.arms(i));
        let (linear, [a, b]) =
            (t1 * impulse.x + t2 * impulse.y + n * impulse.z, &self.inverse_mass);
        bodies[0] = bodies[0] - a.respond(WideTwist { linear, angular: arms[0].cross(linear) });
        bodies[1] = bodies[1] + b.respond(WideTwist { linear, angular: arms[1].cross(linear) });
    }

    /// Π, the projection on the friction cone. The result is the point itself, its foot on the
    /// cone's side, or the apex: whichever has the greatest normal component.
    #[inline(always)]
    fn project(&self, point: WideVec<S>) -> WideVec<S> {
        let (mu, tangent) = (self.coefficient, WideVec { z: point.z.splat_like(0.0), ..point });
        let on_side = (point.z + mu * tangent.dot(tangent).sqrt()) / (mu * mu + 1.0);
        let z = point.z.at_least(on_side).at_least(0.0);
        WideVec { z, ..clamp_length(tangent, mu * z) }
    }

    /// `Π(γ − ωη(Dᵀv + b))`, for point `i`.
    #[inline(always)]
    fn projected_step(
        &self,
        i: usize,
        impulse: WideVec<S>,
        bodies: &[WideTwist<S>; 2],
    ) -> WideVec<S> {
        let mut speed = self.relative_velocity(i, bodies);
        speed.z += self.cones[i].bias;
        if N > 1 {
            speed = speed + self.cold.surface_velocity;
        }
        self.project(impulse - speed * self.cones[i].step_length)
    }

    /// The speed that a `change` of the impulse of point `i` stands for: ‖Δγ‖/ωη.
    #[inline(always)]
    fn residual(&self, i: usize, change: WideVec<S>) -> Wide<S> {
        change.dot(change).sqrt() * self.cones[i].step_length.recip_or_zero()
    }

    /// trace(DᵀM⁻¹D), for point `i`.
    #[inline(always)]
    fn trace(&self, simd: S, i: usize) -> Wide<S> {
        let (zero, one) = (Wide::splat(simd, 0.0), Wide::splat(simd, 1.0));
        let mut trace = zero;
        for unit in [[one, zero, zero], [zero, one, zero], [zero, zero, one]] {
            let unit = WideVec::new(unit[0], unit[1], unit[2]);
            let mut bodies = [WideTwist::zero(simd); 2];
            self.apply_impulse(i, unit, &mut bodies);
            trace += self.relative_velocity(i, &bodies).dot(unit);
        }
        trace
    }

    /// The impulse with which point `i` starts. A manifold stores only the force and the torque of
    /// its friction, which its points share by load.
    #[inline(always)]
    fn warm_start(&self, i: usize) -> WideVec<S> {
        let ContactBundle { points, friction_impulse: friction, face, .. } = &self.cold.contact;
        if N == 1 {
            return WideVec { z: points[0].impulse, ..*friction };
        }
        let (mut load, mut second_moment) =
            (friction.x.splat_like(0.0), friction.x.splat_like(0.0));
        for point in points {
            let [y, minus_x] = point.lever;
            load += point.impulse;
            second_moment += point.impulse * (y * y + minus_x * minus_x);
        }
        let (share, twist_per_offset) =
            (load.recip_or_zero(), friction.z * face.radius * second_moment.recip_or_zero());
        let [y, minus_x] = points[i].lever;
        let (along, across) = (
            friction.x * share - y * twist_per_offset,
            friction.y * share - minus_x * twist_per_offset,
        );
        WideVec::new(along, across, load.splat_like(1.0)) * points[i].impulse
    }

    /// Sums the points' friction into one force and one torque: the inverse of
    /// [`warm_start`](Self::warm_start).
    #[inline(always)]
    fn gather_friction(&mut self, simd: S) {
        let mut friction = WideVec::zero(simd);
        for i in 0..N {
            let (impulse, [y, minus_x]) =
                (self.cones[i].impulse, self.cold.contact.points[i].lever);
            friction = friction + WideVec { z: -(minus_x * impulse.y + y * impulse.x), ..impulse };
            self.cold.contact.points[i].impulse = impulse.z;
        }
        (self.cold.contact.friction_impulse, self.cold.contact.face.radius) =
            (friction, Wide::splat(simd, 1.0));
    }
}

impl<S: Simd, const N: usize> Bundle<S> for ConeBundle<S, N> {
    type Record = Manifold;

    #[inline(always)]
    fn assemble(
        place: &mut Option<Self>,
        simd: S,
        lanes: &Lanes,
        cx: &Context,
        velocities: &[Twist],
    ) {
        let (substep, zero, origin) = (cx.substep, Wide::splat(simd, 0.0), WideVec::zero(simd));
        let manifolds = manifolds(lanes, cx);
        let velocity = match N {
            1 => origin,
            _ => {
                WideVec::gather(simd, each_lane!(lane => manifolds[lane].extended.surface_velocity))
            }
        };
        let contact = ContactBundle::new(simd, lanes, cx, velocities, Some(velocity));
        let ContactBundle { frame, arms, inverse_mass, friction_coefficient: coefficient, .. } =
            contact;
        let cold = ColdData {
            contact,
            surface_velocity: WideVec::new(velocity.dot(frame[0]), velocity.dot(frame[1]), zero),
        };
        let cold = match place.take() {
            Some(Self { cold: mut old, .. }) => {
                *old = cold;
                old
            }
            None => Box::new(cold),
        };
        let cones = [PointCone { impulse: origin, bias: zero, step_length: zero }; N];
        let mut bundle = Self { frame, arms, inverse_mass, coefficient, cones, cold };
        let Relaxation { omega, warm_start, .. } = substep.relaxation;
        for i in 0..N {
            let gap = bundle.cold.contact.points[i].gap;
            bundle.cones[i] = PointCone {
                impulse: if warm_start { bundle.project(bundle.warm_start(i)) } else { origin },
                bias: (gap * substep.inverse_h).at_least(-substep.max_push_speed),
                step_length: bundle.trace(simd, i).recip_or_zero() * (3.0 * omega),
            };
        }
        *place = Some(bundle);
    }

    #[inline(always)]
    fn measure_error(&mut self, _: S, _: &Lanes, _: &Context) -> Wide<S> {
        self.cold.contact.relative_overlap()
    }

    #[inline(always)]
    fn store(&self, substep: &Substep, manifolds: Records<Manifold>) {
        self.cold.contact.store(substep, manifolds);
    }

    fn export_rows(&self, lanes: &Lanes, lane: usize, cx: &Context, system: &mut System) {
        let cone = Cone::Friction { coefficient: self.coefficient[lane].into() };
        for i in 0..point_count(lanes, lane, cx) {
            let (arms, point) = (self.arms(i).map(|arm| arm.lane(lane)), &self.cones[i]);
            let bias = self.cold.surface_velocity.lane(lane).with_z(point.bias[lane]);
            // A cone takes the normal first, and then the tangents.
            system.rows.extend([2, 0, 1].map(|axis| {
                let direction = self.frame[axis].lane(lane);
                Row {
                    jacobian: [-Twist::along(direction, arms[0]), Twist::along(direction, arms[1])],
                    bias: [bias[axis]; 2],
                    impulse: point.impulse.lane(lane)[axis],
                    ..Row::default()
                }
            }));
            system.end_block(
                cone,
                [lanes.body_index(0, lane), lanes.body_index(1, lane)],
                self.cold.contact.size[lane],
            );
        }
    }

    fn import_impulses(
        &mut self,
        lanes: &Lanes,
        lane: usize,
        cx: &Context,
        impulses: &mut ImpulseReader,
    ) {
        for cone in &mut self.cones[..point_count(lanes, lane, cx)] {
            let WideVec { x, y, z } = &mut cone.impulse;
            [z, x, y].into_iter().for_each(|component| component[lane] = impulses.take());
        }
    }
}

impl<S: Simd, const N: usize> PgsBundle<S> for ConeBundle<S, N> {
    fn can_bounce(&self) -> bool {
        self.cold.contact.has_restitution
    }

    #[inline(always)]
    fn run_pass(
        &mut self,
        simd: S,
        pass: Pass,
        cx: &Context,
        mut velocities: Velocities,
    ) -> Wide<S> {
        let (mut bodies, mut residual) = (velocities.load(simd), Wide::splat(simd, 0.0));
        match pass {
            Pass::Solve { .. } => {
                let lambda = Wide::splat(simd, cx.substep.relaxation.lambda);
                for i in 0..N {
                    let impulse = self.cones[i].impulse;
                    let change = self.projected_step(i, impulse, &bodies) - impulse;
                    self.cones[i].impulse = impulse + change * lambda;
                    self.apply_impulse(i, change * lambda, &mut bodies);
                    if cx.substep.measures_residual {
                        residual = self.residual(i, change).at_least(residual);
                    }
                }
            }
            Pass::ResidualScale => {
                for i in 0..N {
                    let change = self.projected_step(i, WideVec::zero(simd), &bodies);
                    residual = self.residual(i, change).at_least(residual);
                }
            }
            Pass::WarmStart => {
                for i in 0..N {
                    self.apply_impulse(i, self.cones[i].impulse, &mut bodies);
                }
            }
            Pass::Impact(phase) if self.cold.contact.takes_part_in(phase) => {
                residual = self.cold.contact.solve_impact(phase, cx, &mut bodies, None)
            }
            Pass::UpdateGaps => {
                self.gather_friction(simd);
                self.cold.contact.update_gaps(simd, velocities.lanes(), cx, &bodies);
            }
            Pass::Impact(_)
            | Pass::ScaleBounces
            | Pass::UpdateInertia
            | Pass::TrimWarmStart
            | Pass::Relinearise => {}
        }
        velocities.store(bodies);
        residual
    }
}
