//! The constraint graph, kept from step to step: bodies are nodes, contacts and joints are links.
//!
//! It keeps two partitions. *Islands* are the connected groups of dynamic bodies, which sleep and are
//! refined as one. *Colours* are sets of links that share no dynamic body, and so can be solved at
//! the same time. Static and kinematic bodies connect nothing.

mod colour;
mod split;
#[cfg(feature = "serialize")]
pub(crate) mod stored;

pub(crate) use colour::Colour;
use colour::Palette;
use smallvec::SmallVec;

use crate::BodyKind;
use crate::body::Body;
use crate::collision::Pair;
use crate::joint::Joint;
use crate::pool::{Pool, Slot, SlotSet, grow_to};

/// Which of the solver's kernels takes a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kernel {
    Joint,
    /// A contact at one point.
    Point,
    /// A contact at up to four points.
    Face,
    /// A face with a [`Finish`](crate::material::Finish).
    Finished,
}

impl Kernel {
    pub const ALL: [Self; 4] = [Self::Joint, Self::Point, Self::Face, Self::Finished];
    pub const CONTACTS: [Self; 3] = [Self::Point, Self::Face, Self::Finished];
}

/// What a link stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Constraint {
    Contact(Slot<Pair>),
    Joint(Slot<Joint>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Link {
    pub constraint: Constraint,
    pub bodies: [Slot<Body>; 2],
    pub colour: Colour,
    pub kernel: Kernel,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Node {
    pub kind: BodyKind,
    pub dominance: i8,
    /// A kinematic body is an island by itself, and a static one has none.
    pub island: Option<Slot<Island>>,
    /// The body's index in its island.
    pub seat: u32,
    palette: Palette,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Island {
    pub bodies: SmallVec<[Slot<Body>; 2]>,
    pub links: Vec<Link>,
    /// The steps since a link was lost, if the island may have come apart.
    frayed: Option<u32>,
}

/// Where a link is kept.
#[derive(Clone, Copy, Debug)]
struct Address {
    /// A dynamic body of the link, through which its island is found.
    body: Slot<Body>,
    seat: u32,
}

#[derive(Clone, Debug, Default)]
struct Addresses {
    contacts: Vec<Option<Address>>,
    joints: Vec<Option<Address>>,
}

impl Addresses {
    fn of(&mut self, constraint: Constraint) -> &mut Option<Address> {
        match constraint {
            Constraint::Contact(pair) => grow_to(&mut self.contacts, pair.index()),
            Constraint::Joint(joint) => grow_to(&mut self.joints, joint.index()),
        }
    }

    fn reseat(&mut self, link: &Link, seat: usize) {
        if let Some(address) = self.of(link.constraint) {
            address.seat = seat as u32;
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Graph {
    pub islands: Pool<Island>,
    /// The caller sees to it that a new link's bodies are both awake or both asleep.
    pub awake: SlotSet<Island>,
    nodes: Vec<Node>,
    addresses: Addresses,
    scratch: split::Scratch,
}

impl Graph {
    #[inline]
    pub fn node(&self, body: Slot<Body>) -> &Node {
        &self.nodes[body.index()]
    }

    pub fn set_dominance(&mut self, body: Slot<Body>, dominance: i8) {
        self.nodes[body.index()].dominance = dominance;
    }

    pub fn is_awake(&self, body: Slot<Body>) -> bool {
        self.node(body).island.is_some_and(|island| self.awake.contains(island))
    }

    pub fn awake_islands(&self) -> impl Iterator<Item = (Slot<Island>, &Island)> {
        self.awake.iter().map(|slot| (slot, &self.islands[slot]))
    }

    /// Adds a body, awake.
    pub fn add_body(&mut self, body: Slot<Body>, kind: BodyKind) {
        *grow_to(&mut self.nodes, body.index()) = Node { kind, ..Node::default() };
        if kind != BodyKind::Static {
            let island = self.new_island();
            self.seat_body(island, body);
        }
    }

    /// Removes a body that has no links left.
    pub fn remove_body(&mut self, body: Slot<Body>) {
        let Node { island: Some(slot), seat, .. } = std::mem::take(&mut self.nodes[body.index()])
        else {
            return;
        };
        let bodies = &mut self.islands[slot].bodies;
        bodies.swap_remove(seat as usize);
        if let Some(moved) = bodies.get(seat as usize) {
            self.nodes[moved.index()].seat = seat;
        } else if bodies.is_empty() {
            self.drop_island(slot);
        }
    }

    /// Adds a link, or changes its kernel if it is there. Without a dynamic body it is ignored.
    pub fn link(&mut self, constraint: Constraint, bodies: [Slot<Body>; 2], kernel: Kernel) {
        if let Some(address) = *self.addresses.of(constraint) {
            let island = self.island_of(address.body);
            self.islands[island].links[address.seat as usize].kernel = kernel;
            return;
        }
        let (body, island) = match self.dynamic_ends(bodies)[..] {
            [only] => (only, self.island_of(only)),
            [a, b] => (a, self.merge(self.island_of(a), self.island_of(b))),
            _ => return,
        };
        let colour = self.take_colour(bodies);
        let links = &mut self.islands[island].links;
        *self.addresses.of(constraint) = Some(Address { body, seat: links.len() as u32 });
        links.push(Link { constraint, bodies, colour, kernel });
    }

    pub fn is_linked(&mut self, constraint: Constraint) -> bool {
        self.addresses.of(constraint).is_some()
    }

    /// Removes a link if it is there.
    pub fn unlink(&mut self, constraint: Constraint) {
        let Some(Address { body, seat }) = self.addresses.of(constraint).take() else { return };
        let slot = self.island_of(body);
        let links = &mut self.islands[slot].links;
        let link = links.swap_remove(seat as usize);
        if let Some(moved) = links.get(seat as usize) {
            self.addresses.reseat(moved, seat as usize);
        }
        self.release_colour(&link);
        if self.dynamic_ends(link.bodies).len() == 2 {
            self.islands[slot].frayed.get_or_insert(0);
        }
    }

    fn dynamic_ends(&self, bodies: [Slot<Body>; 2]) -> arrayvec::ArrayVec<Slot<Body>, 2> {
        bodies.into_iter().filter(|&body| self.node(body).kind == BodyKind::Dynamic).collect()
    }

    fn island_of(&self, body: Slot<Body>) -> Slot<Island> {
        self.node(body).island.expect("a dynamic body has an island")
    }

    /// Moves the smaller island into the larger, and returns that.
    fn merge(&mut self, a: Slot<Island>, b: Slot<Island>) -> Slot<Island> {
        if a == b {
            return a;
        }
        let larger_first = self.islands[a].bodies.len() >= self.islands[b].bodies.len();
        let (kept, gone) = if larger_first { (a, b) } else { (b, a) };
        let gone = self.drop_island(gone);
        gone.bodies.iter().for_each(|&body| self.seat_body(kept, body));
        gone.links.iter().for_each(|link| self.seat_link(kept, link));
        self.islands[kept].frayed = self.islands[kept].frayed.max(gone.frayed);
        kept
    }

    fn new_island(&mut self) -> Slot<Island> {
        let slot = self.islands.insert(Island::default());
        self.awake.insert(slot);
        slot
    }

    fn drop_island(&mut self, slot: Slot<Island>) -> Island {
        self.awake.remove(slot);
        self.islands.remove(slot)
    }

    fn seat_body(&mut self, island: Slot<Island>, body: Slot<Body>) {
        let (node, bodies) = (&mut self.nodes[body.index()], &mut self.islands[island].bodies);
        (node.island, node.seat) = (Some(island), bodies.len() as u32);
        bodies.push(body);
    }

    fn seat_link(&mut self, island: Slot<Island>, link: &Link) {
        let links = &mut self.islands[island].links;
        self.addresses.reseat(link, links.len());
        links.push(*link);
    }
}

#[cfg(test)]
mod tests;
