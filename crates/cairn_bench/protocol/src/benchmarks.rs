//! Every benchmark: its scene, and what its result is judged by.

use cairn_scenes::{Scene, box3d, everyday, hard, ragdolls, speed};
use glam::Vec3;

use crate::Cast;

/// What a benchmark is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Group {
    /// Our own scenes, which have a geometric mean of speed.
    Speed,
    /// Box3D's scenes, which have a geometric mean of their own.
    Box3d,
    /// Very small and very large scenes, and others that one figure needs.
    Extra,
    /// Scenes that are run for their error.
    Accuracy,
}

impl Group {
    /// The groups whose geometric means are the headline.
    pub const HEADLINE: [Self; 2] = [Self::Speed, Self::Box3d];

    /// What the tables and the chart call the group.
    pub fn label(self) -> &'static str {
        match self {
            Self::Speed => "own scenes",
            Self::Box3d => "Box3D scenes",
            Self::Extra => "extra scenes",
            Self::Accuracy => "accuracy scenes",
        }
    }

    /// The group's benchmarks.
    pub fn benchmarks(self) -> impl Iterator<Item = &'static Benchmark> {
        ALL.iter().filter(move |benchmark| benchmark.group == self)
    }
}

/// An error that is recomputed from the final poses, so that no engine marks its own work.
#[derive(Clone, Copy)]
pub enum Measure {
    /// How far the last body has sunk.
    Sag,
    /// How far the last body has moved, less this distance.
    Travel(f32),
    /// The deepest overlap, by parry's contact query.
    Overlap,
    /// The widest gap of a joint.
    JointGap,
    /// The number of dynamic bodies that are not over the first body, which is the ground.
    Lost,
    /// The number of casts that differ from a brute-force search with parry.
    Hits,
}

/// A scene to time, and the error to measure at its end.
#[derive(Clone, Copy)]
pub struct Benchmark {
    pub name: &'static str,
    pub group: Group,
    pub scene: fn() -> Scene,
    pub measure: Measure,
    /// The number of steps that are taken before timing starts.
    pub warm_up: usize,
}

const fn benchmark(
    name: &'static str,
    group: Group,
    scene: fn() -> Scene,
    measure: Measure,
) -> Benchmark {
    Benchmark { name, group, scene, measure, warm_up: 0 }
}

/// A warm-up in steps that is long enough for every engine to put resting bodies to sleep.
const SETTLING: usize = 240;

/// Every benchmark, in the order in which they run.
pub const ALL: &[Benchmark] = {
    use {Group::*, Measure::*};
    &[
        benchmark("pyramid_50", Speed, || speed::pyramids(1, 50), Sag),
        benchmark("pyramid_100", Speed, || speed::pyramids(1, 100), Sag),
        benchmark("pyramids", Speed, || speed::pyramids(10, 10), Sag),
        benchmark("ball_pit", Speed, || speed::ball_pit(20, 25), Overlap),
        benchmark("mixed_pile", Speed, || speed::mixed_pile(16, 5000), Overlap),
        benchmark("net", Speed, || speed::net(50), JointGap),
        benchmark("level", Speed, speed::level, Lost),
        Benchmark {
            warm_up: SETTLING,
            ..benchmark("idle", Speed, || speed::idle(50_000, 10_000), Overlap)
        },
        Benchmark { warm_up: 1, ..benchmark("rays", Speed, speed::still_level, Hits) },
        benchmark("large_pyramid", Box3d, box3d::large_pyramid, Sag),
        benchmark("many_pyramids", Box3d, box3d::many_pyramids, Sag),
        benchmark("joint_grid", Box3d, box3d::joint_grid, JointGap),
        benchmark("convex_pile", Box3d, box3d::convex_pile, Overlap),
        benchmark("junkyard", Box3d, box3d::junkyard, Overlap),
        benchmark("washer", Box3d, box3d::washer, Overlap),
        benchmark("rain", Box3d, box3d::rain, JointGap),
        benchmark("trees", Box3d, box3d::trees, Overlap),
        benchmark("large_world", Box3d, box3d::large_world, Overlap),
        Benchmark {
            warm_up: SETTLING,
            ..benchmark("idle_awake_only", Extra, || speed::idle(0, 0), Overlap)
        },
        benchmark("heap", Extra, ragdolls::heap, JointGap),
        benchmark("projectiles", Extra, speed::projectiles, Lost),
        benchmark("twenty", Extra, || speed::mixed_pile(3, 20), Overlap),
        benchmark(
            "balls_10k",
            Extra,
            || Scene { seconds: 2.5, ..speed::ball_pit(32, 10) },
            Overlap,
        ),
        benchmark(
            "balls_100k",
            Extra,
            || Scene { seconds: 2.5, ..speed::ball_pit(100, 10) },
            Overlap,
        ),
        // The cube stops after v²/2μg.
        benchmark("slide", Accuracy, || everyday::slide(22.5), Travel(100.0 / 9.81)),
        benchmark("incline", Accuracy, || everyday::incline(-1.0), Travel(0.0)),
        // The last ball leaves at 2 m/s after one of three seconds.
        benchmark("cradle", Accuracy, everyday::cradle, Travel(4.0)),
        benchmark("tower_10", Accuracy, || hard::tower(10, 1.0, 0.0), Sag),
        benchmark("anvil", Accuracy, || hard::anvil(1e5, 0.5), Overlap),
        benchmark("dice_20", Accuracy, || hard::tower(20, 0.02, 0.0), Sag),
        benchmark("chain", Accuracy, hard::chain, JointGap),
        benchmark("arch", Accuracy, || hard::arch(0.11), Sag),
        benchmark("tower_100", Accuracy, || hard::tower(100, 1.0, 0.0), Sag),
        benchmark("beads", Accuracy, hard::beads, Overlap),
    ]
};

/// The benchmark with this name, or a message that lists the names.
pub fn find(name: &str) -> Result<&'static Benchmark, String> {
    ALL.iter().find(|benchmark| benchmark.name == name).ok_or_else(|| {
        let names: Vec<_> = ALL.iter().map(|benchmark| benchmark.name).collect();
        format!("the benchmarks are {}", names.join(", "))
    })
}

impl Benchmark {
    /// The rays and balls that are cast after each step: from above the level, at up to 60° from
    /// straight down. Only a benchmark that measures hits has any.
    pub fn casts(&self) -> Vec<Cast> {
        let mut rng = fastrand::Rng::with_seed(5);
        let mut spread = |reach: f32, y: f32| {
            Vec3::new((2.0 * rng.f32() - 1.0) * reach, y, (2.0 * rng.f32() - 1.0) * reach)
        };
        let count = if matches!(self.measure, Measure::Hits) { 11_000 } else { 0 };
        let cast = |index| Cast {
            origin: spread(70.0, 15.0),
            direction: spread(1.2, -1.0).normalize(),
            radius: (index >= 10_000).then_some(0.3),
        };
        (0..count).map(cast).collect()
    }
}
