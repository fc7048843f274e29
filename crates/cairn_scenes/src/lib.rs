//! Every scene once, as plain data, for the tests, the gallery and the benchmarks.
//!
//! Sizes are full lengths in metres. Scenes run at 60 Hz with sleeping off unless they say
//! otherwise, and only the experiments of Anitescu, Tasora and Hart in [`papers`] touch a solver
//! setting.

pub mod box3d;
mod engine;
pub mod everyday;
pub mod extremes;
pub mod games;
mod geometry;
pub mod hard;
pub mod machines;
pub mod papers;
pub mod ragdolls;
mod run;
mod scene;
pub mod showcase;
pub mod speed;
pub mod tabletop;
mod wave;

pub use cairn_physics::{BodyKind, Pose, Velocity, glam};
pub use geometry::{Geometry, Mesh};
use papers::{disks, shaker, silo, sliding};
pub use run::Run;
pub use scene::{Body, Freedom, Joint, JointKind, Look, Pull, Scene, Shake, Tone};
pub use wave::Wave;

/// A scene by name.
#[derive(Clone, Copy)]
pub struct Entry {
    /// The scene's name on command lines.
    pub name: &'static str,
    /// One line on what the scene shows.
    pub about: &'static str,
    /// Builds the scene.
    pub build: fn() -> Scene,
}

const fn entry(name: &'static str, about: &'static str, build: fn() -> Scene) -> Entry {
    Entry { name, about, build }
}

/// The scenes of the gallery. "Algorithm 1" is the method of Anitescu and Tasora, and "LCP3" is the
/// convex method of Anitescu and Hart.
pub const CATALOGUE: &[Entry] = &[
    entry("shapes", "every kind of collider, falling around a pyramid", showcase::shapes),
    entry("joints", "every kind of joint", showcase::joints),
    entry(
        "wrecking_ball",
        "a ball on a chain brings down an arch and a tower",
        showcase::wrecking_ball,
    ),
    entry("marble_run", "fast marbles loop the loop, and wind down a funnel", games::marble_run),
    entry("dice_cup", "a dozen dice in a thin cup that is shaken hard", games::dice_cup),
    entry("pinball", "three balls among bumpers and flippers", games::pinball),
    entry("slide", "a cube slides to a stop from 10 m/s", || everyday::slide(22.5)),
    entry("incline", "a cube holds on a slope one degree short of slipping", || {
        everyday::incline(-1.0)
    }),
    entry("bowling", "a ball skids, then rolls at 5/7 of its speed", everyday::bowling),
    entry("bounce", "a perfectly elastic ball", || everyday::bounce(0.25, 2.0, 1.0)),
    entry("tower_10", "ten cubes, each a little off centre", || hard::tower(10, 1.0, 0.0)),
    entry("pendulum", "a rod on a hinge", || everyday::pendulum(10.0)),
    entry("cradle", "an impact passes through four touching balls", everyday::cradle),
    entry("anvil", "100 tonnes dropped on one kilogram", || hard::anvil(1e5, 0.5)),
    entry("tower_100", "a hundred cubes", || hard::tower(100, 1.0, 0.0)),
    entry("dice_20", "twenty 2 cm dice", || hard::tower(20, 0.02, 0.0)),
    entry("chain", "a tonne swings on twenty 1 kg links", hard::chain),
    entry("arch", "a dry stone arch, 3% thicker than the thinnest that can stand", || {
        hard::arch(0.11)
    }),
    entry("beads", "1,000 beads of 26 mm in a narrow box", hard::beads),
    entry("four_bar", "a crank drives a rocker through a coupler", machines::four_bar),
    entry("slider_crank", "a crank lifts a heavy piston", machines::slider_crank),
    entry("gear_train", "three gears and a rack", machines::gear_train),
    entry("geneva", "a pin indexes a slotted wheel by contact", machines::geneva),
    entry("pyramid_20", "a flat pyramid of 210 cubes", || speed::pyramids(1, 20)),
    entry("pyramid_50", "a flat pyramid of 1,275 cubes", || speed::pyramids(1, 50)),
    entry("pyramid_100", "a flat pyramid of 5,050 cubes", || speed::pyramids(1, 100)),
    entry("pyramids", "a hundred pyramids of 55 cubes", || speed::pyramids(10, 10)),
    entry("ball_pit", "10,000 balls fall into a pit", || speed::ball_pit(20, 25)),
    entry("mixed_pile", "5,000 cubes, balls, capsules and icosahedra", || {
        speed::mixed_pile(16, 5000)
    }),
    entry("net", "50 × 50 balls on ball joints", || speed::net(50)),
    entry("level", "2,000 props rain on 200,000 triangles of hills", speed::level),
    entry("projectiles", "1,000 bullets at 200 m/s among 1,000 crates", speed::projectiles),
    entry("heap", "a hundred jointed figures in a heap", ragdolls::heap),
    entry("tabletop", "200 small props at 90 Hz, with a drawer and a lever", tabletop::tabletop),
    entry("one_point", "5,000 bodies spawned at one point", || extremes::one_point(5000)),
    entry("slab_on_balls", "one body touches 10,000", || extremes::slab_on_balls(100)),
    entry("long_chain", "a chain of 10,000 links", || extremes::long_chain(10_000)),
    entry("all_sizes", "cubes from 1 mm to 10 km", extremes::all_sizes),
    entry("ricochet", "two bodies at 1,000 km/s in a closed room", extremes::ricochet),
    entry("far_tower", "a tower 10 km from the origin", extremes::far_tower),
    entry("shaker", "Algorithm 1: three large balls rise through 1,500 in a shaken box", || {
        shaker::shaker(1500, shaker::Shake::STRONG, 40)
    }),
    entry("silo", "Algorithm 1: 36,000 balls drain from a funnel", || silo::silo(36_000)),
    entry("small_silo", "Algorithm 1: 8,000 balls drain through a hole in a flat floor", || {
        silo::flat_silo(8000, 18.0, 7.0)
    }),
    entry("particle", "Algorithm 1: a thrown particle lands and slides", sliding::thrown),
    entry("lift_off", "Algorithm 1: a sliding particle hops", || sliding::particle(0.0, 0.001)),
    entry("painleve", "Algorithm 1: a sliding bar digs in, and stays finite", || {
        sliding::bar(0.003125)
    }),
    entry("cannonballs_21", "LCP3: a stack of 21 slippery disks spreads", || {
        disks::cannonballs(6, 0.05)
    }),
    entry("cannonballs_136", "LCP3: a stack of 136 disks", || disks::cannonballs(16, 0.2)),
    entry("cannonballs_210", "LCP3: a stack of 210 disks that friction holds", || {
        disks::cannonballs(20, 0.6)
    }),
    entry("brazil_nut", "LCP3: a large disk rises through 200 inelastic ones", || {
        disks::brazil_nut(200, 0.0)
    }),
    entry("bouncing_nut", "LCP3: a large disk rises through 269 that bounce", || {
        disks::brazil_nut(269, 0.5)
    }),
];

/// All named scenes: the [`CATALOGUE`], and then [Box3D's benchmarks](box3d::SCENES).
pub fn entries() -> impl Iterator<Item = &'static Entry> {
    CATALOGUE.iter().chain(box3d::SCENES)
}

/// The entry with this name, or a message that lists the names.
pub fn find(name: &str) -> Result<&'static Entry, String> {
    entries().find(|entry| entry.name == name).ok_or_else(|| {
        let names: Vec<_> = entries().map(|entry| entry.name).collect();
        format!("there is no scene \"{name}\"; the scenes are {}", names.join(", "))
    })
}
