//! What a family of mechanisms builds.

use cairn_physics::MassProperties;
use cairn_scenes::{Body, Form, Pose, Scene};
use glam::Vec3;

/// One mechanism, upright and set going. Its units are those of a [`Structure`](crate::structure::Structure),
/// though it may be weightless.
pub(crate) struct Mechanism {
    /// Every dynamic body has a mass, centred on its origin.
    pub scene: Scene,
    /// The time in which it shows what it does.
    pub duration: f32,
    pub laws: Laws,
}

/// What must hold of a motion.
pub(crate) struct Laws {
    pub energy: Energy,
    /// Whether nothing but gravity acts on it from outside, so that it keeps its momentum.
    pub isolated: bool,
    /// Whether a slight change can give another outcome.
    pub chaotic: bool,
    /// The time from which its joints are closed, and within their limits.
    pub joints_hold_from: f32,
    pub closed_forms: Vec<ClosedForm>,
    pub confinement: Option<Confinement>,
    pub triggers: Vec<Trigger>,
}

/// Bodies that walls keep somewhere.
pub(crate) struct Confinement {
    pub bodies: Vec<usize>,
    pub is_in_place: Box<IsInPlace>,
}

/// For the states of all bodies, and the index of one.
type IsInPlace = dyn Fn(&[State], usize) -> bool + Send + Sync;

/// A body and a sensor.
#[derive(Clone, Copy)]
pub(crate) struct Trigger {
    pub sensor: usize,
    pub body: usize,
    /// The time by which it has entered that, unless it never does.
    pub due: Option<f32>,
}

/// What becomes of a scene's energy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Energy {
    Kept,
    /// Friction or impacts take some.
    Dissipated,
    /// The same, and bodies may be lifted as a bad spawn is mended.
    Mended,
    /// A motor or a force gives some.
    Supplied,
}

/// A quantity whose value is known.
pub(crate) struct ClosedForm {
    pub quantity: &'static str,
    /// The time from which it is.
    pub from: f32,
    pub error: Box<Error>,
}

/// The share by which a quantity is off, for the states of the bodies and the time.
type Error = dyn Fn(&[State], f32) -> f32 + Send + Sync;

/// Where a body is, and how it moves.
#[derive(Clone, Copy, Debug)]
pub(crate) struct State {
    pub pose: Pose,
    pub velocity: Vec3,
    pub spin: Vec3,
}

impl Mechanism {
    pub fn new(scene: Scene, energy: Energy, duration: f32) -> Self {
        Self { scene, duration, laws: Laws::new(energy) }
    }

    pub fn weightless(mut self) -> Self {
        self.scene.gravity = Vec3::ZERO;
        self
    }

    pub fn isolated(mut self) -> Self {
        self.laws.isolated = true;
        self
    }

    pub fn chaotic(mut self) -> Self {
        self.laws.chaotic = true;
        self
    }

    pub fn with_joints_from(mut self, time: f32) -> Self {
        self.laws.joints_hold_from = time;
        self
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

    /// Adds a [`ClosedForm`].
    pub fn knowing(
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
    pub fn initial(body: &Body) -> Self {
        Self { pose: body.pose, velocity: body.velocity, spin: body.spin }
    }

    pub fn position(&self) -> Vec3 {
        self.pose.position.into()
    }

    /// Where another body is in its frame.
    pub fn local(&self, other: &Self) -> Vec3 {
        self.pose.inverse_transform_point(other.pose.position).into()
    }

    /// About the centre of mass.
    pub fn own_angular_momentum(&self, matter: &MassProperties) -> Vec3 {
        self.pose.rotation * (matter.inertia * (self.pose.rotation.conjugate() * self.spin))
    }

    /// About the origin, for a body whose mass is centred on its own.
    pub fn angular_momentum(&self, matter: &MassProperties) -> Vec3 {
        self.own_angular_momentum(matter) + matter.mass * self.position().cross(self.velocity)
    }
}

/// The mass properties of a body in its own frame. It has none unless it was given a mass.
pub(crate) fn matter(body: &Body) -> MassProperties {
    let of_shape = body.form.shape().expect("a valid form").mass_properties(1.0);
    of_shape.scaled(body.mass.unwrap_or(0.0) / of_shape.mass)
}

/// A static body without contacts, to join things to.
pub(crate) fn post(position: Vec3) -> Body {
    Body::new(Form::Ball(0.1), position).fixed().ghostly()
}

/// Sets a body turning about the origin.
pub(crate) fn circling(body: Body, spin: Vec3) -> Body {
    let velocity = spin.cross(body.pose.position.into());
    body.moving(velocity).spinning(spin)
}

/// The greatest of some errors, and not a number if any is.
pub(crate) fn worst(errors: impl IntoIterator<Item = f32>) -> f32 {
    errors.into_iter().fold(0.0, |a, b| if b > a || b.is_nan() { b } else { a })
}
