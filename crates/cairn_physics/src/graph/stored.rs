//! The constraint graph as a snapshot stores it: each island with its bodies, its *links*
//! (contacts, joints and custom constraints) and their colours, and its [`History`], by which the
//! solver decides when to refine it.
//!
//! Loading checks that each body and link is in one island and that the colouring is valid, since
//! the solver panics on a graph that breaks these rules. The numbers of the history are clamped or
//! checked too.

use serde::{Deserialize, Serialize};

use super::{Address, Constraint, Graph, History, Link, Node};
use crate::body::Body;
use crate::collision::Pair;
use crate::custom::CustomConstraint;
use crate::joint::Joint;
use crate::limits::MAX_TIMESTEP;
use crate::pool::{Pool, Slot, StoredPool, grow_to};
use crate::tuning::MAX_CREDIT;
use crate::{BodyKind, Method};

/// An island as it is stored, with the fields of its [`History`]. The names and the order of its
/// fields are part of the format.
#[derive(Serialize, Deserialize)]
pub(crate) struct IslandV1 {
    awake: bool,
    /// The steps since a link was lost, if the island may have come apart.
    #[serde(rename = "frayed")]
    needs_split: Option<u32>,
    /// The method that solved the island in its last step.
    #[serde(with = "MethodV1")]
    method: Method,
    /// How far the constraints would deflect if their loads were not remembered, in sizes.
    #[serde(rename = "strain")]
    predicted_error: f32,
    /// The *drift*, which is how far the bodies have moved since refinement last found their loads,
    /// in sizes, and the *credit*, which is the work for refinement that the island has saved up at
    /// rest, in base steps. `None` loads as no drift and full credit.
    #[serde(default)]
    schedule: Option<[f32; 2]>,
    /// Whether refinement by shock propagation has failed on the island as it now stands.
    #[serde(default, rename = "leans")]
    propagation_failed: bool,
    /// A decaying sum of the mechanical work that the constraints have done, in joules.
    #[serde(default, rename = "surplus")]
    constraint_work: f32,
    /// The length of the last substep in seconds, or zero if the island has taken none.
    #[serde(default)]
    substep: f32,
    /// The deepest overlap or widest joint gap that the last step left, in sizes.
    #[serde(default)]
    error: f32,
    /// Whether the joints seem impossible to satisfy.
    #[serde(default, rename = "is_torn")]
    has_infeasible_joints: bool,
    bodies: Vec<Slot<Body>>,
    /// Each link's constraint, and the index of its colour.
    links: Vec<(ConstraintV1, u8)>,
}

/// [`Method`] as it is stored.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Method")]
enum MethodV1 {
    Sweep,
    Substeps,
    Newton,
    Paper,
    Propagation,
}

/// [`Constraint`] as it is stored.
#[derive(Serialize, Deserialize)]
enum ConstraintV1 {
    Contact(Slot<Pair>),
    Joint(Slot<Joint>),
    Custom(Slot<CustomConstraint>),
}

impl Graph {
    /// The stored form of the islands, from which [`load`](Self::load) rebuilds the graph.
    pub fn store(&self) -> StoredPool<IslandV1> {
        let stored_link = |link: &Link| {
            let constraint = match link.constraint {
                Constraint::Contact(pair) => ConstraintV1::Contact(pair),
                Constraint::Joint(joint) => ConstraintV1::Joint(joint),
                Constraint::Custom(custom) => ConstraintV1::Custom(custom),
            };
            (constraint, link.colour.index() as u8)
        };
        StoredPool::of(&self.islands, |slot, island| IslandV1 {
            awake: self.awake.contains(slot),
            needs_split: island.needs_split,
            method: island.history.method,
            predicted_error: island.history.predicted_error,
            schedule: Some([island.history.drift, island.history.credit]),
            propagation_failed: island.history.propagation_failed,
            constraint_work: island.history.constraint_work,
            substep: island.history.substep,
            error: island.history.error,
            has_infeasible_joints: island.history.has_infeasible_joints,
            bodies: island.bodies.to_vec(),
            links: island.links.iter().map(stored_link).collect(),
        })
    }

    /// Rebuilds a graph, or returns `None` if the stored islands are inconsistent.
    ///
    /// `describe` gives the link of a constraint, or `None` if it may not be linked.
    pub fn load(
        stored: StoredPool<IslandV1>,
        bodies: &Pool<Body>,
        describe: impl Fn(Constraint) -> Option<Link>,
    ) -> Option<Self> {
        let (islands, records) = stored.open()?;
        let mut graph = Self { islands, ..Self::default() };
        for (slot, body) in bodies.iter() {
            *grow_to(&mut graph.nodes, slot.index()) =
                Node { kind: body.desc.kind, ..Node::default() };
            graph.set_dominance_and_priority(slot, &body.desc);
        }
        for (slot, record) in records {
            let IslandV1 {
                awake,
                needs_split,
                method,
                predicted_error,
                bodies: members,
                links,
                ..
            } = record;
            for &body in &members {
                let Node { kind, island, .. } = *bodies.contains(body).then(|| graph.node(body))?;
                let fits = kind == BodyKind::Dynamic
                    || (kind == BodyKind::Kinematic && members.len() == 1);
                (fits && island.is_none()).then(|| graph.push_body(slot, body))?;
            }
            for (constraint, colour) in links {
                let constraint = match constraint {
                    ConstraintV1::Contact(pair) => Constraint::Contact(pair),
                    ConstraintV1::Joint(joint) => Constraint::Joint(joint),
                    ConstraintV1::Custom(custom) => Constraint::Custom(custom),
                };
                let link = describe(constraint)?;
                let ends = graph.dynamic_ends(&link);
                if graph.is_linked(constraint)
                    || ends.iter().any(|&body| graph.node(body).island != Some(slot))
                {
                    return None;
                }
                let colour = graph.claim_colour(&ends, colour)?;
                *graph.addresses.entry(constraint) =
                    Some(Address { body: *ends.first()?, local_index: 0 });
                graph.push_link(slot, &Link { colour, ..link });
            }
            members.first()?;
            let [drift, credit] = record.schedule.unwrap_or([0.0, MAX_CREDIT]);
            graph.islands[slot].needs_split = needs_split.map(|steps| steps.min(u32::MAX / 2));
            graph.islands[slot].history = History {
                propagation_failed: record.propagation_failed,
                substep: (0.0..=MAX_TIMESTEP)
                    .contains(&record.substep)
                    .then_some(record.substep)?,
                constraint_work: record
                    .constraint_work
                    .is_finite()
                    .then_some(record.constraint_work)?,
                error: record.error.max(0.0),
                has_infeasible_joints: record.has_infeasible_joints,
                method,
                predicted_error: predicted_error.max(0.0),
                drift: drift.max(0.0),
                credit: credit.min(MAX_CREDIT),
            };
            if awake {
                graph.awake.insert(slot);
            }
        }
        let is_placed = |node: &Node| node.island.is_some() || node.kind == BodyKind::Static;
        bodies.iter().all(|(slot, _)| is_placed(graph.node(slot))).then_some(graph)
    }
}
