//! Builds the constraint rows of one wheel before a step, and reads their impulses into its
//! `WheelState` after it. `step` calls both, and this file touches no ECS data. The rows act on the
//! chassis, the ground and the wheel's spin, in that order.
//!
//! The hub slides on a *strut* along the chassis' Y, up to a hard *bump stop*. The tyre's *carcass*
//! is a spring between the wheel and the ground, and `creep` is its deflection.
//!
//! | Rows | What they are |
//! |---|---|
//! | 0 | The wheel's motor, brake and rolling resistance |
//! | 1 to 3 | A friction cone: the spring, and the tyre along the wheel and across it |
//! | 4 to 6 | Near the bump stop, a second cone: the stop, and the grip that its load adds |

use bevy::prelude::*;

use super::cast::Ground;
use super::tyre::Carcass;
use crate::prelude::*;

/// By default a wheel has the inertia of a mass at its rim, which is this share of the mass that it
/// carries.
const INERTIA_SHARE: f32 = 0.01;

/// The [`INERTIA_SHARE`] with a drivetrain. Between a heavy engine and a heavy vehicle, a lighter
/// wheel judders.
const DRIVEN_INERTIA_SHARE: f32 = 0.04;

/// A wheel's own motor spins its tyre at most this much faster than the vehicle goes, in m/s.
const MAX_WHEELSPIN: f32 = 5.0;

/// A wheel's rolling resistance is at least that of its share of the vehicle under a gravity of
/// this many m/s², so that a wheel in the air stops too.
const BEARING_LOAD: f32 = 0.5;

/// The bump stop has rows once the hub may come within this share of its travel of the stop.
const STOP_MARGIN: f32 = 0.3;

/// A tyre skids once its force is this share of what friction allows.
const SKID_SHARE: f32 = 0.99;

/// A vehicle's body at the start of a step.
pub(super) struct Chassis {
    pub entity: Entity,
    pub pose: Isometry3d,
    /// The centre of mass, in the world.
    pub center: Vec3,
    pub linear_velocity: Vec3,
    pub angular_velocity: Vec3,
    /// The mass over the number of wheels.
    pub mass_per_wheel: f32,
    /// Leaves the vehicle itself and sensors out of a cast.
    pub filter: SpatialQueryFilter,
    /// The length of the step, in seconds.
    pub dt: f32,
}

impl Chassis {
    pub fn velocity_at(&self, point: Vec3) -> Vec3 {
        self.linear_velocity + self.angular_velocity.cross(point - self.center)
    }
}

/// A wheel at the start of a step.
#[derive(Clone, Copy)]
pub(super) struct Corner {
    pub wheel: Wheel,
    /// The state after the last step, with this step's steering.
    pub state: WheelState,
    /// The direction of the axle to the right, in the world.
    pub axle: Vec3,
    pub ground: Option<Ground>,
    /// The stiffness that anti-roll bars add to the spring, in N/m.
    pub bar_stiffness: f32,
    /// The force with which the bars lift the wheel while its spring is relaxed, in newtons.
    pub bar_force: f32,
}

impl Corner {
    pub fn dof(&self, chassis: &Chassis, has_drivetrain: bool) -> Dof {
        let share = if has_drivetrain { DRIVEN_INERTIA_SHARE } else { INERTIA_SHARE };
        let usual = share * chassis.mass_per_wheel * self.wheel.radius * self.wheel.radius;
        Dof { inertia: self.wheel.inertia.unwrap_or(usual), speed: self.state.spin }
    }

    /// The directions along the wheel and across it to the left, in the plane of the ground.
    fn tangents(&self, normal: Vec3) -> [Vec3; 2] {
        let forward = normal.cross(self.axle).normalize();
        [forward, normal.cross(forward)]
    }

    /// The velocity of the wheel over the ground or through the air, along the wheel and across it.
    pub fn ground_speed(&self, chassis: &Chassis) -> Vec2 {
        let (normal, velocity) = match self.ground {
            Some(it) => {
                (it.normal, chassis.velocity_at(it.point) - it.velocity - it.surface_velocity)
            }
            None => (chassis.pose.rotation * Vec3::Y, chassis.linear_velocity),
        };
        self.tangents(normal).map(|tangent| tangent.dot(velocity)).into()
    }

