//! A vehicle's engine, clutch, gearbox and differentials, as rows of custom constraints between the
//! spins of shafts and wheels, each of which is a `Dof`. Before each step, `step` calls
//! `Drivetrain::describe`. That changes gear, may add to the step's brake, and appends the rows. It
//! touches no other ECS data. In this file, *engine* means the vehicle's.

use bevy::prelude::*;

use super::Vehicle;
use crate::InputError;
use crate::kit::check::{AMOUNT, Checked, within};
use crate::prelude::*;

/// An automatic gearbox changes up at this share of the engine's greatest speed.
const UPSHIFT: f32 = 0.9;

/// An automatic gearbox changes down if the lower gear would turn the engine at under this share of
/// its greatest speed.
const DOWNSHIFT: f32 = 0.65;

/// An automatic gearbox changes direction only once the wheels would turn the engine backwards at
/// under this share of its greatest speed.
const REVERSAL: f32 = 0.1;

/// The clutch holds this many times the engine's peak torque.
const CLUTCH_RESERVE: f32 = 2.0;

/// The share of its braking torque that an engine keeps as it stops.
const MIN_DRAG: f32 = 0.05;

/// An engine. It does not stall: below the first point of its curve it keeps that point's torque,
/// as if through a slipping clutch.
#[derive(Clone, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Default)]
pub struct VehicleEngine {
    /// Points of speed in rad/s and of torque at full throttle in N·m, by rising speed, with
    /// straight lines between. The last speed is the limit. By default the torque peaks with 250 N·m
    /// at 400 rad/s, and the limit is 650 rad/s.
    pub torque_curve: Vec<Vec2>,
    /// The moment of inertia of the crankshaft and flywheel. By default 0.2 kg·m².
    pub inertia: f32,
    /// The torque against turning with the throttle closed, at the limit of speed and in proportion
    /// below it. By default 50 N·m.
    pub braking_torque: f32,
}

impl Default for VehicleEngine {
    fn default() -> Self {
        let torque_curve = vec![vec2(100.0, 180.0), vec2(400.0, 250.0), vec2(650.0, 200.0)];
        Self { torque_curve, inertia: 0.2, braking_torque: 50.0 }
    }
}

impl VehicleEngine {
    /// The torque at full throttle at this speed, in N·m.
    pub fn torque_at(&self, speed: f32) -> f32 {
        let (below, above) =
            self.torque_curve.split_at(self.torque_curve.partition_point(|it| it.x < speed));
        match (below.last(), above.first()) {
            (Some(a), Some(b)) => a.y.lerp(b.y, f32::inverse_lerp(a.x, b.x, speed)),
            (a, b) => a.or(b).map_or(0.0, |end| end.y),
        }
    }

    fn max_speed(&self) -> f32 {
        self.torque_curve.last().map_or(0.0, |point| point.x)
    }

    /// The row of the engine's own torque, which is a motor that stops at the limit of speed.
    fn row(&self, speed: f32, throttle: f32) -> ConstraintRow {
        let drag = self.braking_torque * (speed.abs() / self.max_speed()).max(MIN_DRAG);
        let torque = (-drag).lerp(self.torque_at(speed), throttle);
        match torque > 0.0 {
            true => {
                ConstraintRow::speed([Jacobian::dof(1.0)], self.max_speed()).within(-drag, torque)
            }
            false => ConstraintRow::speed([Jacobian::dof(1.0)], 0.0).within(torque, -torque),
        }
    }
}

/// A gearbox. Each ratio is the engine's turns for one turn of the wheels, so it includes the final
/// drive.
#[derive(Clone, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Default)]
pub struct Gearbox {
    /// The ratios of the forward gears, from the first up. By default there are five, from 12 to 3.
    pub ratios: Vec<f32>,
    /// The ratio of the reverse gear, as a positive number. By default 12.
    pub reverse_ratio: f32,
    /// How long the clutch stays open when the gear changes. By default 0.2 s.
    pub shift_time: f32,
    /// Whether the gearbox chooses its own gear, as by default. A throttle against the direction of
    /// travel then brakes the vehicle, and reverses it once it has stopped.
    pub automatic: bool,
}

