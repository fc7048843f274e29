//! Turns a [`Joint`] into the engine's `JointDesc`: two frames, and a list of rules that lock,
//! limit or drive coordinates between them. It also converts the parts of a joint that are given in
//! the world. It touches neither the ECS nor the engine, and `sync::joints` is its main caller.
//!
//! An *anchor* is the origin of the joint's frame on a body, and a *basis* is that frame's
//! rotation.

use bevy::prelude::*;
use cairn_physics::{Axis, Coordinate, Drive, Error, JointDesc, Pose, Rule, Spring};

use super::{Joint, JointDamping, JointKind, JointMotion, Space};
use crate::math::rotation_arc;

impl Joint {
    /// Whether the joint has anchors or bases that are given in the world, or is a pulley whose
    /// length is still to be measured. Such a joint must be [`resolved`](Self::resolved).
    pub(crate) fn needs_body_poses(&self) -> bool {
        self.anchors.iter().any(|anchor| anchor.local().is_none())
            || self.bases.iter().any(|basis| basis.local().is_none())
            || matches!(self.kind, JointKind::Pulley { .. }) && self.lengths.is_none()
    }

    /// This joint with its world anchors and bases made local to bodies at `poses`, and with a
    /// pulley's length measured if none was given.
    pub(crate) fn resolved(&self, poses: [Pose; 2]) -> Self {
        let frames = self.frames(poses);
        let length = |wheels: [Vec3; 2], ratio: f32| {
            let strand =
                |i: usize| poses[i].transform_point(frames[i].position).distance(wheels[i].into());
            [0.0, strand(0) + ratio * strand(1)]
        };
        Self {
            anchors: frames.map(|frame| Space::Local(frame.position.into())),
            bases: frames.map(|frame| Space::Local(frame.rotation)),
            lengths: match self.kind {
                JointKind::Pulley { wheels, ratio } => self.lengths.or(Some(length(wheels, ratio))),
                _ => self.lengths,
            },
            ..self.clone()
        }
    }

    /// Transforms the anchors, bases and pulley wheels that are given in the world: points by
    /// `place`, and rotations by `turn`.
    pub(crate) fn transform_world_parts(&mut self, place: impl Fn(Vec3) -> Vec3, turn: Quat) {
        for (anchor, basis) in self.anchors.iter_mut().zip(&mut self.bases) {
            if let Space::World(anchor) = anchor {
                *anchor = place(*anchor);
            }
            if let Space::World(basis) = basis {
                *basis = turn * *basis;
            }
        }
        if let JointKind::Pulley { wheels, .. } = &mut self.kind {
            *wheels = wheels.map(place);
        }
    }

    /// The joint's frame on each body, for bodies at `poses`.
    fn frames(&self, poses: [Pose; 2]) -> [Pose; 2] {
        [0, 1].map(|i| Pose {
            position: match self.anchors[i] {
                Space::Local(anchor) => anchor.into(),
                Space::World(anchor) => poses[i].inverse_transform_point(anchor.into()),
            },
            rotation: match self.bases[i] {
                Space::Local(basis) => basis,
                Space::World(basis) => poses[i].rotation.conjugate() * basis,
            },
        })
    }