    /// How far the ground will have compressed the spring after `seconds`. It is negative for a gap.
    fn compression_after(&self, chassis: &Chassis, seconds: f32) -> Option<f32> {
        let Ground { point, normal, room, velocity, .. } = self.ground?;
        let parting = (chassis.velocity_at(point) - velocity).dot(normal);
        Some(
            self.wheel.travel
                - room
                - parting * seconds / normal.dot(chassis.pose.rotation * Vec3::Y),
        )
    }

    /// Adds what an anti-roll bar of `stiffness` k to the `other` wheel does to this one's spring.
    ///
    /// For compressions a here and b there, the bar's force `k(a − b)` is taken as
    /// `2k(a − (a + b)/2)`, with the mean predicted for the middle of the step. As part of the
    /// spring, the force counts towards the tyre's grip, and roll is integrated implicitly however
    /// stiff the bar.
    pub fn add_bar(&mut self, chassis: &Chassis, other: &Self, stiffness: f32) {
        let own = self.compression_after(chassis, 0.5 * chassis.dt).unwrap_or(0.0);
        // If the other wheel is off the ground, its spring acts in series with the bar.
        let share = stiffness / (stiffness + other.wheel.stiffness).max(f32::MIN_POSITIVE);
        match other.compression_after(chassis, 0.5 * chassis.dt).filter(|&it| it > share * own) {
            Some(compression) => {
                self.bar_stiffness += 2.0 * stiffness;
                self.bar_force += stiffness * (own + compression);
            }
            None => self.bar_stiffness += share * other.wheel.stiffness,
        }
    }

    /// Appends the wheel's rows under these controls, and notes its contact in its state.
    pub fn add_rows(
        &mut self,
        chassis: &Chassis,
        controls: &Vehicle,
        rows: &mut Vec<ConstraintRow>,
    ) {
        let (wheel, speed, old) =
            (self.wheel, self.ground_speed(chassis), self.state.contact.take());
        let Some(ground @ Ground { point, normal, room, .. }) = self.ground else {
            return rows.push(self.axle_row(chassis, controls, speed.x, 0.0));
        };
        let cosine = normal.dot(chassis.pose.rotation * Vec3::Y);
        let stiffness =
            (wheel.stiffness + self.bar_stiffness).max(f32::EPSILON * chassis.mass_per_wheel);
        let compression = wheel.travel - room - self.bar_force / stiffness;
        // The normal force is estimated from the last step, or from the spring if the contact is
        // new.
        let load =
            old.map_or(stiffness * compression / cosine, |old| old.force.dot(normal)).max(0.0);
        rows.push(self.axle_row(chassis, controls, speed.x, load));

        let rim_speed = self.state.spin * wheel.radius;
        let (rolling, skidding) =
            (speed.x.abs().max(rim_speed.abs()), old.is_some_and(|old| old.skidding));
        let friction = combined_friction(wheel.friction, ground.friction, skidding);
        let set = RowSet::Cone {
            friction: friction * wheel.slip_curve.grip(speed - Vec2::X * rim_speed, rolling),
        };
        let jacobian = |direction, on_wheel| {
            let on_ground = -Jacobian::along(direction, point - ground.center);
            [Jacobian::along(direction, point - chassis.center), on_ground, Jacobian::dof(on_wheel)]
        };
        let slip = |direction: Vec3, on_wheel| {
            ConstraintRow::speed(
                jacobian(direction, on_wheel),
                ground.surface_velocity.dot(direction),
            )
        };
        let [forward, left] = self.tangents(normal);
        let slips = [slip(forward, -wheel.radius), slip(left, 0.0)];

        // The strut moves by 1/cosine for each unit along the normal.
        let spring = ConstraintRow::position(jacobian(normal, 0.0), -compression * cosine);
        let squared = cosine * cosine;
        rows.push(
            spring
                .with_set(set)
                .with_compliance(squared / stiffness)
                .with_damping(wheel.damping / squared),
        );
        let carcass = Carcass::new(wheel.radius, chassis.mass_per_wheel);
        let creep = old
            .map_or(Vec3::ZERO, |old| old.creep)
            .clamp_length_max(friction * load / carcass.stiffness);
        // The tyre's force for each m/s of sliding, along and across, which reaches full grip at
        // the peak slip.
        let slopes = friction * load / (wheel.slip_curve.peaks() * rolling.max(f32::EPSILON));
        rows.push(carcass.tangent(slips[0], slopes.x, creep.dot(forward), chassis.dt));
        rows.push(carcass.tangent(slips[1], slopes.y, creep.dot(left), chassis.dt));

        let deepest = self
            .compression_after(chassis, 2.0 * chassis.dt)
            .unwrap_or(0.0)
            .max(wheel.travel - room);
        if deepest > (1.0 - STOP_MARGIN) * wheel.travel {
            rows.push(ConstraintRow::position(jacobian(normal, 0.0), room * cosine).with_set(set));
            rows.extend(slips.map(|row| row.with_set(RowSet::Tangent)));
        }
        let (entity, ground_velocity) = (ground.entity, ground.velocity + ground.surface_velocity);
        self.state.compression = wheel.travel - room;
        self.state.contact = Some(WheelContact {
            entity,
            point,
            normal,
            force: Vec3::ZERO,
            skidding,
            creep,
            ground_velocity,
            material: ground.material,
        });
    }