impl Default for Gearbox {
    fn default() -> Self {
        Self {
            ratios: vec![12.0, 7.5, 5.2, 3.9, 3.0],
            reverse_ratio: 12.0,
            shift_time: 0.2,
            automatic: true,
        }
    }
}

impl Gearbox {
    /// The ratio of a gear, which is negative in reverse and zero in neutral.
    fn ratio(&self, gear: i32) -> f32 {
        match gear {
            ..0 => -self.reverse_ratio,
            0 => 0.0,
            _ => self.ratios.get(gear as usize - 1).copied().unwrap_or(0.0),
        }
    }
}

/// What a shaft turns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub enum Driven {
    /// The wheel with this index among the vehicle's [`Wheel`] children.
    Wheel(usize),
    /// The differential with this index in [`Drivetrain::differentials`].
    Differential(usize),
}

/// Splits a torque between two shafts, and lets them turn at different speeds.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct Differential {
    /// The two shafts. A differential may turn only differentials that come later in the list.
    pub outputs: [Driven; 2],
    /// The second shaft's share of the torque, from 0 to 1.
    pub split: f32,
    /// The torque that resists a difference in speed, in N·m. Zero gives an open differential, and
    /// infinity a locked one.
    pub locking_torque: f32,
}

impl Differential {
    /// An open differential that splits its torque evenly.
    pub const fn new(first: Driven, second: Driven) -> Self {
        Self { outputs: [first, second], split: 0.5, locking_torque: 0.0 }
    }
}

/// Drives a [`Vehicle`] by an engine, through a clutch, a gearbox and differentials. It adds to any
/// [`drive_torque`](Wheel::drive_torque) of the wheels themselves.
///
/// ```
/// # use bevy_cairn::prelude::*;
/// let mut rally = Drivetrain::axles(&[[0, 1], [2, 3]]);
/// rally.differentials[0].split = 0.6;
/// rally.differentials.iter_mut().for_each(|it| it.locking_torque = 200.0);
/// ```
#[derive(Component, Clone, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
#[non_exhaustive]
pub struct Drivetrain {
    /// The engine.
    pub engine: VehicleEngine,
    /// The gearbox.
    pub gearbox: Gearbox,
    /// What the gearbox turns.
    pub output: Driven,
    /// The differentials.
    pub differentials: Vec<Differential>,
    /// The gear: −1 is reverse, 0 is neutral and 1 is the first. Set it if the gearbox is not
    /// automatic, and then give a positive throttle in reverse too.
    pub gear: i32,
    /// How far the clutch pedal is pressed, from 0 to 1.
    pub clutch: f32,
    /// The engine's speed, in rad/s. Each step reads it and writes it.
    pub engine_speed: f32,
    /// The gear of the last step.
    last_gear: i32,
    /// The time until the gearbox may change gear by itself, in seconds. The clutch is open for the
    /// first half of it.
    shift_timer: f32,
}

impl Default for Drivetrain {
    /// Drives the third and fourth wheels.
    fn default() -> Self {
        Self::axles(&[[2, 3]])
    }
}

impl Drivetrain {
    /// The default engine and gearbox, in first gear, turning `output`.
    pub fn new(output: Driven, differentials: Vec<Differential>) -> Self {
        let (engine, gearbox) = default();
        Self {
            engine,
            gearbox,
            output,
            differentials,
            gear: 1,
            clutch: 0.0,
            engine_speed: 0.0,
            last_gear: 1,
            shift_timer: 0.0,
        }
    }

