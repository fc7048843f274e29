//! The scenes of grains, for the example `grains` and the gallery.

use std::f32::consts::{FRAC_PI_2, PI, TAU};

use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_scenes::papers::silo::DIAMETER as SILO_DIAMETER;
use cairn_scenes::{Body, BodyKind, Geometry, Look, Scene};

/// The mean diameter of gravel, in metres.
pub const GRAVEL: f32 = 0.02;

/// The volume that a settled grain takes, in cubes of its diameter.
const BULK: f32 = 0.9;

/// Rigid bodies, and the grains among them.
pub struct GrainScene {
    /// The bodies.
    pub scene: Scene,
    /// The resource to insert.
    pub grains: Grains,
    /// An emitter, with its place.
    pub emitter: Option<(GrainEmitter, Transform)>,
    /// A sink, with its place.
    pub sink: Option<(GrainSink, Transform)>,
}

impl GrainScene {
    /// A scene that starts with these grains, of radii up to the `spread` share off the mean.
    fn new(scene: Scene, diameter: f32, spread: f32, places: Vec<Vec3>) -> Self {
        let radii = 0.5 * diameter * (1.0 - spread)..=0.5 * diameter * (1.0 + spread);
        let mut grains = Grains::new(radii.clone())
            .with_capacity(places.len().max(1) as u32)
            .with_friction(scene.friction);
        let (mut rng, layer) = (fastrand::Rng::with_seed(1), 8.0 * diameter);
        grains.add(places.into_iter().map(|place| Grain {
            // Stripes show how the grains flow.
            color: [[222, 184, 124, 255], [176, 98, 66, 255]][(place.y / layer) as usize % 2],
            ..Grain::new(
                place,
                radii.start().lerp(*radii.end(), rng.f32()).clamp(*radii.start(), *radii.end()),
            )
        }));
        Self { scene, grains, emitter: None, sink: None }
    }

    /// Inserts the grains, and spawns the emitter and the sink. Returns those entities.
    pub fn spawn_grains(self, world: &mut World) -> Vec<Entity> {
        world.insert_resource(self.grains);
        let source = GrainSource { velocity: Vec3::NEG_Y, ..default() };
        let emitter = self.emitter.map(|emitter| world.spawn((emitter, source)).id());
        emitter.into_iter().chain(self.sink.map(|sink| world.spawn(sink).id())).collect()
    }
}

/// Places for the first `count` balls that `fit`, layer by layer from y = 0 and within ±`reach`. The
/// lattice is face-centred, and loose enough for each ball to be moved a little at random.
fn lattice(count: usize, diameter: f32, reach: f32, fits: impl Fn(Vec3) -> bool) -> Vec<Vec3> {
    let (pitch, mut rng) = (0.77 * diameter, fastrand::Rng::with_seed(7));
    let end = ((reach - 0.55 * diameter) / pitch) as i32;
    let layer = |y| (-end..=end).flat_map(move |z| (-end..=end).map(move |x| IVec3::new(x, y, z)));
    let cells = (1..).flat_map(layer).filter(|cell| cell.element_sum() % 2 == 0);
    let jitter = |cell: IVec3| {
        cell.as_vec3() * pitch
            + (Vec3::new(rng.f32(), rng.f32(), rng.f32()) - 0.5) * 0.04 * diameter
    };
    cells.map(jitter).filter(|&place| fits(place)).take(count).collect()
}

/// A glass surface of revolution through these points, each a radius and a height.
fn vessel(profile: &[[f32; 2]]) -> Body {
    let rings = profile.len() as u32 - 1;
    let at = |share: f32| Vec2::from(profile[(share * rings as f32).round() as usize]);
    Body::new(Geometry::lathe(32, rings, at), Vec3::ZERO).fixed().drawn(Look::Glass)
}

fn top(places: &[Vec3]) -> f32 {
    places.last().map_or(0.0, |place| place.y)
}

/// Gravel that settles in a square box, about 25 diameters deep.
pub fn bed(count: usize) -> GrainScene {
    let side = (count as f32 * BULK / 27.0).sqrt().max(2.0) * GRAVEL;
    let places = lattice(count, 1.1 * GRAVEL, 0.5 * side, |_| true);
    let scene = Scene::new(0.5, 4.0, (Vec3::Y * 0.25, 1.5 + 1.5 * side));
    GrainScene::new(
        scene.with_floor(10.0 + side).with_walls(side, top(&places) + GRAVEL),
        GRAVEL,
        0.1,
        places,
    )
}

/// The papers' silo, with balls 6 cm across, and a floor that slopes at 30° to an orifice of 10
/// diameters. It is 3.5 m wide for 36,000 balls, and keeps its proportions for other counts.
pub fn silo(count: usize) -> GrainScene {
    let width = 3.5 / SILO_DIAMETER * (count as f32 / 36_000.0).cbrt();
    silo_of(count, width.max(12.0), 10.0, 30f32.to_radians().tan())
}