    /// The row of the torques about the axle, for a wheel that goes forward at `speed` under `load`.
    fn axle_row(
        &self,
        chassis: &Chassis,
        controls: &Vehicle,
        speed: f32,
        load: f32,
    ) -> ConstraintRow {
        let (wheel, jacobian) = (&self.wheel, [Jacobian::ZERO, Jacobian::ZERO, Jacobian::dof(1.0)]);
        let drag = wheel.rolling_resistance
            * load.max(BEARING_LOAD * chassis.mass_per_wheel)
            * wheel.radius;
        let brake = controls.brake * wheel.brake_torque
            + controls.handbrake * wheel.handbrake_torque
            + drag;
        let drive = controls.throttle * wheel.drive_torque;
        if drive.abs() <= brake || drive * self.state.spin < 0.0 {
            return ConstraintRow::speed(jacobian, 0.0).within(drive - brake, drive + brake);
        }
        // The motor is stronger than the brake, and drives the wheel up to its limit of wheelspin.
        let limit = ((speed * drive.signum()).max(0.0) + MAX_WHEELSPIN) / wheel.radius;
        let ends = [-brake, drive.abs() - brake].map(|torque| torque * drive.signum());
        ConstraintRow::speed(jacobian, limit.copysign(drive))
            .within(ends[0].min(ends[1]), ends[0].max(ends[1]))
    }
}

/// The coefficient of friction between a tyre and the ground.
fn combined_friction(tyre: Friction, ground: Friction, skidding: bool) -> f32 {
    let coefficient = |friction: Friction| match skidding {
        true => friction.dynamic_coefficient,
        false => friction.dynamic_coefficient.max(friction.static_coefficient),
    };
    tyre.combine_rule.max(ground.combine_rule).mix(coefficient(tyre), coefficient(ground)).max(0.0)
}

/// Completes a wheel's state from its solved `rows`, after a step of `dt` seconds.
pub(super) fn read(state: &mut WheelState, wheel: &Wheel, rows: &[ConstraintRow], dt: f32) {
    let (Some(contact), [_, spring, tyre @ ..]) = (&mut state.contact, rows) else {
        return state.compression = 0.0;
    };
    let force = |row: &ConstraintRow| row.jacobian[0].linear * (row.impulse / dt);
    contact.force = rows.iter().map(force).sum();
    contact.creep =
        tyre.iter().take(2).map(|row| row.jacobian[0].linear * row.error.unwrap_or(0.0)).sum();
    let (load, friction) = (contact.force.dot(contact.normal), friction_of(spring));
    contact.skidding = contact.force.reject_from_normalized(contact.normal).length()
        > SKID_SHARE * friction * load;
    if load <= 0.0 && state.compression < 0.0 {
        state.contact = None;
    }
    state.compression = state.compression.clamp(0.0, wheel.travel);
}

fn friction_of(row: &ConstraintRow) -> f32 {
    if let RowSet::Cone { friction } = row.set { friction } else { 0.0 }
}
