//! The constraint graph, kept from step to step: bodies are nodes, and constraints are links.
//!
//! The graph keeps two partitions. *Islands* are the connected components of dynamic bodies, which
//! sleep and are solved as one. *Colours* are sets of links that share no dynamic body, and so can
//! be solved at the same time. Static and kinematic bodies connect nothing. A gear joint may also
//! act on a third body, its *carrier*, which holds the axles.
//!
//! This file adds and removes bodies and links, which merges islands and colours the links at once.
//! Islands are split later, in `split`. Only the graph is written.

mod colour;
mod island;
mod order;
mod split;
#[cfg(feature = "serialize")]
pub(crate) mod stored;

pub(crate) use colour::Colour;
use colour::ColourMask;
pub(crate) use island::{History, Island};
use rustc_hash::FxHashMap;

use crate::body::{Body, GROUND};
use crate::collision::Pair;
use crate::custom::CustomConstraint;
use crate::joint::Joint;
use crate::kernel::Kernel;
use crate::pool::{Pool, Slot, SlotSet, grow_to};
use crate::{BodyDesc, BodyKind};

/// The contact, joint or custom constraint of a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Constraint {
    Contact(Slot<Pair>),
    Joint(Slot<Joint>),
    Custom(Slot<CustomConstraint>),
}

/// An edge of the graph: a constraint between two or three bodies, at least one of them dynamic.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Link {
    pub constraint: Constraint,
    pub bodies: [Slot<Body>; 2],
    /// The third body of a custom constraint. A link without one has the static body [`GROUND`]
    /// here.
    pub third: Slot<Body>,
    pub colour: Colour,
    /// The solver's routine for the constraint.
    pub kernel: Kernel,
}

impl Link {
    /// A link that has yet to be given its colour.
    pub fn new(constraint: Constraint, [a, b, third]: [Slot<Body>; 3], kernel: Kernel) -> Self {
        Self { constraint, bodies: [a, b], third, colour: Colour::OVERFLOW, kernel }
    }

    /// The link's two or three bodies.
    #[inline]
    pub fn ends(&self) -> impl Iterator<Item = Slot<Body>> + Clone + use<> {
        let [a, b] = self.bodies;
        [a, b, self.third].into_iter().take(2 + usize::from(self.third != GROUND))
    }
}

/// What the graph knows of a body.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Node {
    pub kind: BodyKind,
    /// A copy of [`BodyDesc::dominance`]. Contacts with bodies of lower dominance do not move this
    /// one.
    pub dominance: i8,
    /// A copy of [`BodyDesc::priority`]. Islands with a higher priority are refined first.
    pub priority: u8,
    /// The body's island. A kinematic body is an island by itself, and a static one has none.
    pub island: Option<Slot<Island>>,
    /// The body's index in its island.
    pub local_index: u32,
    /// The colours that the body's links have taken.
    colours: ColourMask,
}

/// Where a link is kept.
#[derive(Clone, Copy, Debug)]
struct Address {
    /// A dynamic body of the link, through which its island is found.
    body: Slot<Body>,
    /// The link's index in its island.
    local_index: u32,
}

/// The address of each linked constraint, by its slot.
#[derive(Clone, Debug, Default)]
struct Addresses {
    contacts: Vec<Option<Address>>,
    joints: Vec<Option<Address>>,
    custom: Vec<Option<Address>>,
}

impl Addresses {
    /// The entry of a constraint, for which the table grows if need be.
    fn entry(&mut self, constraint: Constraint) -> &mut Option<Address> {
        match constraint {
            Constraint::Contact(pair) => grow_to(&mut self.contacts, pair.index()),
            Constraint::Joint(joint) => grow_to(&mut self.joints, joint.index()),
            Constraint::Custom(custom) => grow_to(&mut self.custom, custom.index()),
        }
    }

    fn set_local_index(&mut self, link: &Link, local_index: usize) {
        if let Some(address) = self.entry(link.constraint) {
            address.local_index = local_index as u32;
        }
    }
}

