//! One substep's problem in `f64`, in terms of each body's departure x from its free velocity.

use std::ops::Range;

use cairn_ccp::Cone;
use glam::{DMat3, DVec3, Vec3A};

use super::bound::{Bound, MAX_ROWS};
use crate::math::Twist;
use crate::solver::bodies::BodyStates;
use crate::solver::dense::{self, Matrix, Vector, ZERO};
use crate::solver::model::{self, Goal, Substep, System};
use crate::tuning::GLOBAL_RECOVERY;

/// A solve has converged when no row is off by more than this share of its size over the substep...
const ACCURACY: f64 = 1e-7;

/// ...or by more than this share of the largest change of speed in the island.
const SLACK: f64 = 1e-4;

/// Contacts get this share of their tolerance as room. Otherwise a row of bodies that just fits between two walls
/// could bear any stress, and would buckle under it. Beside locks they get more than the tolerance, so that
/// those between welded bodies bear nothing.
const CLEARANCE: [f64; 2] = [0.3, 4.0];

/// A contact counts as sticking while its convex cone lifts it by under this share of its size in a substep.
const MAX_LIFT: f64 = 1e-4;

/// A correction moves two linked bodies against each other by at most this many times the worst error.
const MAX_LEVERAGE: f64 = 10.0;

/// A push moves two bodies that touch against each other by at most this many sizes, or radians.
const MAX_PUSH: f64 = 0.25;

/// The share of a link's load by which its impulses may be off.
const FORCE_ACCURACY: f64 = 0.002;

/// The stiffest that a row becomes, in masses of what it holds.
pub(super) const PENALTY: f64 = 1000.0;

/// The most by which a row's stiffness is raised above the lightest body's mass, which `f64` must resolve.
const MAX_CONDITION: f64 = 1e11;

/// Where a problem comes from: the rows of one island, and its bodies.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub system: &'a System,
    pub bodies: &'a BodyStates,
    /// The island's first body. The others follow it in the body table.
    pub first_row: usize,
    pub substep: &'a Substep,
}

/// A guess at the solution.
#[derive(Default)]
pub(super) struct Guess {
    /// By body.
    pub x: Vec<Vector>,
    /// By row: γ, and Jx.
    pub impulses: Vec<f64>,
    pub speeds: Vec<f64>,
}

impl Guess {
    pub fn copy_from(&mut self, other: &Self) {
        self.x.clone_from(&other.x);
        self.impulses.clone_from(&other.impulses);
        self.speeds.clone_from(&other.speeds);
    }
}

pub(super) struct Body {
    pub mass: Matrix,
    /// One for each axis on which the body can be accelerated, and zero for a locked one.
    freedom: Vector,
    pub free: Vector,
    /// What gravity and applied forces add to its velocity in the substep.
    pub gained: Vector,
    /// Its row in the body table.
    pub row: usize,
}

pub(super) struct Block {
    pub bound: Bound,
    /// μ, if the radius of `bound` follows the normal impulses.
    pub friction: Option<f64>,
    /// Whether it keeps to its convex cone, which is Coulomb's law for as long as it does not slide.
    pub convex: bool,
    pub rows: Range<usize>,
    /// The places of its bodies in ascending order. The second is absent if only one can move.
    pub places: (usize, Option<usize>),
    /// The mass or inertia of the whole island, all of which the block might have to hold.
    pub held_mass: f64,
    /// The mass that the block feels from its own two bodies.
    own_mass: f64,
    /// ρ: the stiffest that its rows become, as a mass.
    pub penalty: f64,
    /// The speed by which its rows may be off.
    pub tolerance: f64,
    /// The speed that covers its size in a substep.
    pace: f64,
}

/// `u = Jx + bias + compliance·γ`.
pub(super) struct Row {
    /// In the order of the block's places.
    pub jacobian: [Vector; 2],
    pub bias: f64,
    pub compliance: f64,
}

/// The part of a gear's row that acts on its carrier.
pub(super) struct Carried {
    /// The index of the block, which has that one row.
    pub block: usize,
    pub place: usize,
    pub jacobian: Vector,
}

/// Blocks and rows are those of the [`System`], in its order.
#[derive(Default)]
pub(super) struct Problem {
    /// By place in the elimination order.
    pub bodies: Vec<Body>,
    pub blocks: Vec<Block>,
    pub rows: Vec<Row>,
    pub carried: Vec<Carried>,
    /// Of all the bodies together.
    pub mass: f64,
}

