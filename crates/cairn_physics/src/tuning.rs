//! The constants that several modules of the engine share, each with its reason.
//!
//! Lengths are shares of a *size*: the width of the thinner shape involved.
//!
//! The *base step* is the fixed count of projected Gauss-Seidel (PGS) iterations that every awake
//! island takes, and *refinement* takes that step again by a costlier method, such as the *global
//! solver*, which is Newton's method on a whole island. A *remembered load* is the force that a
//! constraint carries with no position error. A *proxy* is one convex solid or mesh of a collider.

/// The speculative distance, in sizes: shapes get contact points once they are this near, besides
/// what they can travel in a step.
pub(crate) const CONTACT_MARGIN: f32 = 0.02;

/// A manifold is reused until its pair has moved this many sizes. Its lever arms are frozen
/// meanwhile, which hides the start of a topple, so this stays small.
pub(crate) const MAX_MANIFOLD_DRIFT: f32 = 0.01;

/// Another direction becomes the contact normal in place of a flat face's only if it separates the
/// shapes by this many sizes more.
pub(crate) const FACE_PREFERENCE: f32 = 5e-4;

/// Shapes start to touch within this gap, in sizes, or when they exchange an impulse.
pub(crate) const TOUCH_GAP: f32 = 1e-3;

/// Shapes stop touching beyond this gap, in sizes. The difference from [`TOUCH_GAP`] keeps events
/// from flickering.
pub(crate) const RELEASE_GAP: f32 = 5e-3;

/// The margin of a moving proxy's fat AABB, in sizes.
pub(crate) const AABB_MARGIN: f32 = 0.05;

/// A fat AABB also covers this many further steps at its proxy's velocity, up to one size.
pub(crate) const AABB_LOOKAHEAD_STEPS: f32 = 3.0;

/// The Baumgarte factor of a contact of one or two points, which is rigid: the share of its overlap
/// that is removed in a substep. At 0.2 the push feeds the slow modes of a deep pile, which then
/// never rests.
pub(crate) const POINT_BAUMGARTE: f32 = 0.06;

/// The Baumgarte factor of a joint limit: the share of its violation that is removed in a substep.
pub(crate) const LIMIT_BAUMGARTE: f32 = 0.4;

/// The base step closes a joint's gap at up to this many times `Settings::max_push_speed`. Without
/// a cap, the light links of an overloaded chain would be flung about. Under Newton's method the
/// speeds of all the joints of a chain add up at its load, so that method divides the push-out
/// speed by this factor.
pub(crate) const JOINT_CLOSING_SPEED_FACTOR: f32 = 10.0;

/// The frequency of the springs of PGS stays under this share of the substep rate, or they would
/// ring.
pub(crate) const MAX_SPRING_RATE: f32 = 0.25;

/// The Gauss-Seidel passes over the points of one face in each PGS iteration. These passes need no
/// memory traffic.
pub(crate) const FACE_PASSES: usize = 2;

/// The Gauss-Seidel passes over the points of one face in an impact, which has no warm start.
pub(crate) const IMPACT_PASSES: usize = 12;

/// The most rounds that pass an impact on from body to body within one substep.
pub(crate) const MAX_IMPACT_ROUNDS: usize = 16;

/// The most iterations among the impacts of one round.
pub(crate) const MAX_IMPACT_ITERATIONS: usize = 8;

/// The iterations of a round of impacts stop within this share of a contact's approach speed.
pub(crate) const IMPACT_TOLERANCE: f32 = 1e-3;

/// The restitution threshold: slower approaches than this many sizes a second, plus gravity's gain
/// in a step, do not bounce.
pub(crate) const RESTITUTION_THRESHOLD: f32 = 0.02;

/// Friction is static below a slip of this many sizes a second, counting at most a metre of size.
pub(crate) const MAX_STATIC_SLIP_SPEED: f32 = 0.05;

/// No principal moment of inertia is less than this share of the sum of all three, or `f32` could
/// not hold the tensor.
pub(crate) const MIN_INERTIA_SHARE: f32 = 1e-5;

/// The largest relative error in the energy of a tumbling body that is corrected by scaling its spin.
pub(crate) const MAX_ENERGY_MISMATCH: f32 = 1e-3;

/// A slow body whose speed has risen by this share of its sleep threshold is starting to move, not
/// settling.
pub(crate) const MAX_SETTLING_SPEED_GAIN: f32 = 0.25;