    /// Shares the torque evenly among axles, each given by the indices of its two wheels. The
    /// differentials between the axles come first, and then those of the axles.
    pub fn axles(axles: &[[usize; 2]]) -> Self {
        let between = axles.len().saturating_sub(1);
        let centres = (0..between).map(|index| {
            let rest = if index + 1 < between { index + 1 } else { 2 * between };
            let [first, second] = [between + index, rest].map(Driven::Differential);
            Differential {
                split: 1.0 - 1.0 / (axles.len() - index) as f32,
                ..Differential::new(first, second)
            }
        });
        let axles =
            axles.iter().map(|&[a, b]| Differential::new(Driven::Wheel(a), Driven::Wheel(b)));
        Self::new(Driven::Differential(0), centres.chain(axles).collect())
    }

    /// Checks the drivetrain of a vehicle with this many wheels.
    pub(super) fn check(&self, wheels: usize) -> Checked {
        let Self { engine, gearbox, differentials, .. } = self;
        let curve = &engine.torque_curve;
        within("engine's greatest speed", engine.max_speed(), 1e-3..=1e6)?;
        curve.iter().try_for_each(|point| within("engine torque", point.y, AMOUNT))?;
        if !curve.is_sorted_by(|a, b| a.x < b.x) {
            return Err(InputError::invalid(
                "engine torque_curve",
                "out of order",
                "by rising speed",
            ));
        }
        within("engine inertia", engine.inertia, 1e-20..=1e20)?;
        within("engine braking_torque", engine.braking_torque, AMOUNT)?;
        within("engine_speed", self.engine_speed, -1e6..=1e6)?;
        let mut ratios = gearbox.ratios.iter().chain([&gearbox.reverse_ratio]);
        ratios.try_for_each(|&ratio| within("gear ratio", ratio, 1e-3..=1e4))?;
        within("gearbox shift_time", gearbox.shift_time, AMOUNT)?;
        within("gear", self.gear as f32, -1.0..=gearbox.ratios.len() as f32)?;
        within("clutch", self.clutch, 0.0..=1.0)?;
        let check_output = |output, first: usize| match output {
            Driven::Wheel(index) => within("driven wheel", index as f32, 0.0..=wheels as f32 - 1.0),
            Driven::Differential(index) => within(
                "driven differential",
                index as f32,
                first as f32..=differentials.len() as f32 - 1.0,
            ),
        };
        check_output(self.output, 0)?;
        differentials.iter().enumerate().try_for_each(|(index, it)| {
            within("differential split", it.split, 0.0..=1.0)?;
            within("differential locking_torque", it.locking_torque, 0.0..=f32::INFINITY)?;
            it.outputs.into_iter().try_for_each(|output| check_output(output, index + 1))
        })
    }

    /// Chooses the gear for a step of `dt` seconds, and returns the engine's throttle. The
    /// gearbox's output would turn at `speed`, in rad/s, if the tyres did not slip. An automatic
    /// gearbox that cannot yet reverse adds to the brake in `controls` instead.
    fn shift(&mut self, controls: &mut Vehicle, speed: f32, dt: f32) -> f32 {
        let revs = |gear| self.gearbox.ratio(gear) * speed / self.engine.max_speed();
        let (mut gear, mut throttle) = (self.gear, controls.throttle.max(0.0));
        if self.gearbox.automatic {
            let direction = if controls.throttle < 0.0 { -1 } else { 1 };
            throttle = controls.throttle.abs();
            if throttle > 0.0 && gear.signum() != direction {
                match revs(direction) > -REVERSAL {
                    true => gear = direction.min(self.gearbox.ratios.len() as i32),
                    false => (controls.brake, throttle) = (controls.brake.max(throttle), 0.0),
                }
            } else if gear > 0 && self.shift_timer == 0.0 {
                gear +=
                    i32::from(revs(gear) > UPSHIFT && (gear as usize) < self.gearbox.ratios.len());
                gear -= i32::from(gear == self.gear && gear > 1 && revs(gear - 1) < DOWNSHIFT);
            }
        }
        self.shift_timer = match std::mem::replace(&mut self.last_gear, gear) == gear {
            true => (self.shift_timer - dt).max(0.0),
            false => 2.0 * self.gearbox.shift_time,
        };
        self.gear = gear;
        if self.is_shifting() { 0.0 } else { throttle }
    }