impl Problem {
    /// `order` lists the island's bodies by place, and `places` is its inverse.
    pub fn load(
        &mut self,
        Source { system, bodies, first_row, substep }: Source,
        (order, places): (&[u32], &[u32]),
        goal: Goal,
    ) {
        let owned = first_row..first_row + order.len();
        self.bodies.clear();
        self.bodies.extend(
            order.iter().map(|&local_index| Body::new(owned.start + local_index as usize, bodies)),
        );
        let origin = bodies.rows[owned.start].center;
        let (mut mass, mut inertia) = (0.0, 0.0);
        for body in &self.bodies {
            let movable = |i: usize| body.mass[i][i] * body.freedom[i];
            let weight = (0..3).map(movable).fold(0.0, f64::max);
            mass += weight;
            inertia += (3..6).map(movable).sum::<f64>()
                + weight * f64::from(bodies.rows[body.row].center.distance_squared(origin));
        }

        self.mass = mass.max(1e-30);
        // Rows in series give by their sum, and more where they bend. So more bodies need stiffer rows,
        // and so do gears.
        let lightest = self.bodies.iter().map(|body| body.mass[0][0]).fold(self.mass, f64::min);
        let count = order.len() as f64 * f64::from(system.leverage);
        let penalty = (PENALTY * count).min(MAX_CONDITION * lightest / self.mass).max(PENALTY);
        // A slack net turns a small speed in its rows into a large one, so weak gravity needs a fine tolerance.
        let pull = self
            .bodies
            .iter()
            .flat_map(|body| &body.gained[..3])
            .fold(0.0, |most: f64, x| most.max(x.abs()));
        let clearance = CLEARANCE[usize::from(system.has_locks())];
        self.blocks.clear();
        self.rows.clear();
        self.carried.clear();
        for block in &system.blocks {
            let place =
                |row: usize| owned.contains(&row).then(|| places[row - owned.start] as usize);
            let (places, sides) = match block.bodies.map(place) {
                [Some(a), Some(b)] if b < a => ((b, Some(a)), [1, 0]),
                [Some(a), second] => ((a, second), [0, 1]),
                [None, second] => ((second.expect("a link has a dynamic body"), None), [1, 0]),
            };
            let rows = &system.rows[block.rows.clone()];
            let freedoms = [Some(places.0), places.1]
                .map(|place| place.map_or(ZERO, |place| self.bodies[place].freedom));
            let free = block.bodies.map(|row| dense::widen(bodies.rows[row].free));
            self.rows.extend(rows.iter().map(|row| {
                let jacobian = row.jacobian.map(dense::widen);
                let free_speed =
                    dense::dot(&jacobian[0], &free[0]) + dense::dot(&jacobian[1], &free[1]);
                Row {
                    jacobian: [0, 1]
                        .map(|k| std::array::from_fn(|i| jacobian[sides[k]][i] * freedoms[k][i])),
                    bias: free_speed
                        + f64::from(
                            row.bias[Goal::Relax as usize]
                                + if goal == Goal::Push { row.push() } else { 0.0 },
                        ),
                    compliance: row.compliance.into(),
                }
            }));

            if let Some(carrier) = block.carrier {
                let jacobian = dense::widen(rows[0].on_carrier());
                self.rows[block.rows.start].bias +=
                    dense::dot(&jacobian, &dense::widen(bodies.rows[carrier].free));
                self.carried.extend(place(carrier).map(|place| Carried {
                    block: self.blocks.len(),
                    place,
                    jacobian: dense::multiply(&jacobian, &self.bodies[place].freedom),
                }));
            }

            let is_linear = rows[0].jacobian.iter().any(|side| side.linear != Vec3A::ZERO);
            let held_mass = if is_linear && mass > 0.0 { mass } else { inertia };
            let pace = f64::from(block.size / substep.h);
            let mut tolerance = ACCURACY * pace;
            if pull > 0.0 {
                tolerance = tolerance.min(SLACK * pull).max(1e-3 * tolerance);
            }
            if is_contact(block.cone) {
                let normals = &mut self.rows[block.rows.start..][..block.cone.normal_rows()];
                normals.iter_mut().for_each(|row| row.bias += clearance * tolerance);
            }
            let masses = [held_mass, penalty * held_mass];
            self.blocks.push(Block::new(block, rows, places, masses, bodies, [tolerance, pace]));
        }
    }

