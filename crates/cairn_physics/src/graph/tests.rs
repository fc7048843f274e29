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