/// An island that is merged away is kept for its memory if it has room for at most this many links.
const MAX_SPARE_LINKS: usize = 64;

/// Empty islands that are kept for their memory. A clone has none.
#[derive(Debug, Default)]
struct SpareIslands(Vec<Island>);

impl Clone for SpareIslands {
    fn clone(&self) -> Self {
        Self::default()
    }
}

/// The constraint graph, with its islands and colours.
#[derive(Clone, Debug, Default)]
pub(crate) struct Graph {
    pub islands: Pool<Island>,
    /// The islands that are awake. Before linking two bodies, the caller sees to it that both are
    /// awake or both asleep.
    pub awake: SlotSet<Island>,
    /// The islands that are a kinematic body.
    kinematic: SlotSet<Island>,
    /// The node of each body, by its slot.
    nodes: Vec<Node>,
    addresses: Addresses,
    /// The third body of each gear whose carrier moves.
    carriers: FxHashMap<Slot<Joint>, Slot<Body>>,
    spare_islands: SpareIslands,
    /// The latest [`Island::revision`].
    revision: u64,
    scratch: split::Scratch,
}

impl Graph {
    #[inline]
    pub fn node(&self, body: Slot<Body>) -> &Node {
        &self.nodes[body.index()]
    }

    /// Copies a body's dominance and priority into its node.
    pub fn set_dominance_and_priority(&mut self, body: Slot<Body>, desc: &BodyDesc) {
        let node = &mut self.nodes[body.index()];
        (node.dominance, node.priority) = (desc.dominance, desc.priority);
        if let Some(island) = node.island {
            self.edit(island);
        }
    }

    pub fn is_awake(&self, body: Slot<Body>) -> bool {
        self.node(body).island.is_some_and(|island| self.awake.contains(island))
    }

    pub fn awake_islands(&self) -> impl Iterator<Item = (Slot<Island>, &Island)> {
        self.awake.iter().map(|slot| (slot, &self.islands[slot]))
    }

    pub fn awake_kinematic_bodies(&self) -> impl Iterator<Item = Slot<Body>> {
        self.kinematic.intersection(&self.awake).map(|island| self.islands[island].bodies[0])
    }

    /// Adds a body, awake.
    pub fn add_body(&mut self, body: Slot<Body>, kind: BodyKind) {
        *grow_to(&mut self.nodes, body.index()) = Node { kind, ..Node::default() };
        if kind != BodyKind::Static {
            let island = self.new_island();
            self.push_body(island, body);
        }
    }

    /// Removes a body that has no links left.
    pub fn remove_body(&mut self, body: Slot<Body>) {
        let Node { island: Some(slot), local_index, .. } =
            std::mem::take(&mut self.nodes[body.index()])
        else {
            return;
        };
        self.take_body(slot, local_index);
        if self.islands[slot].bodies.is_empty() {
            self.remove_island(slot);
        }
    }

    /// Adds a link, or changes the kernel of one that exists. A link with no dynamic body is
    /// ignored.
    pub fn link(&mut self, constraint: Constraint, bodies: [Slot<Body>; 2], kernel: Kernel) {
        if let Some(address) = *self.addresses.entry(constraint) {
            let island = self.island_of(address.body);
            let Island { links, constraint_counts, .. } = self.edit(island);
            let old = std::mem::replace(&mut links[address.local_index as usize].kernel, kernel);
            constraint_counts[old as usize] -= 1;
            constraint_counts[kernel as usize] += 1;
            return;
        }
        self.add_link(Link::new(constraint, [bodies[0], bodies[1], GROUND], kernel));
    }

    /// Adds the link of a custom constraint that has none, unless no body of it is dynamic.
    pub fn link_custom(&mut self, custom: Slot<CustomConstraint>, bodies: [Slot<Body>; 3]) {
        self.add_link(Link::new(Constraint::Custom(custom), bodies, Kernel::Custom));
    }

