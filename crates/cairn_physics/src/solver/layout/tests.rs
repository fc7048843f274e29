//! Tests the checks that make the solver's `unsafe` sound: they must refuse an index that two
//! threads could share or that is out of range, and grant the rest.
//!
//! `DisjointStages` checks the body indices of *bundles*, which hold eight constraints in SIMD
//! lanes. The bundles of one *stage* run in parallel, unless the stage is serial. Body 0 is the
//! ground. `SharedTable` lets each body or *record* (a constraint's stored data) be claimed once,
//! for the islands that are *accepted*: those whose results are to be stored.

use super::lanes::{Conflict, Stage};
use super::*;
use crate::Threads;
use crate::parallel::WorkerPool;

const BODY_COUNT: usize = 6;

/// A bundle whose lanes join these pairs of body indices.
fn bundle(pairs: &[[u32; 2]]) -> Lanes {
    let mut lanes = Lanes { count: pairs.len(), ..Lanes::default() };
    for (lane, pair) in pairs.iter().enumerate() {
        [lanes.body_indices[0][lane], lanes.body_indices[1][lane]] = *pair;
    }
    lanes
}

/// A bundle of one gear, with this body as its carrier: the third body, which holds its axles.
fn gear(carrier: u32) -> Lanes {
    Lanes { carrier: NonZeroU32::new(carrier), ..bundle(&[[1, 2]]) }
}

/// Verifies stages with these bundles, all serial or all parallel.
fn verify(serial: bool, stages: &[&[Lanes]]) -> Result<DisjointStages, Conflict> {
    let (mut plan, kernel) = (StagePlan::default(), Kernel::Joint);
    for &bundles in stages {
        let lanes = &mut plan.lanes[kernel as usize];
        let range = lanes.len()..lanes.len() + bundles.len();
        lanes.extend_from_slice(bundles);
        let mut stage = Stage { serial, ..Stage::default() };
        stage.bundles[kernel as usize] = range;
        plan.stages.push(stage);
    }
    // What the working memory held before must not matter.
    DisjointStages::new(Team::SOLO, plan, BODY_COUNT, &mut vec![u64::MAX; BODY_COUNT])
}

#[test]
fn a_body_may_repeat_only_across_stages_in_a_serial_stage_or_as_the_ground() {
    let (first, second) = (bundle(&[[1, 2], [0, 3]]), bundle(&[[4, 0], [5, 2]]));
    assert!(verify(false, &[&[first], &[second]]).is_ok());
    assert!(verify(true, &[&[first, second]]).is_ok());
    assert_eq!(verify(false, &[&[first, second]]).err(), Some(Conflict::Shared(2)));
    assert_eq!(verify(false, &[&[bundle(&[[1, 2], [3, 1]])]]).err(), Some(Conflict::Shared(1)));
}

#[test]
fn a_body_past_the_table_is_refused_even_in_an_unused_lane() {
    let lanes = Lanes { count: 1, ..bundle(&[[1, 2], [0, BODY_COUNT as u32]]) };
    for serial in [false, true] {
        assert_eq!(verify(serial, &[&[lanes]]).err(), Some(Conflict::OutOfRange(BODY_COUNT)));
    }
}

#[test]
fn a_carrier_needs_a_serial_stage_and_a_body_of_the_table() {
    assert!(verify(true, &[&[gear(5)]]).is_ok());
    assert_eq!(verify(false, &[&[gear(5)]]).err(), Some(Conflict::Shared(5)));
    assert_eq!(verify(true, &[&[gear(6)]]).err(), Some(Conflict::OutOfRange(6)));
}

#[test]
#[should_panic(expected = "left == right")]
fn stages_refuse_a_shorter_table_than_they_were_verified_for() {
    let stages = verify(false, &[&[bundle(&[[1, 5]])]]).unwrap();
    let mut bundles = [[()]; KERNEL_COUNT];
    let mut visitors = bundles.each_mut().map(|bundles| Visitor::new(bundles, |_| {}));
    let visitors = visitors.each_mut().map(|visitor| visitor as &mut dyn Visit);
    stages.visit(Team::SOLO, &mut [Twist::ZERO; BODY_COUNT - 1], visitors);
}

#[test]
#[should_panic(expected = "the links of one colour share no dynamic body")]
fn a_miscoloured_graph_is_caught_before_it_is_solved() {
    let mut graph = Graph::default();
    (0..3).for_each(|body| graph.add_body(Slot::new(body), BodyKind::Dynamic));
    for link in 0..2 {
        let bodies = [link, link + 1].map(Slot::new);
        graph.link(Constraint::Contact(Slot::new(link)), bodies, Kernel::Point);
    }
    let island = graph.island_of(Slot::new(0));
    let links = &mut graph.islands[island].links;
    links[1].colour = links[0].colour;
    Layout::default().build(Team::SOLO, &graph, &[island]);
}

