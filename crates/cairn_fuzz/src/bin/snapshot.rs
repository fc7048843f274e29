//! Fuzzes stored worlds: each is refused, or can be stepped. The changes are made to the serialised
//! world itself, so that a snapshot's checksum does not stop them.
//!
//! ```sh
//! cargo fuzz run --fuzz-dir crates/cairn_fuzz -O -s none snapshot
//! ```

#![no_main]

use std::sync::LazyLock;

use cairn_fuzz::{Splice, exercise, spliced};
use cairn_physics::glam::Vec3;
use cairn_physics::*;

/// A small world with something in every table.
fn sample() -> Result<World, Error> {
    let mut world = World::new();
    let hills = Shape::heightfield(&[vec![0.1, 0.0], vec![0.0, 0.2]], Vec3::new(8.0, 1.0, 8.0))?;
    for ground in [hills, Shape::half_space(Vec3::Y)?] {
        world.add_collider(world.ground(), ColliderDesc::new(ground))?;
    }
    let hull = Shape::convex_hull(&[Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::Z])?;
    let shapes = [Shape::cuboid(Vec3::ONE)?, Shape::sphere(0.5)?, hull, Shape::cylinder(0.5, 1.0)?];
    let mut bodies = Vec::new();
    for (i, shape) in shapes.into_iter().enumerate() {
        let kind = if i == 3 { BodyKind::Kinematic } else { BodyKind::Dynamic };
        let place = Pose::at(Vec3::new(0.99 * i as f32 - 1.5, 0.6, 0.0));
        bodies.push(world.add_body(BodyDesc::new(kind), place, Velocity::ZERO)?);
        let mut collider = ColliderDesc::new(shape);
        (collider.events, collider.material.rolling_resistance) = (true, 0.01 * (i % 2) as f32);
        collider.impacts = Some(ImpactThreshold { speed: 0.1, impulse: 0.0 });
        collider.role = if i == 3 { Role::Sensor } else { Role::Solid };
        world.add_collider(bodies[i], collider)?;
    }
    let hinge = JointDesc::revolute([Pose::at(Vec3::X * 0.5), Pose::at(Vec3::X * -0.5)])
        .with(Coordinate::Angular(Axis::X), Rule::Limit { min: -1.0, max: 1.0 });
    world.add_joint([bodies[0], bodies[1]], hinge)?;
    (0..20).try_for_each(|_| world.step(1.0 / 60.0))?;
    Ok(world)
}

/// The serialised sample. It has no field names, so that more changes fall on values.
static FILE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let file = rmp_serde::to_vec(&sample().expect("a valid world")).expect("plain data");
    rmp_serde::from_slice::<World>(&file).expect("the sample can be read");
    file
});

libfuzzer_sys::fuzz_target!(|splices: Vec<Splice>| {
    if let Ok(world) = rmp_serde::from_slice(&spliced(&FILE, &splices)) {
        exercise(world);
    }
});
