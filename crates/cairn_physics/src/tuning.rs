//! The engine's constants. Lengths are shares of a *size*: the width of the thinner shape involved.

/// Shapes get contact points once they are this near, besides what they can travel in a step.
pub(crate) const CONTACT_MARGIN: f32 = 0.02;

/// A manifold is kept until its pair has moved this far. Its lever arms are frozen meanwhile, which
/// hides the start of a topple, so this stays small.
pub(crate) const MANIFOLD_REUSE: f32 = 0.01;

/// The lead that another direction needs over a flat face to become the contact normal.
pub(crate) const FACE_PREFERENCE: f32 = 5e-4;

/// Shapes start to touch within this gap, or when they exchange an impulse.
pub(crate) const TOUCH_GAP: f32 = 1e-3;

/// Shapes that touch stop doing so beyond this gap. The difference keeps events from flickering.
pub(crate) const RELEASE_GAP: f32 = 5e-3;

/// The room that a moving shape has in its broad-phase box.
pub(crate) const BOX_SLACK: f32 = 0.05;

/// A broad-phase box also covers this many further steps at the shape's velocity.
pub(crate) const BOX_LOOKAHEAD: f32 = 3.0;

/// The share of its overlap that a contact of one or two points, which is rigid, sheds in a substep.
/// At 0.2 the push feeds the slow modes of a deep pile, which then never rests.
pub(crate) const POINT_RECOVERY: f32 = 0.06;

/// The share of its excess that a joint limit sheds in a substep.
pub(crate) const LIMIT_RECOVERY: f32 = 0.4;

/// The sweep closes a joint at up to this many times the push-out speed of a contact. Without a cap,
/// the light links of an overloaded chain would be flung about. Newton's method, which really moves
/// the load at that speed for every joint of a chain, divides by it.
pub(crate) const JOINT_CLOSING: f32 = 10.0;

/// The springs of the sweep stay under this share of the substep rate, or they would ring.
pub(crate) const MAX_SPRING_RATE: f32 = 0.25;

/// Gauss-Seidel passes over the points of one face at each visit. They need no memory traffic.
pub(crate) const FACE_PASSES: usize = 2;

/// The same for an impact, which has no warm start and no later sweep to finish its work.
pub(crate) const IMPACT_PASSES: usize = 12;

/// The most sweeps that pass an impact on from body to body within one substep.
pub(crate) const IMPACT_SWEEPS: usize = 16;

/// Slower approaches than this many sizes a second, plus gravity's gain in a step, do not bounce.
pub(crate) const BOUNCE_SPEED: f32 = 0.02;

/// Friction is static below a slip of this many sizes a second, counting at most a metre of size.
pub(crate) const STICK_SPEED: f32 = 0.05;

/// No principal inertia is less than this share of their sum: `f32` could not hold the tensor.
pub(crate) const MIN_INERTIA_SHARE: f32 = 1e-5;

/// A slow body that gains this share of its sleep threshold is setting off, not settling.
pub(crate) const SETTING_OFF: f32 = 0.25;

/// Nothing brakes a ball or capsule that spins in place on a point, and one would keep a whole pile
/// awake. So it sleeps as usual up to this many times the spin threshold, and beyond that after a wait
/// that grows with the square of its spin.
pub(crate) const BALL_SPIN: f32 = 8.0;

/// An island that lost a link is searched for a split at most once in this many steps.
pub(crate) const SPLIT_INTERVAL: u32 = 12;

/// Small islands are solved together up to this many bodies and links, which fit the L2 cache.
pub(crate) const BATCH_SIZE: usize = 1024;

/// A stage takes a helper thread for each this many items, since waking one costs about as much.
pub(crate) const ITEMS_PER_THREAD: usize = 400;

/// An island whose overlap or joint gap exceeds this is solved again by Newton's method, if it can be.
pub(crate) const TOLERANCE: f32 = 0.002;

/// From this error an island is in trouble: it may take all the work there is, and if it is too
/// dense for Newton's method it gets more substeps.
pub(crate) const SEVERE: f32 = 0.012;

/// An island is in motion while a body travels this far in a step. Errors short of severe then pass
/// unseen, so they are left to the sweep...
pub(crate) const IN_MOTION: f32 = 0.002;

/// ...unless it has joints, or one body outweighs another by this much. There they would grow.
pub(crate) const LOPSIDED: f32 = 10.0;

/// Islands that are not in trouble share this part of the work, so that a large, ordinary scene
/// pays little for refinement.
pub(crate) const MILD_SHARE: f32 = 0.1;

/// A refined island is taken to need this much more than its load shows, so that it does not flicker
/// between methods.
pub(crate) const STRAIN_MARGIN: f32 = 1.2;

/// What is left of an island's remembered strain after a step.
pub(crate) const STRAIN_DECAY: f32 = 0.9;

/// An island gets more substeps only if the work would pay for this many times as many. A larger one is
/// an ordinary pile, whose step would take twice as long for little.
pub(crate) const MIN_SUBSTEP_FACTOR: u32 = 4;

/// The most by which refinement multiplies the substeps.
pub(crate) const MAX_SUBSTEP_FACTOR: u32 = 8;

/// Newton's method takes a gap within this of zero to be closed. Otherwise rounding would decide
/// which corners of a face carry it, and change its mind at every step.
pub(crate) const NEWTON_CLOSED_GAP: f32 = 2e-5;

/// Newton's method leaves an overlap of this much alone.
pub(crate) const NEWTON_DEAD_BAND: f32 = 1e-4;

/// The share of a larger error that Newton's method removes in one solve.
pub(crate) const NEWTON_RECOVERY: f32 = 0.5;

/// A solve has converged when no row is off by more than this over the substep.
pub(crate) const NEWTON_ACCURACY: f64 = 2e-6;

/// The stiffest that a row becomes, in masses of the island. Much less, and tall towers sway.
pub(crate) const NEWTON_PENALTY: f64 = 1000.0;

/// Or by more than this share of the largest change of speed in the island.
pub(crate) const NEWTON_SLACK: f64 = 1e-3;

/// The share of a link's load by which its impulses may be off.
pub(crate) const NEWTON_FORCE_ACCURACY: f64 = 0.002;

/// The most solves of one substep, while the tension in its joints keeps rising.
pub(crate) const TENSION_ROUNDS: u32 = 3;

/// The factorisations that one solve takes.
pub(crate) const NEWTON_ITERATIONS: Iterations = Iterations { usual: 4, impact: 12, most: 30 };

pub(crate) struct Iterations {
    /// What the plan sets aside.
    pub usual: u32,
    /// What spare work is first spread to.
    pub impact: u32,
    pub most: u32,
}