/// By default, an island sleeps only if its bodies move by under this many sizes a second, as a
/// root mean square.
pub(crate) const MAX_REST_SPEED: f32 = 0.004;

/// A ball or capsule that spins in place on a point sleeps as usual up to this many times the spin
/// threshold, and at a faster spin after a wait that grows with the square of its spin. Nothing
/// brakes such a spin, and one ball would keep a whole pile awake.
pub(crate) const BALL_SPIN_SLEEP_FACTOR: f32 = 8.0;

/// An island that lost a constraint is searched for a split at most once in this many steps.
pub(crate) const SPLIT_INTERVAL: u32 = 12;

/// Small islands are solved together up to this many bodies and constraints, which fit the L2
/// cache.
pub(crate) const BATCH_SIZE: usize = 1024;

/// An island of this many bodies and constraints is worth sharing among threads.
pub(crate) const MIN_SHARED_SIZE: usize = 2 * BATCH_SIZE;

/// A parallel loop takes one helper thread for every this many items, since waking a thread costs
/// about as much as processing that many.
pub(crate) const ITEMS_PER_THREAD: usize = 400;

/// The largest shift of a contact's spring by its remembered load, in sizes. It must stay under
/// [`CONTACT_MARGIN`], or a spring could push a contact out of reach.
pub(crate) const MAX_SPRING_SHIFT: f32 = 0.015;

/// A remembered load is at most this many times the current load, so it follows a load that is
/// lifted. With a tighter bound each vibration would take some away, which lets a pile sink and
/// feeds the vibration.
pub(crate) const MAX_REMEMBERED_LOAD_RATIO: f32 = 2.0;

/// An island asks for refinement if its bodies may be this many sizes from where rigid constraints
/// would put them. The global solver takes a smaller gap to be closed, since springs leave such
/// gaps under a load.
pub(crate) const POSITION_TOLERANCE: f32 = 0.001;

/// An overlap or joint gap is large beyond this many sizes. A joint's ends are then too far apart
/// for its rows to be linear.
pub(crate) const LARGE_ERROR: f32 = 0.012;

/// From an overlap or joint gap of this many sizes, a body may pass through what should stop it.
pub(crate) const CRITICAL_ERROR: f32 = 0.2;

/// The cap on an island's credit: the work for refinement that it saves up while it is still,
/// counted in base steps of that island. A new island starts with this much.
pub(crate) const MAX_CREDIT: f32 = 1000.0;

/// The base step takes a joint's limit to be reached within this many sizes. Otherwise rounding
/// would decide which ropes are taut.
pub(crate) const LIMIT_SLOP: f32 = 2e-5;

/// The global solver corrects an error of up to this many sizes after its solve, by least squares.
/// Pushed out in the solve itself, the errors of a structure would contradict each other, and jam
/// it.
pub(crate) const MAX_SHALLOW_ERROR: f32 = 0.005;

/// The Baumgarte factor of the global solver: the share of an error that one solve removes.
pub(crate) const GLOBAL_BAUMGARTE: f32 = 0.5;

/// A joint's geometric stiffness k is how hard its tension pulls its bodies back into line. A
/// substep of h seconds follows it explicitly while h²k is under this share of the mass that k acts
/// on. The rest is taken implicitly, as a damper.
pub(crate) const MAX_EXPLICIT_STIFFNESS: f32 = 0.1;

/// The most solves of one substep by Newton's method, while the tension in its joints keeps rising.
pub(crate) const MAX_TENSION_ROUNDS: u32 = 3;

/// The cap on how many times its own inertia a body is taken to feel through gears. Rows are made
/// stiff enough for that inertia, and `f64` must resolve the ratio.
pub(crate) const MAX_GEAR_INERTIA_RATIO: f32 = 1e8;

/// An error in an angle is measured against this many radians, as a gap is against a size. It is
/// lenient, since the eye forgives a bend more readily than a gap.
pub(crate) const ANGLE_SCALE: f32 = 2.0;

/// A row is redundant, and is dropped, if eliminating the rows before it leaves under this share of
/// its diagonal entry of W = JM⁻¹Jᵀ, for the Jacobian J and the mass matrix M.
pub(crate) const REDUNDANCY_TOLERANCE: f32 = 1e-6;

/// Constraints allow for the curved path of a lever arm that spins at ω only while (hω)² is under
/// this, for a substep of h seconds. That correction is a series in hω, which fails near one.
pub(crate) const MAX_SQUARED_TURN: f32 = 0.25;
