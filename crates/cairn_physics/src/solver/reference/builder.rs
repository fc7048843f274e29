//! Builds a problem of `cairn_ccp` from exported rows, with one cone for each contact point.
//!
//! The problem is solved in `f64` by the reference iteration, or recorded for the user. The builder
//! only reads the rows and the solver's bodies. A *face* is a contact of several points that share
//! their friction, and its *centre of pressure* is their mean weighted by load. A *free velocity*
//! is one without constraint impulses. J is the Jacobian, M the mass matrix, and γ an impulse.

use cairn_ccp::{Cone, Problem};
use glam::{Vec2, Vec3A};

use crate::body::InverseMass;
use crate::limits::{MAX_LOAD, MAX_SPEED, MIN_TIMESTEP};
use crate::math::Twist;
use crate::solver::bodies::BodyStates;
use crate::solver::model::{Block, Goal, Row, System};

/// A face's load counts as lying on one point, and so holds no torque, if its second moment about
/// the centre of pressure is under this share of that centre's squared distance from the point at
/// which the friction rows act.
const MIN_SECOND_MOMENT: f32 = 1e-6;

/// Collects any number of systems as one problem: first all their contact points, then their other
/// rows.
#[derive(Default)]
pub(super) struct ProblemBuilder {
    /// The inverse mass and the free velocity of each body.
    bodies: Vec<(InverseMass, Twist)>,
    /// The cone of each contact point, with its normal row and its two tangent rows.
    contacts: Vec<(Cone, [ProblemRow; 3])>,
    /// The other rows, each with its interval.
    intervals: Vec<(Cone, ProblemRow)>,
}

/// A [`Row`] with the bias of one [`Goal`], between two of the builder's bodies.
#[derive(Clone, Copy)]
struct ProblemRow {
    jacobian: [Twist; 2],
    bodies: [usize; 2],
    /// Any third body, and that body's part of the Jacobian.
    third: Option<(usize, Twist)>,
    bias: f32,
    compliance: f32,
    impulse: f32,
}

impl ProblemRow {
    /// Each body that the row acts on, with its part of the Jacobian.
    fn jacobian_blocks(self) -> impl Iterator<Item = (usize, Twist)> {
        self.bodies.into_iter().zip(self.jacobian).chain(self.third)
    }
}

impl ProblemBuilder {
    /// Adds all the `bodies`, and the blocks of `system` that are `wanted`. The `goal` says whether
    /// the biases push position errors out.
    pub fn add(
        &mut self,
        (system, bodies): (&System, &BodyStates),
        goal: Goal,
        wanted: impl Fn(&Block) -> bool,
    ) {
        let first = self.bodies.len();
        let free = bodies.entries.iter().map(|state| state.free_velocity);
        self.bodies.extend(bodies.inverse_masses.iter().copied().zip(free));
        for block in system.blocks.iter().filter(|block| wanted(block)) {
            let row_at = |i: usize| {
                let Row { jacobian, bias, compliance, impulse, .. } =
                    system.rows[block.rows.start + i];
                let third = system.third_body(block).map(|(body, parts)| (first + body, parts[i]));
                let bodies = block.bodies.map(|index| first + index);
                ProblemRow {
                    jacobian,
                    bodies,
                    third,
                    bias: bias[goal as usize],
                    compliance,
                    impulse,
                }
            };
            match block.cone {
                Cone::Friction { .. } => self.contacts.push((block.cone, [0, 1, 2].map(row_at))),
                Cone::Patch { points, coefficient } => {
                    let normals: Vec<_> = (0..points).map(row_at).collect();
                    let shared = [0, 1, 2].map(|i| row_at(points + i));
                    let cone = Cone::Friction { coefficient };
                    self.contacts.extend(split_face(&normals, shared).map(|point| (cone, point)));
                }
                Cone::Interval { min, max } => self.intervals.push(interval(min, max, row_at(0))),
                // A problem file has no other cone, such as the disc of rolling resistance. So the
                // impulse that was found becomes an applied load.
                _ => (0..block.rows.len()).for_each(|i| self.apply_as_load(row_at(i))),
            }
        }
    }

    /// Adds `M⁻¹Jᵀγ` of a row to the free velocities of its bodies.
    fn apply_as_load(&mut self, row: ProblemRow) {
        for (body, jacobian) in row.jacobian_blocks() {
            let (inverse_mass, free) = &mut self.bodies[body];
            *free += inverse_mass.respond(jacobian * row.impulse);
        }
    }

