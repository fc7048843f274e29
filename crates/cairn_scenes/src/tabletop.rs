//! A table of small props at 90 Hz, as in VR. The table's top lies at y = 0.
//!
//! Units are SI. `Scene::new` takes the friction coefficient, the seconds of a run and the camera's
//! view.

use glam::{Quat, Vec3};

use crate::speed::grid;
use crate::{Body, Geometry, JointKind, Pose, Scene};

/// The index of the table's top among the bodies.
const TABLE: usize = 0;
/// The side of a die, in metres.
const DIE_SIDE: f32 = 0.02;
/// The radius of a coin, in metres.
const COIN_RADIUS: f32 = 0.012;
/// The thickness of a coin, in metres.
const COIN_THICKNESS: f32 = 0.002;

/// The indices among the bodies of [`tabletop`] of the top die and the top coin, each of a stack of
/// ten.
pub const STACK_TOPS: [usize; 2] = [14, 24];

fn die(position: Vec3) -> Body {
    Body::new(Geometry::cube(DIE_SIDE), position).weighing(0.01)
}

fn coin(position: Vec3) -> Body {
    Body::new(Geometry::Cylinder(COIN_RADIUS, COIN_THICKNESS), position).weighing(0.007)
}

/// 200 props: stacked and loose dice and coins, books, a drawer and a lever. None sleeps.
pub fn tabletop() -> Scene {
    let mut scene = Scene { rate: 90.0, ..Scene::new(0.5, 60.0, (Vec3::ZERO, 1.3)) }
        .with_floor(1.5)
        .with_walls(1.3, 0.3);
    // Each piece of a stack is a little off centre, as a hand would leave it.
    let askew =
        |i: usize| Vec3::new(0.02 * (i % 3) as f32 - 0.02, i as f32 + 0.5, 0.02 * (i % 2) as f32);
    (0..10).for_each(|i| _ = scene.add(die(Vec3::new(-0.5, 0.0, 0.5) + askew(i) * DIE_SIDE)));
    (0..10).for_each(|i| {
        _ = scene.add(coin(
            Vec3::new(-0.4, 0.0, 0.5) + askew(i) * Vec3::new(DIE_SIDE, COIN_THICKNESS, DIE_SIDE),
        ))
    });
    // Three piles of four books.
    for i in 0..12 {
        let position = Vec3::new(-0.4 + 0.3 * (i % 3) as f32, 0.015 + 0.03 * (i / 3) as f32, -0.5);
        let book = Body::new(Geometry::Box(Vec3::new(0.15, 0.03, 0.22)), position).weighing(0.5);
        scene.add(book.turned(Quat::from_rotation_y(0.04 * i as f32)));
    }

    let board = |position: Vec3, lengths| (Pose::at(position), Geometry::Box(lengths));
    let sides = [Vec3::X, Vec3::NEG_X, Vec3::Z, Vec3::NEG_Z]
        .map(|side| board((side * 0.095).with_y(0.025), (0.2 - side.abs() * 0.19).with_y(0.04)));
    let tray = sides.into_iter().chain([board(Vec3::ZERO, Vec3::new(0.2, 0.01, 0.2))]).collect();
    let drawer = scene.add(
        Body::new(Geometry::Compound(tray), Vec3::new(0.5, 0.015, 0.45))
            .weighing(0.4)
            .moving(Vec3::NEG_X * 0.01),
    );
    scene.join(JointKind::Slider, [TABLE, drawer], Vec3::new(0.5, 0.015, 0.45), Vec3::X);
    let lever = scene
        .add(Body::new(Geometry::Capsule(0.01, 0.2), Vec3::new(0.55, 0.13, -0.2)).weighing(0.2));
    scene.join(JointKind::Brake(0.3), [TABLE, lever], Vec3::new(0.55, 0.03, -0.2), Vec3::Z);

    // The loose dice and coins.
    for (i, place) in grid(13, 0.045, 0.006, &mut fastrand::Rng::with_seed(8)).take(166).enumerate()
    {
        scene.add(if i % 2 == 0 {
            die(place.with_y(0.5 * DIE_SIDE))
        } else {
            coin(place.with_y(0.5 * COIN_THICKNESS))
        });
    }
    scene
}

/// 500 dice and coins above the middle of the table.
pub fn burst() -> Scene {
    let (mut scene, mut rng) = (
        Scene { bodies: Vec::new(), joints: Vec::new(), ..tabletop() },
        fastrand::Rng::with_seed(9),
    );
    for (i, place) in
        grid(10, 0.045, 0.004, &mut fastrand::Rng::with_seed(10)).take(500).enumerate()
    {
        let body =
            if i % 2 == 0 { die(place + Vec3::Y * 0.15) } else { coin(place + Vec3::Y * 0.15) };
        scene.add(
            body.turned(Quat::from_scaled_axis(Vec3::new(rng.f32(), rng.f32(), rng.f32()) * 4.0)),
        );
    }
    scene
}