    /// The engine's description of a [`resolved`](Self::resolved) joint. Its frames are turned so
    /// that X is the main axis, that of a hinge, a slider or a twist.
    pub(crate) fn describe(&self, damping: JointDamping) -> Result<JointDesc, Error> {
        let axis_rotations = [main_axis(self.axes[0])?, main_axis(self.axes[1])?];
        let frames = self.frames([Pose::IDENTITY; 2]);
        let mut desc =
            JointDesc::free([0, 1].map(|i| frames[i] * Pose::new(Vec3::ZERO, axis_rotations[i])));
        (desc.break_force, desc.break_torque) = (self.break_force, self.break_torque);
        let rules = &mut desc.rules;

        // A spring replaces the default length limits, which are both zero.
        let length = |[min, max]: [f32; 2]| match self.spring {
            Some(_) if min == 0.0 && max == 0.0 => JointMotion::Free,
            _ => JointMotion::Limited(min, max),
        };
        let (length, motor) =
            (self.lengths.map_or(JointMotion::Free, length), self.linear_motors[0].drive());
        match self.kind {
            JointKind::Gear { ratio } => rules.push((Coordinate::Gear { ratio }, Rule::Lock)),
            JointKind::RackAndPinion { radius } => {
                rules.push((Coordinate::RackAndPinion { radius }, Rule::Lock))
            }
            JointKind::Pulley { wheels, ratio } => {
                self.add_axis(rules, Coordinate::Pulley { wheels, ratio }, length, motor, damping)
            }
            JointKind::Distance => {
                self.add_axis(rules, Coordinate::Distance, length, motor, damping)
            }
            JointKind::Generic
            | JointKind::Revolute
            | JointKind::Prismatic
            | JointKind::Spherical => {
                for (i, axis) in Axis::ALL.into_iter().enumerate() {
                    self.add_axis(
                        rules,
                        Coordinate::Linear(axis),
                        self.motions[i],
                        self.linear_motors[i].drive(),
                        damping,
                    );
                    self.add_axis(
                        rules,
                        Coordinate::Angular(axis),
                        self.motions[3 + i],
                        self.angular_motors[i].drive(),
                        damping,
                    );
                }
            }
        }

        rules
            .extend(self.swing_limit.map(|max| (Coordinate::Swing, Rule::Limit { min: 0.0, max })));
        if let Some((target, motors)) = self.orientation_motor {
            // The target is restated between the turned frames.
            let target = axis_rotations[0].conjugate() * target * axis_rotations[1];
            rules.extend(Axis::ALL.into_iter().zip(motors).filter_map(|(axis, motor)| {
                let drive = motor.with_target_position(0.0).with_target_velocity(0.0).drive()?;
                Some((Coordinate::Orientation(axis, target), Rule::Drive(drive)))
            }));
        }
        Ok(desc)
    }

    /// Adds the rules of one coordinate: its lock or limit, its motor, and the joint's spring,
    /// damping and friction.
    fn add_axis(
        &self,
        rules: &mut Vec<(Coordinate, Rule)>,
        coordinate: Coordinate,
        motion: JointMotion,
        motor: Option<Drive>,
        damping: JointDamping,
    ) {
        let (compliance, damping) = match coordinate {
            Coordinate::Angular(_) => (self.compliances[1], damping.angular),
            _ => (self.compliances[0], damping.linear),
        };
        let fixed_position = match motion {
            JointMotion::Locked => Some(0.0),
            JointMotion::Limited(min, max) => (min == max).then_some(min),
            JointMotion::Free => None,
        };
        if let Some(position) = fixed_position {
            // A lock with compliance is an undamped spring of stiffness 1/compliance.
            let mut compliant = Drive::motor(0.0, f32::INFINITY);
            (compliant.position, compliant.stiffness, compliant.damping, compliant.per_unit_mass) =
                (position, compliance.recip(), 0.0, false);
            // A compliance under 1e-20 counts as zero.
            let rigid = (0.0..1e-20).contains(&compliance);
            rules.push((
                coordinate,
                if rigid {
                    Rule::Limit { min: position, max: position }
                } else {
                    Rule::Drive(compliant)
                },
            ));
            return;
        }
        if let JointMotion::Limited(min, max) = motion {
            rules.push((coordinate, Rule::Limit { min, max }));
        }
        rules.extend(motor.map(|motor| (coordinate, Rule::Drive(motor))));

        // Three free angles have singular poses, which a ball joint can reach. So if no angle is
        // locked, the spring, damper and friction act on the whole orientation.
        let [rest, frequency, damping_ratio] = self.spring.unwrap_or_default();
        let (coordinate, rest) = match coordinate {
            Coordinate::Angular(axis) if !self.motions[3..].contains(&JointMotion::Locked) => {
                (Coordinate::Orientation(axis, Quat::from_rotation_x(rest)), 0.0)
            }
            _ => (coordinate, rest),
        };
        let mut damper = Drive::motor(0.0, f32::INFINITY);
        damper.damping = damping;
        let passive = [
            self.spring.map(|_| Drive::spring(rest, Spring::new(frequency, damping_ratio))),
            (damping != 0.0).then_some(damper),
            (self.friction != 0.0).then(|| Drive::motor(0.0, self.friction)),
        ];
        rules.extend(passive.into_iter().flatten().map(|drive| (coordinate, Rule::Drive(drive))));
    }
}

/// The rotation that takes X to `axis`.
fn main_axis(axis: Vec3) -> Result<Quat, Error> {
    let unit = axis
        .try_normalize()
        .ok_or_else(|| Error::invalid("joint axis", axis, "finite and not zero"))?;
    Ok(rotation_arc(Vec3::X, unit))
}