    /// Merges the islands of a new link's dynamic bodies, and colours the link.
    fn add_link(&mut self, link: Link) {
        let ends = self.dynamic_ends(&link);
        let Some((&body, others)) = ends.split_first() else { return };
        let mut island = self.island_of(body);
        for &other in others {
            island = self.merge(island, self.island_of(other));
        }
        let colour = self.take_colour(&ends);
        *self.addresses.entry(link.constraint) = Some(Address { body, local_index: 0 });
        self.push_link(island, &Link { colour, ..link });
    }

    /// Replaces the carriers of all gears. A link's colour is not reserved on its carrier, so the
    /// link of each such gear moves to the overflow colour, whose links are solved one by one.
    pub fn set_carriers(&mut self, carriers: impl Iterator<Item = (Slot<Joint>, Slot<Body>)>) {
        let mut old_carriers = std::mem::take(&mut self.carriers);
        for (gear, _) in old_carriers.drain() {
            if let Some(Address { body, .. }) = *self.addresses.entry(Constraint::Joint(gear)) {
                self.edit(self.island_of(body));
            }
        }
        self.carriers = old_carriers;
        for (gear, carrier) in carriers {
            let Some(Address { body, local_index }) =
                *self.addresses.entry(Constraint::Joint(gear))
            else {
                continue;
            };
            let island = self.island_of(body);
            let link = &mut self.edit(island).links[local_index as usize];
            let old = std::mem::replace(link, Link { colour: Colour::OVERFLOW, ..*link });
            self.release_colour(&old);
            self.carriers.insert(gear, carrier);
        }
    }

    /// The carrier of a gear, if it has one that moves.
    pub fn carrier_of(&self, gear: Slot<Joint>) -> Option<Slot<Body>> {
        self.carriers.get(&gear).copied()
    }

    /// Each pair of bodies that a link couples: its first two, and each of those with a third body
    /// or a gear's carrier.
    pub fn couplings(&self, link: &Link) -> impl Iterator<Item = [Slot<Body>; 2]> + Clone {
        let third = match link.constraint {
            Constraint::Joint(joint) if link.colour == Colour::OVERFLOW => self.carrier_of(joint),
            _ => link.ends().nth(2),
        };
        let with_third = third.map(|third| link.bodies.map(|body| [body, third]));
        std::iter::once(link.bodies).chain(with_third.into_iter().flatten())
    }

    /// The link of a constraint. Panics if the constraint is not linked.
    pub fn link_of(&self, constraint: Constraint) -> &Link {
        let address = match constraint {
            Constraint::Contact(pair) => self.addresses.contacts[pair.index()],
            Constraint::Joint(joint) => self.addresses.joints[joint.index()],
            Constraint::Custom(custom) => self.addresses.custom[custom.index()],
        };
        let Address { body, local_index } = address.expect("a link has an address");
        &self.islands[self.island_of(body)].links[local_index as usize]
    }

    pub fn is_linked(&mut self, constraint: Constraint) -> bool {
        self.addresses.entry(constraint).is_some()
    }

    /// Removes the link of a constraint, if it has one. The island is split later, if need be.
    pub fn unlink(&mut self, constraint: Constraint) {
        let Some(Address { body, local_index }) = self.addresses.entry(constraint).take() else {
            return;
        };
        let slot = self.island_of(body);
        let link = self.take_link(slot, local_index as usize);
        self.release_colour(&link);
        if self.dynamic_ends(&link).len() > 1 {
            self.islands[slot].needs_split.get_or_insert(0);
        }
    }

    /// The dynamic ones among a link's bodies.
    fn dynamic_ends(&self, link: &Link) -> arrayvec::ArrayVec<Slot<Body>, 3> {
        link.ends().filter(|&body| self.node(body).kind == BodyKind::Dynamic).collect()
    }

    /// The island of a body. Panics if the body is static.
    pub fn island_of(&self, body: Slot<Body>) -> Slot<Island> {
        self.node(body).island.expect("a dynamic body has an island")
    }

