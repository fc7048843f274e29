//! Greedy edge colouring of the constraint graph, kept up to date as links come and go.
//!
//! A *link* is an edge of the graph: a contact, a joint or a custom constraint. These methods write
//! only the colour mask of each body's node.

use super::{Graph, Link};
use crate::body::Body;
use crate::pool::Slot;

/// A set of links that share no dynamic body. A PGS iteration visits the colours in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Colour(u8);

/// The colours that one body's links have taken, a bit for each.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ColourMask(u64);

impl Colour {
    /// The colour of links that found every other colour taken, and of gears with a carrier (a
    /// third body that holds their axles). These links may share bodies, and are solved one by one.
    pub const OVERFLOW: Self = Self(u64::BITS as u8);

    /// How many colours there are, the overflow included.
    pub const COUNT: usize = Self::OVERFLOW.index() + 1;

    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// The colour's bit in a [`ColourMask`]. The overflow has none.
    fn bit(self) -> u64 {
        1u64.checked_shl(self.0.into()).unwrap_or(0)
    }
}

impl Graph {
    /// Chooses a colour for a new link, and marks it as taken on `ends`, the link's dynamic bodies.
    pub(super) fn take_colour(&mut self, ends: &[Slot<Body>]) -> Colour {
        let free = !ends.iter().fold(0, |taken, &body| taken | self.node(body).colours.0);
        // A link with only one dynamic body, such as a contact with the floor, takes the highest
        // free colour. The link then comes last in an iteration, so that nothing is left pressed
        // into the floor.
        let colour = match ends.len() {
            _ if free == 0 => Colour::OVERFLOW,
            1 => Colour(free.ilog2() as u8),
            _ => Colour(free.trailing_zeros() as u8),
        };
        ends.iter().for_each(|body| self.nodes[body.index()].colours.0 |= colour.bit());
        colour
    }

    /// Gives a link the colour with this index, if its dynamic bodies, the `ends`, have it free.
    /// This restores the colours of a snapshot.
    #[cfg(feature = "serialize")]
    pub(super) fn claim_colour(&mut self, ends: &[Slot<Body>], index: u8) -> Option<Colour> {
        let colour = Some(Colour(index)).filter(|colour| colour.index() < Colour::COUNT)?;
        for body in ends {
            let colours = &mut self.nodes[body.index()].colours.0;
            (*colours & colour.bit() == 0).then(|| *colours |= colour.bit())?;
        }
        Some(colour)
    }

    /// Marks a link's colour as free on its bodies.
    pub(super) fn release_colour(&mut self, link: &Link) {
        for body in link.ends() {
            self.nodes[body.index()].colours.0 &= !link.colour.bit();
        }
    }
}
