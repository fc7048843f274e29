//! Islands and colours under random edits, against a brute-force search for components.

use super::*;
use crate::tuning::SPLIT_INTERVAL;

const BODY_COUNT: usize = 40;

/// Bodies 0 and 1 are static and kinematic. Body 2 gets more links than there are colours.
#[test]
fn islands_are_the_connected_groups_and_colours_share_no_body() {
    let (mut rng, mut graph) = (fastrand::Rng::with_seed(1), Graph::default());
    let kinds = [BodyKind::Static, BodyKind::Kinematic];
    (0..BODY_COUNT).for_each(|body| {
        graph.add_body(Slot::new(body), *kinds.get(body).unwrap_or(&BodyKind::Dynamic))
    });
    let mut links: Vec<Option<[usize; 2]>> = vec![None; 400];
    for round in 0..60 {
        let density = [0.03, 0.9, 0.08][round % 3];
        for (index, link) in links.iter_mut().enumerate() {
            let constraint = Constraint::Contact(Slot::new(index));
            let ends = [
                if index % 3 == 0 { 2 } else { rng.usize(..BODY_COUNT) },
                rng.usize(3..BODY_COUNT),
            ];
            if rng.f32() > density {
                graph.unlink(constraint);
                *link = None;
            } else if link.is_none() && ends[0] != ends[1] {
                graph.link(constraint, ends.map(Slot::new), Kernel::Point);
                *link = Some(ends);
            }
        }
        (0..SPLIT_INTERVAL).for_each(|_| graph.split_due_islands(&|_| Default::default()));

        let mut groups: Vec<_> = (0..BODY_COUNT).collect();
        for &[a, b] in links.iter().flatten().filter(|ends| ends[0] >= 2) {
            let (from, to) = (groups[a], groups[b]);
            groups.iter_mut().filter(|group| **group == from).for_each(|group| *group = to);
        }
        let island = |body| graph.node(Slot::new(body)).island;
        assert!(
            (1..BODY_COUNT)
                .all(|a| (1..a).all(|b| (island(a) == island(b)) == (groups[a] == groups[b])))
        );

        let mut taken = std::collections::HashSet::new();
        let all: Vec<_> = graph.awake_islands().flat_map(|(_, island)| &island.links).collect();
        assert_eq!(all.len(), links.iter().flatten().count());
        for link in all.into_iter().filter(|link| link.colour != Colour::OVERFLOW) {
            assert!(
                graph
                    .dynamic_ends(link)
                    .iter()
                    .all(|body| taken.insert((*body, link.colour.index())))
            );
        }
    }
}

/// The island is a square grid, whose bodies have their slots in a random order.
#[test]
fn a_large_island_is_sorted_so_that_most_links_stay_within_a_range_of_its_bodies() {
    const SIDE: usize = 40;
    let (mut cells, mut graph) = (Vec::from_iter(0..SIDE * SIDE), Graph::default());
    fastrand::Rng::with_seed(2).shuffle(&mut cells);
    let mut slots = vec![GROUND; cells.len()];
    graph.add_body(GROUND, BodyKind::Static);
    for (&cell, slot) in cells.iter().zip((1..).map(Slot::new)) {
        graph.add_body(slot, BodyKind::Dynamic);
        slots[cell] = slot;
    }
    let pairs = cells.iter().flat_map(|&cell| [[cell, cell + 1], [cell, cell + SIDE]]);
    let pairs: Vec<_> = pairs.filter(|&[a, b]| b < cells.len() && b % SIDE >= a % SIDE).collect();
    let contact = |index| Constraint::Contact(Slot::new(index));
    for (index, pair) in pairs.iter().enumerate() {
        graph.link(contact(index), pair.map(|cell| slots[cell]), Kernel::Point);
    }
    graph.unlink(contact(0));
    let center = |body: Slot<Body>| {
        let cell = cells[body.index() - 1];
        crate::WorldPoint([(cell % SIDE) as f64, 0.0, (cell / SIDE) as f64].into())
    };
    (0..SPLIT_INTERVAL).for_each(|_| graph.split_due_islands(&center));

    let island = &graph.islands[graph.island_of(slots[0])];
    assert!(
        island.bodies.iter().zip(0..).all(|(&body, index)| graph.node(body).local_index == index)
    );
    for (index, pair) in pairs.iter().enumerate().skip(1) {
        assert_eq!(graph.link_of(contact(index)).bodies, pair.map(|cell| slots[cell]));
    }
    // The four quarters of the grid are joined by one row and one column of links.
    let quarter = |body| graph.node(body).local_index as usize * 4 / cells.len();
    let crossing =
        island.links.iter().filter(|link| quarter(link.bodies[0]) != quarter(link.bodies[1]));
    assert!(crossing.count() <= 2 * SIDE);
}
