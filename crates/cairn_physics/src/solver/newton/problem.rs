//! One substep's problem in `f64`, in terms of each body's departure x from its free velocity.

use std::ops::Range;

use cairn_ccp::Cone;
use glam::{DMat3, Vec3A};

use super::dense::{self, Matrix, Vector, ZERO};
use super::pattern::Pattern;
use crate::body::Mobility;
use crate::solver::movers::MoverState;
use crate::solver::system::System;
use crate::tuning::{NEWTON_ACCURACY, NEWTON_PENALTY};

pub(super) struct Body {
    pub mass: Matrix,
    /// The inverse of the diagonal of `mass`, or zero along a locked axis.
    pub mobility: Vector,
    pub free: Vector,
    /// Its row in the body table.
    pub row: usize,
}

pub(super) struct Block {
    pub cone: Cone,
    pub rows: Range<usize>,
    /// The places of its bodies in ascending order. The second is absent if only one can move.
    pub places: (usize, Option<usize>),
    /// Where the Hessian couples the two.
    pub coupling: usize,
    /// ρ, lessened so that a compliant row is exact in one round.
    pub penalty: f64,
    /// The speed by which its rows may be off.
    pub tolerance: f64,
}

pub(super) struct Row {
    /// In the order of the block's places.
    pub jacobian: [Vector; 2],
    /// Jv at the free velocities.
    pub free_speed: f64,
    /// Its index in the [`System`].
    pub source: usize,
}

#[derive(Default)]
pub(super) struct Problem {
    /// By place in the elimination order.
    pub bodies: Vec<Body>,
    pub blocks: Vec<Block>,
    pub rows: Vec<Row>,
    /// The linear and the angular speed by which a body may be off.
    pub tolerance: [f64; 2],
}

impl Problem {
    pub fn load(
        &mut self,
        system: &System,
        movers: &MoverState,
        owned: Range<usize>,
        pattern: &Pattern,
        h: f32,
    ) {
        self.bodies.clear();
        self.bodies.extend(owned.clone().map(|row| Body::new(row, movers)));
        self.bodies.sort_unstable_by_key(|body| pattern.places[body.row - owned.start]);

        // A row must be stiff against everything that it might have to hold: the whole island.
        let origin = movers.rows[owned.start].center;
        let (mut mass, mut inertia) = (0.0, 0.0);
        for body in &self.bodies {
            let weight = (0..3)
                .map(|i| body.mass[i][i] * f64::from(body.mobility[i] > 0.0))
                .fold(0.0, f64::max);
            let turning: f64 =
                (3..6).map(|i| body.mass[i][i] * f64::from(body.mobility[i] > 0.0)).sum();
            mass += weight;
            inertia +=
                turning + weight * f64::from(movers.rows[body.row].center.distance_squared(origin));
        }

        self.blocks.clear();
        self.rows.clear();
        let accuracy = NEWTON_ACCURACY / f64::from(h);
        self.tolerance = [f64::INFINITY, accuracy];
        for block in &system.blocks {
            let rows = &system.rows[block.rows.clone()];
            let compliance = rows.iter().map(|row| row.compliance).fold(0.0, f32::max);
            let place = |row: usize| {
                owned.contains(&row).then(|| pattern.places[row - owned.start] as usize)
            };
            let (places, swapped) = match block.bodies.map(place) {
                _ if compliance == f32::MAX => continue,
                [Some(a), Some(b)] => ((a.min(b), Some(a.max(b))), b < a),
                [Some(a), None] => ((a, None), false),
                [None, Some(b)] => ((b, None), true),
                [None, None] => continue,
            };

            let start = self.rows.len();
            for (row, source) in rows.iter().zip(block.rows.clone()) {
                let mut jacobian = row.jacobian.map(dense::widen);
                let speed = |side: usize| {
                    dense::dot(&jacobian[side], &dense::widen(movers.rows[block.bodies[side]].free))
                };
                let free_speed = speed(0) + speed(1);
                if swapped {
                    jacobian.swap(0, 1);
                }
                for (jacobian, place) in jacobian.iter_mut().zip([Some(places.0), places.1]) {
                    let mobility = place.map_or(ZERO, |place| self.bodies[place].mobility);
                    (0..6).for_each(|i| jacobian[i] *= f64::from(mobility[i] > 0.0));
                }
                self.rows.push(Row { jacobian, free_speed, source });
            }

            let is_linear = rows[0].jacobian.iter().any(|side| side.linear != Vec3A::ZERO);
            let scale = if is_linear && mass > 0.0 { mass } else { inertia };
            let tolerance = accuracy * f64::from(block.size);
            self.tolerance[0] = self.tolerance[0].min(tolerance);
            self.blocks.push(Block {
                cone: block.cone,
                rows: start..self.rows.len(),
                places,
                coupling: places.1.map_or(0, |other| pattern.block(places.0, other)),
                penalty: 1.0 / (1.0 / (NEWTON_PENALTY * scale).max(1e-30) + f64::from(compliance)),
                tolerance,
            });
        }
    }

    /// Jx for every row.
    pub fn speeds(&self, x: &[Vector], speeds: &mut Vec<f64>) {
        speeds.clear();
        for block in &self.blocks {
            let (first, second) =
                (&x[block.places.0], block.places.1.map_or(&ZERO, |place| &x[place]));
            let speed = |row: &Row| {
                dense::dot(&row.jacobian[0], first) + dense::dot(&row.jacobian[1], second)
            };
            speeds.extend(self.rows[block.rows.clone()].iter().map(speed));
        }
    }
}

impl Body {
    /// A locked axis gets a unit mass. No row acts on it, so it keeps its free velocity.
    fn new(row: usize, movers: &MoverState) -> Self {
        let mobility: &Mobility = &movers.mobilities[row];
        let locked = |diagonal: Vec3A| {
            DMat3::from_diagonal(Vec3A::from(diagonal.cmpeq(Vec3A::ZERO)).as_dvec3())
        };
        let inertia = (mobility.angular().as_dmat3() + locked(mobility.diagonal)).inverse();
        let mut body = Self {
            mass: [ZERO; 6],
            mobility: ZERO,
            free: dense::widen(movers.rows[row].free),
            row,
        };
        for i in 0..3 {
            body.mass[i][i] =
                if mobility.linear[i] > 0.0 { f64::from(mobility.linear[i]).recip() } else { 1.0 };
            body.mass[3 + i][3..].copy_from_slice(&inertia.col(i).to_array());
            body.mobility[i] = mobility.linear[i].into();
            body.mobility[3 + i] =
                if mobility.diagonal[i] > 0.0 { inertia.col(i)[i].recip() } else { 0.0 };
        }
        body
    }
}