    /// Moves the smaller island into the larger, and returns the larger. The larger keeps its
    /// history, but takes the worse of the two islands' measures of error.
    fn merge(&mut self, a: Slot<Island>, b: Slot<Island>) -> Slot<Island> {
        if a == b {
            return a;
        }
        let larger_first = self.islands[a].bodies.len() >= self.islands[b].bodies.len();
        let (kept, absorbed) = if larger_first { (a, b) } else { (b, a) };
        let mut absorbed = self.remove_island(absorbed);
        absorbed.bodies.iter().for_each(|&body| self.push_body(kept, body));
        absorbed.links.iter().for_each(|link| self.push_link(kept, link));
        let Island { needs_split, history, .. } = &mut self.islands[kept];
        *needs_split = absorbed.needs_split.max(*needs_split);
        history.predicted_error = history.predicted_error.max(absorbed.history.predicted_error);
        history.error = history.error.max(absorbed.history.error);
        history.has_infeasible_joints |= absorbed.history.has_infeasible_joints;
        history.drift = history.drift.max(absorbed.history.drift);
        if (1..=MAX_SPARE_LINKS).contains(&absorbed.links.capacity()) {
            absorbed.bodies.clear();
            absorbed.links.clear();
            self.spare_islands.0.push(Island {
                bodies: absorbed.bodies,
                links: absorbed.links,
                ..Island::default()
            });
        }
        kept
    }

    /// Gives every island a revision that no island of `replaced` has had, so that nothing which was
    /// laid out for that graph is taken for this one.
    pub fn supersede(&mut self, replaced: &Self) {
        self.revision = self.revision.max(replaced.revision) + 1;
        self.islands.slots_mut().iter_mut().for_each(|island| island.revision = self.revision);
    }

    /// Returns an island whose bodies or links are about to change, with a new revision.
    fn edit(&mut self, slot: Slot<Island>) -> &mut Island {
        self.revision += 1;
        self.islands[slot].revision = self.revision;
        &mut self.islands[slot]
    }

    /// Adds an empty island, awake.
    fn new_island(&mut self) -> Slot<Island> {
        let slot = self.islands.insert(self.spare_islands.0.pop().unwrap_or_default());
        self.awake.insert(slot);
        slot
    }

    fn remove_island(&mut self, slot: Slot<Island>) -> Island {
        self.awake.remove(slot);
        self.kinematic.remove(slot);
        self.islands.remove(slot)
    }

    fn push_body(&mut self, island: Slot<Island>, body: Slot<Body>) {
        let node = &mut self.nodes[body.index()];
        (node.island, node.local_index) = (Some(island), self.islands[island].bodies.len() as u32);
        if node.kind == BodyKind::Kinematic {
            self.kinematic.insert(island);
        }
        self.edit(island).bodies.push(body);
    }

    /// Removes a body from its island, whose last body takes the vacated index.
    fn take_body(&mut self, island: Slot<Island>, local_index: u32) -> Slot<Body> {
        let bodies = &mut self.edit(island).bodies;
        let body = bodies.swap_remove(local_index as usize);
        if let Some(&moved) = bodies.get(local_index as usize) {
            self.nodes[moved.index()].local_index = local_index;
        }
        body
    }

    fn push_link(&mut self, island: Slot<Island>, link: &Link) {
        self.addresses.set_local_index(link, self.islands[island].links.len());
        let Island { links, constraint_counts, .. } = self.edit(island);
        links.push(*link);
        constraint_counts[link.kernel as usize] += 1;
    }

    /// Removes a link from its island, whose last link takes the vacated index.
    fn take_link(&mut self, island: Slot<Island>, local_index: usize) -> Link {
        let Island { links, constraint_counts, .. } = self.edit(island);
        let link = links.swap_remove(local_index);
        constraint_counts[link.kernel as usize] -= 1;
        if let Some(&moved) = links.get(local_index) {
            self.addresses.set_local_index(&moved, local_index);
        }
        link
    }
}

#[cfg(test)]
mod tests;
