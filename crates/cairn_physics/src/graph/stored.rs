//! The graph as it is stored. Reading checks all that the solver's threads rely on.

use serde::{Deserialize, Serialize};

use super::{Address, Constraint, Graph, History, Link, Node};
use crate::body::Body;
use crate::collision::Pair;
use crate::joint::Joint;
use crate::kernel::Kernel;
use crate::limits::MAX_TIMESTEP;
use crate::pool::{Pool, Slot, StoredPool, grow_to};
use crate::tuning::MAX_CREDIT;
use crate::{BodyKind, Method};

#[derive(Serialize, Deserialize)]
pub(crate) struct IslandV1 {
    awake: bool,
    #[serde(rename = "frayed")]
    needs_split: Option<u32>,
    #[serde(with = "MethodV1")]
    method: Method,
    strain: f32,
    /// Its drift and its credit.
    #[serde(default)]
    schedule: Option<[f32; 2]>,
    #[serde(default)]
    leans: bool,
    #[serde(default)]
    surplus: f32,
    #[serde(default)]
    substep: f32,
    #[serde(default)]
    error: f32,
    #[serde(default)]
    is_torn: bool,
    bodies: Vec<Slot<Body>>,
    /// Each with its colour.
    links: Vec<(ConstraintV1, u8)>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Method")]
enum MethodV1 {
    Sweep,
    Substeps,
    Newton,
    Paper,
    Propagation,
}

#[derive(Serialize, Deserialize)]
enum ConstraintV1 {
    Contact(Slot<Pair>),
    Joint(Slot<Joint>),
}

impl Graph {
    pub fn store(&self) -> StoredPool<IslandV1> {
        let link = |link: &Link| {
            let constraint = match link.constraint {
                Constraint::Contact(pair) => ConstraintV1::Contact(pair),
                Constraint::Joint(joint) => ConstraintV1::Joint(joint),
            };
            (constraint, link.colour.index() as u8)
        };
        StoredPool::of(&self.islands, |slot, island| IslandV1 {
            awake: self.awake.contains(slot),
            needs_split: island.needs_split,
            method: island.history.method,
            strain: island.history.predicted_error,
            schedule: Some([island.history.drift, island.history.credit]),
            leans: island.history.propagation_failed,
            surplus: island.history.constraint_work,
            substep: island.history.substep,
            error: island.history.error,
            is_torn: island.history.has_infeasible_joints,
            bodies: island.bodies.to_vec(),
            links: island.links.iter().map(link).collect(),
        })
    }

    /// `describe` gives the bodies and kernel of what may be linked.
    pub fn load(
        stored: StoredPool<IslandV1>,
        bodies: &Pool<Body>,
        describe: impl Fn(Constraint) -> Option<([Slot<Body>; 2], Kernel)>,
    ) -> Option<Self> {
        let (islands, records) = stored.open()?;
        let mut graph = Self { islands, ..Self::default() };
        for (slot, body) in bodies.iter() {
            *grow_to(&mut graph.nodes, slot.index()) =
                Node { kind: body.desc.kind, ..Node::default() };
            graph.set_ranks(slot, &body.desc);
        }
        for (slot, record) in records {
            let IslandV1 { awake, needs_split, method, strain, bodies: members, links, .. } =
                record;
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
                };
                let (bodies, kernel) = describe(constraint)?;
                let ends = graph.dynamic_ends(bodies);
                if graph.is_linked(constraint)
                    || ends.iter().any(|&body| graph.node(body).island != Some(slot))
                {
                    return None;
                }
                let colour = graph.claim_colour(bodies, colour)?;
                *graph.addresses.of(constraint) =
                    Some(Address { body: *ends.first()?, local_index: 0 });
                graph.push_link(slot, &Link { constraint, bodies, colour, kernel });
            }
            members.first()?;
            let [drift, credit] = record.schedule.unwrap_or([0.0, MAX_CREDIT]);
            graph.islands[slot].needs_split = needs_split.map(|steps| steps.min(u32::MAX / 2));
            graph.islands[slot].history = History {
                propagation_failed: record.leans,
                substep: (0.0..=MAX_TIMESTEP)
                    .contains(&record.substep)
                    .then_some(record.substep)?,
                constraint_work: record.surplus.is_finite().then_some(record.surplus)?,
                error: record.error.max(0.0),
                has_infeasible_joints: record.is_torn,
                method,
                predicted_error: strain.max(0.0),
                drift: drift.max(0.0),
                credit: credit.min(MAX_CREDIT),
            };
            if awake {
                graph.awake.insert(slot);
            }
        }
        let placed = |node: &Node| node.island.is_some() || node.kind == BodyKind::Static;
        bodies.iter().all(|(slot, _)| placed(graph.node(slot))).then_some(graph)
    }
}
