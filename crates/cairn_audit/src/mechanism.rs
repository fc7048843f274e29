//! What a family of mechanisms builds: a scene in motion, and the laws that the judge holds it to.

use cairn_physics::MassProperties;
use cairn_scenes::{Body, Geometry, Pose, Scene};
use glam::Vec3;

/// One mechanism, upright and set in motion. Its units, for all times in this file too, are one
/// body's size and mass with g = 1, though gravity may be switched off.
pub(crate) struct Mechanism {
    /// The bodies and joints. Every dynamic body has a mass, centred on its origin.
    pub scene: Scene,
    /// The time that the mechanism needs to show its behaviour. The run is clamped to between 1 and
    /// 3 seconds.
    pub duration: f32,
    pub laws: Laws,
}

/// What the judge checks of a motion.
pub(crate) struct Laws {
    pub energy: Energy,
    /// Whether gravity is the only external force, so that momentum and angular momentum are
    /// checked.
    pub isolated: bool,
    /// Whether a slight change can give another outcome.
    pub chaotic: bool,
    /// The time from which the joints must be closed and within their limits.
    pub joints_hold_from: f32,
    pub closed_forms: Vec<ClosedForm>,
    pub confinement: Option<Confinement>,
    /// What the sensors must and must not report.
    pub triggers: Vec<Trigger>,
}

/// Bodies that walls must keep in a region.
pub(crate) struct Confinement {
    pub bodies: Vec<usize>,
    pub is_in_place: Box<IsInPlace>,
}

/// Whether a body is in its region, given the states of all bodies and that body's index.
type IsInPlace = dyn Fn(&[State], usize) -> bool + Send + Sync;

/// What a sensor must report about a body. Both are indices in the scene.
#[derive(Clone, Copy)]
pub(crate) struct Trigger {
    pub sensor: usize,
    pub body: usize,
    /// The time by which the sensor must have reported the body, or `None` if it never may.
    pub due: Option<f32>,
}

/// What becomes of a scene's energy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Energy {
    /// Nothing takes or adds energy.
    Conserved,
    /// Friction or impacts take energy.
    Dissipated,
    /// Friction or impacts take energy, and bodies may be lifted as the engine corrects a bad
    /// spawn.
    Corrected,
    /// A motor or a force adds energy, so the energy is not checked.
    Supplied,
}

/// A quantity whose value is known in closed form.
pub(crate) struct ClosedForm {
    /// The quantity's name in reports.
    pub quantity: &'static str,
    /// The time from which the closed form holds.
    pub from: f32,
    pub error: Box<RelativeError>,
}

/// The relative error of a quantity, given the states of the bodies and the time. A negative error
/// passes, so a one-sided bound needs no clamp.
type RelativeError = dyn Fn(&[State], f32) -> f32 + Send + Sync;

/// The pose and velocity of a body.
#[derive(Clone, Copy, Debug)]
pub(crate) struct State {
    pub pose: Pose,
    pub velocity: Vec3,
    /// The angular velocity.
    pub spin: Vec3,
}

impl Mechanism {
    /// The [`duration`](Self::duration) that asks for the shortest run.
    pub const SHORTEST_RUN: f32 = 0.0;
    /// The [`duration`](Self::duration) that asks for the longest run.
    pub const LONGEST_RUN: f32 = f32::MAX;

    pub fn new(scene: Scene, energy: Energy, duration: f32) -> Self {
        Self { scene, duration, laws: Laws::new(energy) }
    }

    /// Switches gravity off.
    pub fn weightless(mut self) -> Self {
        self.scene.gravity = Vec3::ZERO;
        self
    }

    /// Sets [`Laws::isolated`].
    pub fn isolated(mut self) -> Self {
        self.laws.isolated = true;
        self
    }

    /// Sets [`Laws::chaotic`].
    pub fn chaotic(mut self) -> Self {
        self.laws.chaotic = true;
        self
    }