    /// The problem and the impulses that its rows held, unless a number is not finite.
    pub fn finish(self) -> Option<(Problem, Vec<f64>)> {
        let mut entries = Vec::new();
        for (body, (inverse_mass, _)) in self.bodies.iter().enumerate() {
            let (linear, angular) = (6 * body, 6 * body + 3);
            for i in 0..3 {
                entries.push((linear + i, linear + i, inverse_mass.linear[i].into()));
                let column = inverse_mass.angular().col(i);
                entries.extend((0..3).map(|j| (angular + i, angular + j, column[j].into())));
            }
        }

        let mut dof_count = 6 * self.bodies.len();
        let (mut jacobian, mut free_velocity, mut impulses) = (Vec::new(), Vec::new(), Vec::new());
        let contacts = self.contacts.iter().flat_map(|(_, rows)| rows);
        for (index, row) in contacts.chain(self.intervals.iter().map(|(_, row)| row)).enumerate() {
            let mut speed = f64::from(row.bias);
            for (body, part) in row.jacobian_blocks().map(|(body, part)| (body, components(part))) {
                let (inverse_mass, free) = self.bodies[body];
                speed += part.iter().zip(components(free)).map(|(j, v)| j * v).sum::<f64>();
                if inverse_mass.linear + inverse_mass.diagonal != Vec3A::ZERO {
                    jacobian.extend((0..6).map(|i| (index, 6 * body + i, part[i])));
                }
            }
            // A compliance acts like a mass that this row alone moves.
            if row.compliance > 0.0 {
                jacobian.push((index, dof_count, 1.0));
                entries.push((dof_count, dof_count, row.compliance.into()));
                dof_count += 1;
            }
            free_velocity.push(speed);
            impulses.push(f64::from(row.impulse));
        }

        let cones = self.contacts.iter().map(|c| c.0).chain(self.intervals.iter().map(|i| i.0));
        let problem =
            Problem::matrix_free(cones.collect(), dof_count as _, jacobian, entries, free_velocity);
        Some((problem.ok()?, impulses))
            .filter(|(_, impulses)| impulses.iter().all(|x| x.is_finite()))
    }
}

/// The six components of a twist, with the linear ones first.
fn components(Twist { linear, angular }: Twist) -> [f64; 6] {
    [linear.x, linear.y, linear.z, angular.x, angular.y, angular.z].map(f64::from)
}

/// The cone and the row for an interval, with huge bounds made infinite and an absent limit held at
/// zero. The engine writes "no limit" as a huge number, which would swamp any measure of the
/// problem.
fn interval(min: f64, max: f64, row: ProblemRow) -> (Cone, ProblemRow) {
    if row.bias.abs() > MAX_SPEED && (min == 0.0 || max == 0.0) {
        return (Cone::Interval { min: 0.0, max: 0.0 }, ProblemRow { bias: 0.0, ..row });
    }
    let huge = f64::from(MAX_LOAD * MIN_TIMESTEP);
    let [min, max] = [min, max].map(|end| if end.abs() < huge { end } else { end * f64::INFINITY });
    (Cone::Interval { min, max }, row)
}

/// Gives each point of a face friction rows of its own. The points share the face's friction by
/// their load, so that its force f and its torque τ stay as they were:
///
/// ```text
/// γᵢ = wᵢ(f + τ·rᵢ⊥/Σwⱼ‖rⱼ‖²)
/// ```
///
/// Here wᵢ is a point's share of the load, rᵢ its offset from the centre of pressure, and rᵢ⊥ that
/// offset turned by a right angle about the normal.
fn split_face(
    normals: &[ProblemRow],
    [first, second, twist]: [ProblemRow; 3],
) -> impl Iterator<Item = [ProblemRow; 3]> {
    let [t1, t2, n] = [first, second, normals[0]].map(|row| row.jacobian[1].linear);
    // A row's angular part is arm × direction, which gives the arm back.
    let centre = Vec2::new(second.jacobian[1].angular.dot(n), -first.jacobian[1].angular.dot(n));
    let offset = move |normal: &ProblemRow| {
        let turn = normal.jacobian[1].angular;
        Vec2::new(-turn.dot(t2), turn.dot(t1)) - centre
    };
    let load: f32 = normals.iter().map(|normal| normal.impulse).sum();
    let share = move |normal: &ProblemRow| if load > 0.0 { normal.impulse / load } else { 0.0 };
    let centre_of_pressure: Vec2 =
        normals.iter().map(|normal| offset(normal) * share(normal)).sum();
    let second_moment =
        |normal| share(normal) * offset(normal).distance_squared(centre_of_pressure);
    let second_moment: f32 = normals.iter().map(second_moment).sum();

    let force = Vec2::new(first.impulse, second.impulse);
    let torque =
        twist.impulse * twist.jacobian[1].angular.dot(n) - centre_of_pressure.perp_dot(force);
    let twist_per_offset =
        if second_moment > MIN_SECOND_MOMENT * centre_of_pressure.length_squared() {
            torque / second_moment
        } else {
            0.0
        };
    normals.iter().map(move |normal| {
        let impulse = (force + (offset(normal) - centre_of_pressure).perp() * twist_per_offset)
            * share(normal);
        let shifted_row = |row: ProblemRow, lever: f32, impulse: f32| {
            let couple = Twist::about(n * lever);
            ProblemRow {
                jacobian: [row.jacobian[0] - couple, row.jacobian[1] + couple],
                impulse,
                ..row
            }
        };
        let lever = offset(normal).perp();
        [*normal, shifted_row(first, lever.x, impulse.x), shifted_row(second, lever.y, impulse.y)]
    })
}
