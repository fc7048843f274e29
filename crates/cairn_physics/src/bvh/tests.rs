//! The dynamic tree against a search of all its leaves.

use glam::Vec3A;

use super::*;
use crate::math::PointQuery;

fn depth(tree: &Bvh4, index: usize) -> usize {
    let below = tree.nodes[index].children.into_iter().filter_map(Child::node);
    1 + below.map(|child| depth(tree, child)).max().unwrap_or(0)
}

fn overlapping(tree: &Bvh4, bounds: &Aabb) -> Vec<usize> {
    let mut found = Vec::new();
    _ = tree.visit_overlapping(bounds, |leaf| {
        found.push(leaf);
        ControlFlow::Continue(())
    });
    found.sort_unstable();
    found
}

#[test]
fn searches_agree_with_brute_force_through_any_edits() {
    for seed in 0..30 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (mut tree, mut boxes) = (DynamicTree::default(), vec![None::<Aabb>; 1 << (seed % 10)]);
        let vector = |rng: &mut fastrand::Rng| Vec3A::new(rng.f32(), rng.f32(), rng.f32());
        let anywhere = |rng: &mut fastrand::Rng| Aabb::from_center(20.0 * vector(rng), vector(rng));
        for _ in 0..60 {
            let (mut changes, jumps) = (Vec::new(), rng.f32().powi(3));
            for _ in 0..rng.usize(..=boxes.len()) {
                let leaf = rng.usize(..boxes.len());
                let nudged = boxes[leaf].map(|it| it.shifted_outwards(vector(&mut rng) - 0.5));
                let bounds = nudged.filter(|_| rng.f32() > jumps).unwrap_or(anywhere(&mut rng));
                changes.push((leaf, *boxes[leaf].insert(bounds)));
            }
            tree.update(&changes);
            for _ in 0..rng.usize(..=boxes.len()).min(rng.usize(..=boxes.len())) {
                let leaf = rng.usize(..boxes.len());
                boxes[leaf] = None;
                tree.remove(leaf);
            }
            let living = || boxes.iter().enumerate().filter_map(|(leaf, it)| Some((leaf, (*it)?)));
            for bounds in [anywhere(&mut rng).grown(3.0), Aabb::UNBOUNDED] {
                let expected = living().filter(|it| it.1.intersects(&bounds)).map(|it| it.0);
                assert_eq!(overlapping(&tree, &bounds), expected.collect::<Vec<_>>());
            }
            let (point, mut nearest) = (20.0 * vector(&mut rng), f32::MAX);
            let distance = |it: Aabb| it.center().distance(point);
            tree.search(&PointQuery::new(point), &mut nearest, |leaf, limit| {
                *limit = limit.min(distance(boxes[leaf].unwrap()));
            });
            assert_eq!(nearest, living().map(|it| distance(it.1)).fold(f32::MAX, f32::min));
        }
    }
}

#[test]
fn leaves_that_come_in_a_row_or_at_one_point_make_no_chain() {
    for (spacing, batch) in [(1.0, 1), (1.0, 500), (0.0, 1), (0.0, 500)] {
        let mut tree = DynamicTree::default();
        let leaf = |it| (it, Aabb::from_center(Vec3A::X * spacing * it as f32, Vec3A::splat(0.5)));
        let leaves: Vec<_> = (0..10_000).map(leaf).collect();
        for leaves in leaves.chunks(batch) {
            tree.update(leaves);
        }
        // A full tree of these leaves is 7 nodes deep.
        assert!(depth(&tree, 0) <= 40, "{}", depth(&tree, 0));
        assert!(tree.nodes.len() < leaves.len());
    }
}

#[test]
fn leaves_that_mix_keep_a_tree_that_is_nearly_as_good_as_a_new_one() {
    let (mut rng, mut tree) = (fastrand::Rng::with_seed(1), DynamicTree::default());
    let mut vector = || Vec3A::new(rng.f32(), rng.f32(), rng.f32()) * 2.0 - 1.0;
    let paths: Vec<_> = (0..1000).map(|_| (30.0 * vector(), 0.5 * vector())).collect();
    // The expected cost of a search is in proportion to the area of all the boxes.
    fn area(tree: &Bvh4, index: usize) -> f32 {
        let (node, sides) = (&tree.nodes[index], tree.nodes[index].boxes.total().extents());
        let below = node.children.into_iter().filter_map(Child::node).map(|it| area(tree, it));
        sides.x * sides.y + sides.y * sides.z + sides.z * sides.x + below.sum::<f32>()
    }
    for step in 0..100 {
        let at = |it: usize| Aabb::from_center(paths[it].0 + paths[it].1 * step as f32, Vec3A::ONE);
        tree.update(&Vec::from_iter((0..paths.len()).map(|it| (it, at(it)))));
        let ratio = area(&tree, 0) / area(&Bvh4::new(paths.len(), at), 0);
        assert!(ratio < 1.5, "{ratio} in step {step}");
    }
}

#[test]
fn a_tree_too_deep_for_the_stack_of_a_search_yields_every_leaf_once() {
    let at = |leaf: usize| Aabb::from_point(Vec3A::X * (0..leaf).fold(1e-15, |x, _| 1.05 * x));
    let (tree, mut found) = (Bvh4::new(1400, at), Vec::new());
    assert!(3 * depth(&tree, 0) > Pending::new().capacity());
    tree.search(&PointQuery::new(Vec3A::ZERO), &mut { f32::MAX }, |leaf, _| found.push(leaf));
    found.sort_unstable();
    assert!(found.into_iter().eq(0..1400));
}
