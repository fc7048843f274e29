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

/// The base step closes a joint at up to this many times the push-out speed of a contact. Without a cap,
/// the light links of an overloaded chain would be flung about. Newton's method, which really moves
/// the load at that speed for every joint of a chain, divides by it.
pub(crate) const JOINT_CLOSING: f32 = 10.0;

/// The springs of PGS stay under this share of the substep rate, or they would ring.
pub(crate) const MAX_SPRING_RATE: f32 = 0.25;

/// Gauss-Seidel passes over the points of one face at each visit. They need no memory traffic.
pub(crate) const FACE_PASSES: usize = 2;

/// The same for an impact, which has no warm start.
pub(crate) const IMPACT_PASSES: usize = 12;

/// The most rounds that pass an impact on from body to body within one substep.
pub(crate) const IMPACT_ROUNDS: usize = 16;

/// The most iterations among the blows of one round, and the share of a blow's speed within which they stop.
pub(crate) const IMPACT_ITERATIONS: usize = 8;
pub(crate) const IMPACT_TOLERANCE: f32 = 1e-3;

/// Slower approaches than this many sizes a second, plus gravity's gain in a step, do not bounce.
pub(crate) const BOUNCE_SPEED: f32 = 0.02;

/// Friction is static below a slip of this many sizes a second, counting at most a metre of size.
pub(crate) const STICK_SPEED: f32 = 0.05;

/// No principal inertia is less than this share of their sum: `f32` could not hold the tensor.
pub(crate) const MIN_INERTIA_SHARE: f32 = 1e-5;

/// A slow body that gains this share of its sleep threshold is setting off, not settling.
pub(crate) const SETTING_OFF: f32 = 0.25;

/// By default, an island sleeps only if its bodies creep by under this many sizes a second, as a root mean square.
pub(crate) const REST_SPEED: f32 = 0.004;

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

/// The largest shift of a contact's spring by its remembered load. It must stay under [`CONTACT_MARGIN`],
/// or a spring could push a contact out of reach.
pub(crate) const MAX_SHIFT: f32 = 0.015;

/// A remembered load is at most this many times the present one, so it follows a load that goes. Any tighter,
/// and each vibration would take some away, which lets a pile sink and feeds the vibration.
pub(crate) const MAX_REMEMBERED: f32 = 2.0;

/// An island whose bodies may be this far from where rigid ones would be asks for refinement. The global solver
/// takes a smaller gap to be closed, since springs leave such gaps under a load.
pub(crate) const TOLERANCE: f32 = 0.001;

/// Beyond this error, joints are too far apart for their rows to be linear.
pub(crate) const LARGE_ERROR: f32 = 0.012;

/// From this error on, a blow may go on through what should stop it.
pub(crate) const GIVING_WAY: f32 = 0.2;

/// The most refinement that a still island saves up, and that a new one has, in base steps.
pub(crate) const MAX_CREDIT: f32 = 1000.0;

/// The base step takes a joint's limit to be reached within this. Otherwise rounding would decide which
/// ropes are taut.
pub(crate) const CLOSED_GAP: f32 = 2e-5;

/// The global solver mends an overlap up to this depth after its solve, by least squares. Pushed out in the
/// solve itself, the errors of a structure would contradict each other, and jam it.
pub(crate) const SHALLOW: f32 = 0.005;

/// The share of a larger error that the global solver removes in one solve.
pub(crate) const GLOBAL_RECOVERY: f32 = 0.5;

/// A substep follows a joint's geometric stiffness k by itself while h²k is under this share of the mass that
/// it acts on. The rest is taken implicitly, as a damper.
pub(crate) const EXPLICIT_STIFFNESS: f32 = 0.1;

/// The most solves of one substep, while the tension in its joints keeps rising.
pub(crate) const TENSION_ROUNDS: u32 = 3;

/// The most by which gears multiply the inertia that a row is made stiff enough for, which `f64` must resolve.
pub(crate) const MAX_GEARING: f32 = 1e8;