    /// Sets every friction bound from the normal ones among `impulses`, and moves them all inside.
    pub fn confine(&mut self, impulses: &mut [f64]) {
        for block in &mut self.blocks {
            block.bound = block.fitted_to(&impulses[block.rows.clone()]);
            block.bound.project(&mut impulses[block.rows.clone()]);
        }
    }

    /// u, with what a compliant row gives.
    #[inline]
    pub fn speed(&self, guess: &Guess, row: usize) -> f64 {
        self.rows[row].bias + guess.speeds[row] + self.rows[row].compliance * guess.impulses[row]
    }

    /// μ‖uₜ‖: the speed at which a contact opens if it slides on its convex cone.
    pub fn lift(&self, guess: &Guess, block: &Block) -> f64 {
        let slips =
            block.rows.clone().skip(block.bound.scalars).map(|row| self.speed(guess, row).powi(2));
        block.friction.map_or(0.0, |friction| friction * slips.sum::<f64>().sqrt())
    }

    /// The furthest that sliding opens a loaded contact in a substep, in sizes. Under Coulomb's law none does.
    pub fn dilation(&self, guess: &Guess) -> f32 {
        let of_block = |block: &Block| {
            let opening = |row| self.speed(guess, row).min(guess.impulses[row] / block.own_mass);
            block.normal_rows().map(opening).fold(0.0, f64::max).min(self.lift(guess, block))
                / block.pace
        };
        self.blocks.iter().map(of_block).fold(0.0, f64::max) as f32
    }

    /// Whether a contact is closed, or held open only by its cone, and slides fast enough for that to show.
    pub fn slides(&self, guess: &Guess, block: &Block) -> bool {
        let lift = self.lift(guess, block);
        lift > block.allowed_lift()
            && block.normal_rows().any(|row| self.speed(guess, row) < 2.0 * lift)
    }

    /// The largest entry of `γ − Π(γ − mass·u)` in a block, which is zero exactly at a solution.
    pub fn error(&self, guess: &Guess, block: &Block, mass: f64) -> f64 {
        let (impulses, mut trial) = (&guess.impulses[block.rows.clone()], [0.0; MAX_ROWS]);
        let lift = if block.convex { self.lift(guess, block) } else { 0.0 };
        for (i, row) in block.rows.clone().enumerate() {
            let speed = self.speed(guess, row);
            let excused = if i < block.bound.scalars { speed.min(lift).max(0.0) } else { 0.0 };
            trial[i] = impulses[i] - mass * (speed - excused);
        }
        block.fitted_to(impulses).project(&mut trial[..impulses.len()]);
        let errors = impulses.iter().zip(trial).map(|(impulse, trial)| (impulse - trial).abs());
        errors.fold(0.0, f64::max)
    }

    /// Whether every row is either still or, near enough, at the bound that opposes its speed. A row
    /// is still up to the speed that `tolerance` gives for its block.
    pub fn is_complementary(&self, guess: &Guess, tolerance: fn(&Block) -> f64) -> bool {
        // In violent motion, a speed that is small beside those of the bodies does not matter.
        let fastest =
            guess.x.iter().flat_map(|x| &x[..3]).fold(0.0, |most: f64, x| most.max(x.abs()));
        self.blocks.iter().all(|block| {
            let still = tolerance(block).max(SLACK * fastest);
            let negligible = block.negligible(&guess.impulses[block.rows.clone()], still);
            self.error(guess, block, negligible / still) <= negligible
        })
    }