    /// Sets [`Laws::joints_hold_from`].
    pub fn with_joints_from(mut self, time: f32) -> Self {
        self.laws.joints_hold_from = time;
        self
    }

    /// Lets the joints open and pass their limits throughout the run.
    pub fn without_joint_checks(self) -> Self {
        self.with_joints_from(f32::INFINITY)
    }

    /// Sets the [`Confinement`].
    pub fn confining(
        mut self,
        bodies: impl IntoIterator<Item = usize>,
        is_in_place: impl Fn(&[State], usize) -> bool + Send + Sync + 'static,
    ) -> Self {
        let (bodies, is_in_place) = (bodies.into_iter().collect(), Box::new(is_in_place));
        self.laws.confinement = Some(Confinement { bodies, is_in_place });
        self
    }

    /// Adds a [`ClosedForm`] that holds from the start.
    pub fn with_closed_form(
        self,
        quantity: &'static str,
        error: impl Fn(&[State], f32) -> f32 + Send + Sync + 'static,
    ) -> Self {
        self.with_closed_form_from(quantity, 0.0, error)
    }

    /// Adds a [`ClosedForm`] that holds from the time `from`.
    pub fn with_closed_form_from(
        mut self,
        quantity: &'static str,
        from: f32,
        error: impl Fn(&[State], f32) -> f32 + Send + Sync + 'static,
    ) -> Self {
        self.laws.closed_forms.push(ClosedForm { quantity, from, error: Box::new(error) });
        self
    }
}

impl Laws {
    /// Laws that ask only for this energy balance, and for joints that hold from the start.
    pub fn new(energy: Energy) -> Self {
        Self {
            energy,
            isolated: false,
            chaotic: false,
            joints_hold_from: 0.0,
            closed_forms: Vec::new(),
            confinement: None,
            triggers: Vec::new(),
        }
    }
}

impl State {
    /// The state in which a body starts.
    pub fn initial(body: &Body) -> Self {
        Self { pose: body.pose, velocity: body.velocity, spin: body.spin }
    }

    pub fn position(&self) -> Vec3 {
        self.pose.position.into()
    }

    /// The position of another body in this body's frame.
    pub fn local_position_of(&self, other: &Self) -> Vec3 {
        self.pose.inverse_transform_point(other.pose.position).into()
    }

    /// The angular momentum about the body's centre of mass.
    pub fn spin_momentum(&self, properties: &MassProperties) -> Vec3 {
        self.pose.rotation * (properties.inertia * (self.pose.rotation.conjugate() * self.spin))
    }

    /// The angular momentum about the world's origin, for a body whose mass is centred on its own
    /// origin.
    pub fn angular_momentum(&self, properties: &MassProperties) -> Vec3 {
        self.spin_momentum(properties) + properties.mass * self.position().cross(self.velocity)
    }
}

/// The mass properties of a body in its own frame. They are zero unless the body was given a mass.
pub(crate) fn mass_properties(body: &Body) -> MassProperties {
    let of_shape = body.geometry.shape().expect("a valid geometry").mass_properties(1.0);
    of_shape.scaled(body.mass.unwrap_or(0.0) / of_shape.mass)
}

/// A static body without contacts, to join things to.
pub(crate) fn post(position: Vec3) -> Body {
    Body::new(Geometry::Ball(0.1), position).fixed().without_contacts()
}

/// Gives a body the velocity and spin of a rigid rotation about the world's origin.
pub(crate) fn rotating_about_origin(body: Body, spin: Vec3) -> Body {
    let velocity = spin.cross(body.pose.position.into());
    body.moving(velocity).spinning(spin)
}

/// The greatest of some errors and zero, or NaN if any error is NaN.
pub(crate) fn worst(errors: impl IntoIterator<Item = f32>) -> f32 {
    errors.into_iter().fold(0.0, |a, b| if b > a || b.is_nan() { b } else { a })
}
