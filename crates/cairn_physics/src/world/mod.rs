//! The world: all state, the edits that users make to it, and the stages of a step.

mod accuracy;
mod bodies;
mod breaking;
mod colliders;
mod contacts;
mod guard;
mod impacts;
mod joints;
mod loads;
mod parts;
mod problem;
mod query;
mod reports;
mod review;
mod sensors;
mod sleep;
mod snapshot;
mod step;
#[cfg(feature = "serialize")]
mod stored;
mod terrain;

use std::sync::Arc;

pub use bodies::BodyRef;
pub use colliders::ColliderRef;
pub use contacts::{Contact, ContactManifold, ContactPoint};
pub use impacts::Impact;
pub use loads::Waking;
use parts::Parts;
use rustc_hash::FxHashMap;

use crate::body::Body;
use crate::collider::Collider;
use crate::collision::{BroadPhase, NarrowPhase, Pair, Pairs, Prediction, Proxy, TouchTracker};
use crate::graph::Graph;
use crate::joint::Joint;
use crate::parallel::WorkerPool;
use crate::pool::{Pool, Slot, SlotSet};
use crate::solver::Solver;
use crate::{
    BodyDesc, BodyId, BodyKind, ContactEvent, Error, Executor, JointId, Settings, StepStats,
    Threads, Work,
};

/// Bodies, colliders and joints, and everything that is remembered between steps.
///
/// The same calls give the same bits, whatever the threads and the SIMD level, and a clone has the
/// same future as its original. See the [crate's page](crate) for an example.
#[derive(Clone)]
pub struct World {
    settings: Settings,
    executor: Arc<dyn Executor>,
    workers: WorkerPool,
    bodies: Pool<Body>,
    colliders: Pool<Collider>,
    joints: Pool<Joint>,
    proxies: Pool<Proxy>,
    awake_proxies: SlotSet<Proxy>,
    pairs: Pairs,
    graph: Graph,
    touches: TouchTracker,
    /// The impacts that the last step began, and the next will finish.
    arriving: Vec<Impact>,
    /// The pairs that have a sensor, or a collider with events or impacts.
    reporting: SlotSet<Pair>,
    /// The pairs that the solver gets once the user has had a say.
    under_review: Vec<Slot<Pair>>,
    /// Those of this step that the user has changed, and those that stand as they were.
    overruled: SlotSet<Pair>,
    accepted: SlotSet<Pair>,
    reviewed_gaps: review::ReviewedGaps,
    /// For two bodies, how many joints keep them from colliding.
    exclusions: FxHashMap<[Slot<Body>; 2], u32>,
    /// The joints that can break.
    breakable: SlotSet<Joint>,
    gears: SlotSet<Joint>,
    /// The bodies whose proxies have yet to catch up with an edit, and those whose mass has.
    edited: SlotSet<Body>,
    reweigh: SlotSet<Body>,
    /// The proxies of static bodies that were edited by themselves.
    edited_proxies: SlotSet<Proxy>,

    broad_phase: BroadPhase,
    narrow_phase: NarrowPhase,
    solver: Solver,
    parts: Parts,
    prediction: Prediction,
    /// The work of this step, if it was given less than the settings ask for.
    limited: Option<Work>,
    assembly: Assembly,
    scratch: Scratch,

    stats: StepStats,
    impacts: Vec<Impact>,
    /// The bodies that were awake in the last step.
    moved: SlotSet<Body>,
    runaways: Vec<BodyId>,
    broken: Vec<(JointId, u64)>,
}

/// Whether the solver holds the problem of the world as it is now. A clone's solver does not.
#[derive(Default, PartialEq)]
enum Assembly {
    #[default]
    Stale,
    Current,
}

impl Clone for Assembly {
    fn clone(&self) -> Self {
        Self::Stale
    }
}

/// Lists that are empty between calls, and only keep their memory.
#[derive(Clone, Default)]
struct Scratch {
    bodies: Vec<Slot<Body>>,
    edited: Vec<Slot<Body>>,
    proxies: Vec<Slot<Proxy>>,
    /// For each block of proxies.
    blocks: Vec<Findings>,
    /// The proxies that have strayed, and those whose bounds will not do for the next step.
    strays: Vec<Slot<Proxy>>,
    unfitted: Vec<Slot<Proxy>>,
    /// The joints that have given way in this step, until it is finished.
    yielding: Vec<JointId>,
    islands: Vec<Slot<crate::graph::Island>>,
}