    /// The share of a correction of positions, up to all of it, that can be trusted. It leaves no overlap deeper
    /// than the worst error was. And where a structure is nearly a mechanism, as a flat net is, it does not
    /// move bodies far for the sake of a slight error.
    pub fn trusted_share(&self, system: &System, guess: &Guess, step: &Guess) -> f64 {
        let errors = self.blocks.iter().flat_map(|block| {
            system.rows[block.rows.clone()].iter().map(|row| gap_speed(row).abs() / block.pace)
        });
        let (worst, mut share) = (errors.fold(0.0, f64::max), 1.0);
        let mut limit = |change: f64, room: f64| {
            if change * share > room {
                share = room / change;
            }
        };
        for block in &self.blocks[..system.link_blocks().len()] {
            let allowed = worst * block.pace;
            let (first, second) =
                (&step.x[block.places.0], block.places.1.map_or(&ZERO, |place| &step.x[place]));
            let shift = DVec3::from_slice(first).distance(DVec3::from_slice(second));
            limit(shift, MAX_LEVERAGE * allowed);
            for row in block.normal_rows() {
                let gap = self.speed(guess, row).max(0.0) + gap_speed(&system.rows[row]);
                limit(-step.speeds[row], (gap + allowed).max(0.0));
            }
        }
        share
    }

    /// The share of a push that leaves the contacts near enough to where they were found. Between normals that
    /// nearly oppose each other, as in a wedge, it would move a body by many times its overlap.
    pub fn trusted_push(&self, system: &System, step: &Guess) -> f64 {
        let contacts =
            self.blocks.iter().zip(system.link_blocks()).filter(|(_, it)| is_contact(it.cone));
        let shifts = contacts.map(|(block, link)| {
            let (first, second) =
                (&step.x[block.places.0], block.places.1.map_or(&ZERO, |place| &step.x[place]));
            let apart = |at: usize| {
                DVec3::from_slice(&first[at..]).distance(DVec3::from_slice(&second[at..]))
            };
            apart(0).max(apart(3) * f64::from(link.size)) / block.pace
        });
        MAX_PUSH / shifts.fold(MAX_PUSH, f64::max)
    }

    /// The greatest speed that a PGS visit would remove from any row, in m/s.
    pub fn residual(&self, guess: &Guess) -> f32 {
        let speed = |block: &Block| self.error(guess, block, block.own_mass) / block.own_mass;
        self.blocks.iter().map(speed).fold(0.0, f64::max) as f32
    }

    /// The share of the impulses that the applied loads account for. The rest stopped an impact, and is no
    /// load to remember.
    pub fn lasting_share(&self, guess: &Guess) -> f32 {
        let (mut applied, mut resisted) = (0.0, 0.0);
        for (body, x) in self.bodies.iter().zip(&guess.x) {
            applied += dense::dot(&body.gained, &dense::apply(&body.mass, &body.gained));
            resisted += dense::dot(x, &dense::apply(&body.mass, x));
        }
        (applied / resisted).sqrt().min(1.0) as f32
    }

    pub fn add_velocities(&self, step: &Guess, share: f64, velocities: &mut [Twist]) {
        for (body, x) in self.bodies.iter().zip(&step.x) {
            velocities[body.row] += dense::narrow(dense::scale(x, share));
        }
    }

    pub fn write_velocities(&self, guess: &Guess, velocities: &mut [Twist]) {
        for (body, x) in self.bodies.iter().zip(&guess.x) {
            velocities[body.row] = dense::narrow(std::array::from_fn(|i| body.free[i] + x[i]));
        }
    }

    /// Moves `impulses` inside their cones, and gives them to the system's rows.
    pub fn write_impulses(&mut self, impulses: &mut [f64], system: &mut System) {
        self.confine(impulses);
        system
            .rows
            .iter_mut()
            .zip(impulses)
            .for_each(|(row, impulse)| row.impulse = *impulse as f32);
    }

    /// Jx for every row.
    #[inline(always)]
    pub fn speeds(&self, x: &[Vector], speeds: &mut Vec<f64>) {
        speeds.clear();
        for block in &self.blocks {
            let (first, second) =
                (&x[block.places.0], block.places.1.map_or(&ZERO, |place| &x[place]));
            for Row { jacobian: [a, b], .. } in &self.rows[block.rows.clone()] {
                speeds.push(dense::dot(a, first) + dense::dot(b, second));
            }
        }
        for Carried { block, place, jacobian } in &self.carried {
            speeds[self.blocks[*block].rows.start] += dense::dot(jacobian, &x[*place]);
        }
    }

    /// Adds what gears with these impulses, by row, put on their carriers.
    pub fn load_carriers(&self, impulse: impl Fn(usize) -> f64, loads: &mut [Vector]) {
        for Carried { block, place, jacobian } in &self.carried {
            dense::add_scaled(
                &mut loads[*place],
                jacobian,
                impulse(self.blocks[*block].rows.start),
            );
        }
    }
}