/// A round silo with a sink under it. `width` and `orifice` are in diameters of a ball, and `slope`
/// is the floor's rise over its run. The bodies are the ground, the silo's floor and its wall.
pub fn silo_of(count: usize, width: f32, orifice: f32, slope: f32) -> GrainScene {
    let [radius, orifice, outlet] = [0.5 * width, 0.5 * orifice, 20.0].map(|it| it * SILO_DIAMETER);
    let floor_at = |distance: f32| outlet + (distance - orifice).max(0.0) * slope;
    let places = lattice(count, SILO_DIAMETER, radius, |place| {
        let distance = place.xz().length();
        distance < 0.99 * radius - 0.5 * SILO_DIAMETER
            && place.y > floor_at(distance) + 0.6 * SILO_DIAMETER
    });
    let (rim, top) = (floor_at(radius), top(&places).max(floor_at(radius)) + 4.0 * SILO_DIAMETER);
    let mut scene =
        Scene::new(0.6, 5.0, (Vec3::Y * 0.5 * top, 2.2 * top.max(2.0 * radius))).with_floor(100.0);
    scene.add(vessel(&[[orifice, outlet], [radius, rim]]));
    scene.add(vessel(&[[radius, rim], [radius, top]]));
    let mut silo = GrainScene::new(scene, SILO_DIAMETER, 0.0, places);
    silo.grains = silo.grains.with_rolling_resistance(0.0);
    silo.sink = Some((
        GrainSink(Vec3::new(100.0, 0.5 * outlet, 100.0)),
        Transform::from_xyz(0.0, 0.25 * outlet, 0.0),
    ));
    silo
}

/// The seconds in which the [`heap`] is poured.
const POURING_TIME: f32 = 6.0;

/// Gravel that is poured on a floor for six seconds, from just above the top of the final heap.
pub fn heap(count: usize) -> GrainScene {
    let height = (count as f32 * BULK / PI).cbrt() * GRAVEL;
    let scene =
        Scene::new(0.5, f64::from(POURING_TIME) + 3.0, (Vec3::Y * 0.5 * height, 7.0 * height));
    let mut heap = GrainScene::new(scene.with_floor(1000.0), GRAVEL, 0.1, Vec::new());
    // At 1 m/s, a site is free again after two steps.
    let rate = count as f32 / POURING_TIME;
    let side = ((rate / 25.0).sqrt() + 1.0) * 1.2 * GRAVEL;
    heap.grains = heap.grains.with_capacity(count as u32);
    heap.emitter = Some((
        GrainEmitter::new(Vec2::splat(side), rate),
        Transform::from_xyz(0.0, height + 4.0 * GRAVEL, 0.0),
    ));
    heap
}

/// Gravel that tumbles in a drum of triangles, which is a third full.
pub fn drum(count: usize) -> GrainScene {
    let radius = (count as f32 * BULK).cbrt().max(5.0) * GRAVEL;
    let center = Vec3::Y * 1.2 * radius;
    let places = lattice(count, 1.1 * GRAVEL, radius, |place| {
        let is_inside = (place - center).xy().length() < 0.98 * radius - 0.6 * GRAVEL;
        is_inside && place.z.abs() < 0.5 * radius - 0.6 * GRAVEL
    });
    let mut scene = Scene::new(0.5, 5.0, (center, 5.0 * radius)).with_floor(100.0);
    let profile =
        [[0.0, -0.5], [1.0, -0.5], [1.0, 0.5], [0.0, 0.5]].map(|point| point.map(|it| it * radius));
    // The Froude number ω²R/g is 0.04, at which grains cascade.
    let spin = Vec3::Z * 0.2 * (9.81 / radius).sqrt();
    let mut drum = vessel(&profile).turned(Quat::from_rotation_x(FRAC_PI_2)).spinning(spin);
    (drum.kind, drum.pose.position) = (BodyKind::Kinematic, center.into());
    scene.add(drum);
    GrainScene::new(scene, GRAVEL, 0.1, places)
}

/// Gravel in the upper half of an hourglass, which is the scene's last body and can be turned.
pub fn hourglass(count: usize) -> GrainScene {
    let bulb = (count as f32 * BULK / 3.0).cbrt().max(8.0) * GRAVEL;
    let (neck, half) = (3.5 * GRAVEL, 2.4 * bulb);
    let radius_at =
        |y: f32| neck.lerp(bulb, (0.5 - 0.5 * (TAU * (y.abs() / half).min(0.5)).cos()).sqrt());
    let center = Vec3::Y * 1.15 * half;
    let places = lattice(count, 1.1 * GRAVEL, bulb, |place| {
        place.y > center.y && place.xz().length() < radius_at(place.y - center.y) - 1.2 * GRAVEL
    });
    let sides = (-8..=8).map(|ring| ring as f32 / 8.0 * half).map(|y| [radius_at(y), y]);
    let profile: Vec<_> = [[0.0, -half]].into_iter().chain(sides).chain([[0.0, half]]).collect();
    let mut scene = Scene::new(0.4, 10.0, (center, 4.2 * half)).with_floor(100.0);
    let mut glass = vessel(&profile);
    (glass.kind, glass.pose.position) = (BodyKind::Kinematic, center.into());
    scene.add(glass);
    GrainScene::new(scene, GRAVEL, 0.1, places)
}

/// A shallow square pit of coarse gravel, 6 cm across.
pub fn pit(count: usize, side: f32) -> GrainScene {
    let diameter = 3.0 * GRAVEL;
    let places = lattice(count, 1.2 * diameter, 0.5 * side, |_| true);
    let mut scene = Scene::new(0.6, 10.0, (Vec3::Y * 0.6, 2.2 * side)).with_floor(100.0);
    for turn in [0.0, 1.0, 2.0, 3.0].map(|quarters| Quat::from_rotation_y(quarters * FRAC_PI_2)) {
        let wall = Geometry::Box(Vec3::new(0.1, 0.4, side + 0.2));
        scene.add(
            Body::new(wall, turn * Vec3::new(0.5 * side + 0.05, 0.2, 0.0)).turned(turn).fixed(),
        );
    }
    GrainScene::new(scene, diameter, 0.2, places)
}