/// The proxies that need new bounds, and those that have strayed.
type Findings = [Vec<Slot<Proxy>>; 2];

impl Default for World {
    fn default() -> Self {
        let mut world = Self {
            settings: Settings::default(),
            executor: Arc::new(Threads(1)),
            workers: WorkerPool::default(),
            bodies: Pool::default(),
            colliders: Pool::default(),
            joints: Pool::default(),
            proxies: Pool::default(),
            awake_proxies: SlotSet::default(),
            pairs: Pairs::default(),
            graph: Graph::default(),
            touches: TouchTracker::default(),
            reporting: SlotSet::default(),
            under_review: Vec::new(),
            overruled: SlotSet::default(),
            accepted: SlotSet::default(),
            reviewed_gaps: Default::default(),
            edited_proxies: SlotSet::default(),
            impacts: Vec::new(),
            arriving: Vec::new(),
            exclusions: FxHashMap::default(),
            breakable: SlotSet::default(),
            gears: SlotSet::default(),
            edited: SlotSet::default(),
            reweigh: SlotSet::default(),
            broad_phase: BroadPhase::default(),
            narrow_phase: NarrowPhase::default(),
            solver: Solver::default(),
            parts: Parts::default(),
            prediction: Prediction::default(),
            limited: None,
            assembly: Assembly::Stale,
            scratch: Scratch::default(),
            stats: StepStats::default(),
            moved: SlotSet::default(),
            runaways: Vec::new(),
            broken: Vec::new(),
        };
        let ground =
            world.bodies.insert(Body { desc: BodyDesc::new(BodyKind::Static), ..Body::default() });
        world.graph.add_body(ground, BodyKind::Static);
        world
    }
}

impl World {
    /// The slot of the [`ground`](Self::ground).
    const GROUND: Slot<Body> = Slot::new(0);

    /// An empty world with default settings, on one thread.
    pub fn new() -> Self {
        Self::default()
    }

    /// A static body at the origin, for joints to the world. It cannot be changed or removed, and is
    /// not counted among the bodies.
    pub fn ground(&self) -> BodyId {
        BodyId(self.bodies.handle(Self::GROUND))
    }

    /// The present settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Replaces the settings. A change of gravity wakes every body.
    pub fn set_settings(&mut self, settings: Settings) -> Result<(), Error> {
        settings.check()?;
        if settings.gravity != self.settings.gravity {
            let bodies: Vec<_> = self.bodies.iter().map(|(slot, _)| slot).collect();
            bodies.into_iter().for_each(|body| self.disturb(body));
        }
        self.assembly = Assembly::Stale;
        (self.settings, self.limited) = (settings, None);
        Ok(())
    }

    /// Chooses where helper threads come from.
    pub fn set_executor(&mut self, executor: impl Executor + 'static) {
        self.executor = Arc::new(executor);
    }

    /// The figures of the last step.
    pub fn stats(&self) -> &StepStats {
        &self.stats
    }

    /// The contacts that started or ended in the last step.
    pub fn contact_events(&self) -> &[ContactEvent] {
        &self.touches.events
    }

    /// The impacts of the last step, one for each pair of colliders.
    pub fn impacts(&self) -> &[Impact] {
        &self.impacts
    }

    /// The bodies that were awake in the last step, including those that then fell asleep.
    pub fn moved_bodies(&self) -> impl Iterator<Item = BodyRef<'_>> {
        self.moved.iter().map(|slot| BodyRef { world: self, slot })
    }

    /// The bodies that the last step would have taken past the [`limits`](crate::limits). They were
    /// stopped where they stood.
    pub fn runaway_bodies(&self) -> &[BodyId] {
        &self.runaways
    }

    /// The joints that broke in the last step and were removed, each with its user data.
    pub fn broken_joints(&self) -> &[(JointId, u64)] {
        &self.broken
    }
}