/// The error that a row leaves to a correction, over the length of the substep.
fn gap_speed(row: &model::Row) -> f64 {
    f64::from(row.correction / GLOBAL_RECOVERY)
}

pub(super) fn is_contact(cone: Cone) -> bool {
    matches!(cone, Cone::Friction { .. } | Cone::Patch { .. })
}

impl Block {
    fn new(
        block: &model::Block,
        rows: &[model::Row],
        places: (usize, Option<usize>),
        [held_mass, penalty]: [f64; 2],
        bodies: &BodyStates,
        [tolerance, pace]: [f64; 2],
    ) -> Self {
        let half_lines =
            Bound { scalars: block.cone.normal_rows(), min: 0.0, max: f64::INFINITY, radius: 0.0 };
        let response = f64::from(bodies.response(block.bodies, rows[0].jacobian));
        let (bound, friction) = match block.cone {
            // Locked axes leave the row nothing to move, and it could only wind up.
            _ if response <= 0.0 => (Bound { max: 0.0, ..half_lines }, None),
            Cone::Interval { min, max } => (Bound { min, max, ..half_lines }, None),
            Cone::Disc { radius } => (Bound { radius, ..half_lines }, None),
            cone => (half_lines, Some(cone.friction())),
        };
        let (held_mass, compliance) =
            (held_mass.max(1e-30), rows.iter().map(|row| row.compliance).fold(0.0, f32::max));
        Self {
            bound,
            friction,
            convex: false,
            rows: block.rows.clone(),
            places,
            held_mass,
            own_mass: response.recip().min(held_mass),
            penalty: 1.0 / (1.0 / penalty.max(1e-30) + f64::from(compliance)),
            tolerance,
            pace,
        }
    }

    /// The [`lift`](Problem::lift) up to which a contact counts as sticking.
    pub fn allowed_lift(&self) -> f64 {
        MAX_LIFT * self.pace
    }

    /// Those of a contact's points. Other blocks have none.
    fn normal_rows(&self) -> Range<usize> {
        self.rows.start..self.rows.start + self.friction.map_or(0, |_| self.bound.scalars)
    }

    /// The bound with the friction that the normal ones among `impulses` allow.
    pub fn fitted_to(&self, impulses: &[f64]) -> Bound {
        let load: f64 = impulses[..self.bound.scalars].iter().map(|impulse| impulse.max(0.0)).sum();
        Bound {
            radius: self.friction.map_or(self.bound.radius, |friction| friction * load),
            ..self.bound
        }
    }

    /// An impulse that would move the block's bodies by under `speed`, or is small beside its load.
    pub fn negligible(&self, impulses: &[f64], speed: f64) -> f64 {
        let load: f64 = impulses.iter().map(|impulse| impulse.abs()).sum();
        speed * self.own_mass + FORCE_ACCURACY * load
    }
}

impl Body {
    /// A locked axis gets a unit mass. No row acts on it, so it keeps its free velocity.
    fn new(row: usize, bodies: &BodyStates) -> Self {
        let inverse_mass = &bodies.inverse_masses[row];
        let is_free = |inverse: Vec3A| Vec3A::from(inverse.cmpgt(Vec3A::ZERO));
        let freedom = Twist::new(is_free(inverse_mass.linear), is_free(inverse_mass.diagonal));
        let masses = (inverse_mass.linear + (1.0 - freedom.linear)).as_dvec3().recip();
        let inertia = (inverse_mass.angular().as_dmat3()
            + DMat3::from_diagonal((1.0 - freedom.angular).as_dvec3()))
        .inverse();
        let mut mass = [ZERO; 6];
        for i in 0..3 {
            mass[i][i] = masses[i];
            mass[3 + i][3..].copy_from_slice(&inertia.col(i).to_array());
        }
        Self {
            mass,
            freedom: dense::widen(freedom),
            free: dense::widen(bodies.rows[row].free),
            gained: dense::widen(bodies.rows[row].gained(1)),
            row,
        }
    }

    /// The x at which the body has this velocity.
    pub fn departure(&self, velocity: Twist) -> Vector {
        let velocity = dense::widen(velocity);
        std::array::from_fn(|i| (velocity[i] - self.free[i]) * self.freedom[i])
    }
}