    /// The index of one of the wheels that the drivetrain turns.
    pub(super) fn first_wheel(&self) -> usize {
        let mut driven = self.output;
        loop {
            match driven {
                Driven::Wheel(index) => return index,
                Driven::Differential(index) => driven = self.differentials[index].outputs[0],
            }
        }
    }

    fn is_shifting(&self) -> bool {
        self.shift_timer > self.gearbox.shift_time
    }

    /// Describes a step of `dt` seconds. `dofs` has those of the `vehicle`'s wheels, and gets the
    /// engine's and then that of each differential's input shaft. `old` are the last step's. Each
    /// constraint is passed to `add`. The `rolling_speed` is the spin at which the [first driven
    /// wheel](Self::first_wheel) would not slip.
    pub(super) fn describe(
        &mut self,
        (vehicle, controls): (Entity, &mut Vehicle),
        dofs: &mut Vec<Dof>,
        old: &[Dof],
        (rolling_speed, dt): (f32, f32),
        mut add: impl FnMut([Participant; 3], &[ConstraintRow]),
    ) {
        let engine = dofs.len();
        let index_of = |driven| match driven {
            Driven::Wheel(index) => index,
            Driven::Differential(index) => engine + 1 + index,
        };
        dofs.push(Dof { inertia: self.engine.inertia, speed: self.engine_speed });
        dofs.resize(engine + 1 + self.differentials.len(), Dof::new(0.0));
        let (part, is_known) = (Jacobian::dof, old.len() == dofs.len());
        for (index, differential) in self.differentials.iter().enumerate().rev() {
            let Differential { outputs, split, locking_torque } = *differential;
            let (input, [a, b]) = (index_of(Driven::Differential(index)), outputs.map(index_of));
            // A shaft is as heavy as what it turns, since the solver converges slowly through a
            // light one.
            dofs[input] = Dof {
                inertia: dofs[a].inertia.max(dofs[b].inertia),
                speed: if is_known {
                    old[input].speed
                } else {
                    dofs[a].speed.lerp(dofs[b].speed, split)
                },
            };
            let lock = ConstraintRow::speed([Jacobian::ZERO, part(1.0), part(-1.0)], 0.0);
            let gears = ConstraintRow::speed([part(-1.0), part(1.0 - split), part(split)], 0.0);
            // `gears` makes the input's speed the weighted mean of the outputs'. It is an unbounded
            // interval and not an equation, since an equation that slips for a moment has its
            // island refined.
            let rows = [
                lock.within(-locking_torque, locking_torque),
                gears.within(f32::NEG_INFINITY, f32::INFINITY),
            ];
            add([input, a, b].map(|dof| Participant::Dof(vehicle, dof)), &rows);
        }

        let output = index_of(self.output);
        let throttle = self.shift(controls, rolling_speed, dt);
        let ratio = self.gearbox.ratio(self.gear);
        let peak = self.engine.torque_curve.iter().fold(0.0, |peak, point| point.y.max(peak));
        let is_open = self.is_shifting() || ratio == 0.0;
        let grip = if is_open { 0.0 } else { CLUTCH_RESERVE * peak * (1.0 - self.clutch) };
        let clutch = ConstraintRow::speed([part(1.0), part(-ratio)], 0.0).within(-grip, grip);
        let participants = [
            Participant::Dof(vehicle, engine),
            Participant::Dof(vehicle, output),
            Participant::World,
        ];
        add(participants, &[self.engine.row(self.engine_speed, throttle), clutch]);
    }
}