/// A bundle whose lanes have these records, with lane `i` in island `i % 2`.
fn with_records(slots: &[u32]) -> Lanes {
    let islands = std::array::from_fn(|lane| lane as u32 % 2);
    let mut lanes = Lanes { count: slots.len(), islands, ..Lanes::default() };
    lanes.slots[..slots.len()].copy_from_slice(slots);
    lanes
}

/// Claims the records of bundles of joints.
fn claim<'a>(
    table: &mut SharedTable<'a, u32>,
    lanes: &'a [Lanes],
    accepted: &'a [bool],
) -> Result<Writer<'a, u32>, Conflict> {
    let lanes = Kernel::ALL.map(|kernel| (kernel == Kernel::Joint).then_some(lanes));
    table.claim_links(lanes, accepted)
}

#[test]
fn a_record_is_claimed_once_and_only_if_it_exists() {
    let (mut entries, mut stamps) = ([0; 6], ClaimStamps::default());
    let [pair, twice, outside] = [[0, 1], [2, 2], [3, 6]].map(|slots| [with_records(&slots)]);
    let mut table = SharedTable::new(&mut entries, &mut stamps);
    assert!(claim(&mut table, &pair, &[true, false]).is_ok());
    assert!(claim(&mut table, &pair, &[false, true]).is_ok());
    assert_eq!(claim(&mut table, &pair, &[false, true]).err(), Some(Conflict::Shared(1)));
    assert_eq!(claim(&mut table, &twice, &[true; 2]).err(), Some(Conflict::Shared(2)));
    assert_eq!(claim(&mut table, &outside, &[true; 2]).err(), Some(Conflict::OutOfRange(6)));
}

#[test]
fn a_body_is_claimed_once_and_only_if_it_exists() {
    let (mut entries, mut stamps) = ([0; 4], ClaimStamps::default());
    let bodies = [0, 3, 1, 2, 2, 4].map(Slot::new);
    let mut table = SharedTable::new(&mut entries, &mut stamps);
    let mut conflict = |accepted| table.claim_bodies(&bodies, &[1, 3, 5, 6], accepted).err();
    assert_eq!(conflict(&[true, false, false]), None);
    assert_eq!(conflict(&[true, false, false]), Some(Conflict::Shared(3)));
    assert_eq!(conflict(&[false, true, false]), Some(Conflict::Shared(2)));
    assert_eq!(conflict(&[false, false, true]), Some(Conflict::OutOfRange(4)));
}

#[test]
fn stamps_keep_neither_the_claims_nor_the_length_of_an_earlier_table() {
    let (mut stamps, bodies) = (ClaimStamps::default(), [0, 1, 2].map(Slot::new));
    for round in 0..1000 {
        let mut entries = vec![0; 2 + round % 2];
        let mut table = SharedTable::new(&mut entries, &mut stamps);
        let mut conflict = |accepted| table.claim_bodies(&bodies, &[0, 1, 2, 3], accepted).err();
        // A claim stamps its entry with the table's epoch, which repeats every 255 tables. Body 0
        // is claimed only in those rounds, where a stale stamp would look like a claim.
        let first = if round % 255 == 0 { &[true, true, false] } else { &[false, true, false] };
        assert_eq!(conflict(first), None);
        assert_eq!(conflict(&[false, true, false]), Some(Conflict::Shared(1)));
        let past_the_end = (round % 2 == 0).then_some(Conflict::OutOfRange(2));
        assert_eq!(conflict(&[false, false, true]), past_the_end);
    }
}

#[test]
fn writers_on_several_threads_reach_exactly_the_entries_that_they_claimed() {
    let (mut entries, mut stamps) = ([0; 7], ClaimStamps::default());
    let (lanes, bodies) = ([with_records(&[1, 2, 3])], [0, 4, 5, 6].map(Slot::new));
    let mut table = SharedTable::new(&mut entries, &mut stamps);
    let writers = [(&[true, false], 10), (&[false, true], 20)]
        .map(|(accepted, mark)| (claim(&mut table, &lanes, accepted).unwrap(), mark));
    let mut body_writer = table.claim_bodies(&bodies, &[1, 2, 4], &[false, true]).unwrap();
    let mut pool = WorkerPool::default();
    let team = pool.team(&Threads(2), 2);
    team.for_each(writers.into_iter(), |(mut writer, mark)| {
        writer.write_links(Team::SOLO, (&[], Kernel::Joint), &[()], 0, |_, mut records| {
            for lane in 0..LANES {
                records.get(lane).into_iter().for_each(|record| *record += mark);
            }
        });
    });
    body_writer
        .write_bodies(team, |place, body| *body += (100 * place.island + place.body_index) as u32);
    assert_eq!(entries, [0, 10, 20, 10, 0, 102, 103]);
}
