//! A far, unconnected body changes no bit of another island's result.

use cairn_physics::glam::Vec3;
use cairn_physics::{BodyId, BodyKind, JointDesc, Material, Waking};
use fastrand::Rng;

use crate::rig::{Part, Rig};

/// Loose and hinged bodies that fly about in a room.
fn flying_bodies(seed: u64) -> (Rig, Vec<BodyId>) {
    let (mut rig, mut rng) = (Rig::on_earth(), Rng::with_seed(seed));
    for side in Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis]) {
        let size = 5.0 - 4.0 * side.abs();
        rig.add(Part::cuboid(size.x, size.y, size.z, 1.0).at(side * 2.5).of_kind(BodyKind::Static));
    }
    let mut bodies: Vec<BodyId> = Vec::new();
    for i in 0..12 {
        let (size, mass) = (0.2 + 0.3 * rng.f32(), 0.2 + 5.0 * rng.f32());
        let part = if rng.bool() { Part::ball(0.5 * size, mass) } else { Part::cube(size, mass) };
        let place = Vec3::new((i % 3) as f32 - 1.0, (i / 6) as f32, (i / 3 % 2) as f32 - 0.5);
        let velocity = (Vec3::new(rng.f32(), rng.f32(), rng.f32()) - 0.5) * 80.0 * rng.f32();
        let body = rig.add(part.at(place).moving(velocity).made_of(Material::new(0.4, rng.f32())));
        if let Some(&last) = bodies.last().filter(|_| rng.u8(..4) == 0) {
            rig.join(
                [last, body],
                place.midpoint(rig.position(last)),
                Vec3::Z,
                JointDesc::revolute,
            );
        }
        bodies.push(body);
    }
    (rig, bodies)
}

/// One far ball bounces in every step. Another is slammed into a wall, so CCD subdivides its step.
#[test]
fn far_balls_that_bounce_and_subdivide_their_steps_change_no_bit() {
    let (far, elastic) = (Vec3::X * 300.0, Material::new(0.0, 1.0));
    for seed in 0..60 {
        let [(mut alone, bodies), (mut rig, _)] = [flying_bodies(seed), flying_bodies(seed)];
        for side in [-0.3, 0.3] {
            let wall = Part::cuboid(0.02, 40.0, 4.0, 1.0).at(far + Vec3::X * side);
            rig.add(wall.of_kind(BodyKind::Static).made_of(elastic.clone()));
        }
        rig.add(Part::ball(0.05, 1.0).at(far).moving(Vec3::X * 80.0).made_of(elastic.clone()));
        let slammed = rig.add(Part::ball(0.05, 1.0).at(far + Vec3::Z));
        for step in 0..20 {
            let force = Vec3::X * [5000.0, -5000.0][step % 2];
            rig.world.apply_force(slammed, force, Vec3::ZERO, Waking::Wake).unwrap();
            [&mut alone, &mut rig].into_iter().for_each(Rig::step);
            assert!(rig.world.stats().parts > alone.world.stats().parts);
            for &body in &bodies {
                assert_eq!(
                    rig.body(body).pose(),
                    alone.body(body).pose(),
                    "seed {seed}, step {step}"
                );
            }
        }
    }
}
