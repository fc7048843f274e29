//! What the fuzz targets share. No target may panic, hang or run out of memory, whatever its input.

use arbitrary::Arbitrary;
use cairn_physics::glam::Vec3;
use cairn_physics::{Probe, World};

/// A change to a valid file. Random bytes would hardly ever get past its first field.
#[derive(Arbitrary, Debug)]
pub struct Splice {
    at: u16,
    removed: u8,
    inserted: Vec<u8>,
}

/// `file` after these changes.
pub fn spliced(file: &[u8], splices: &[Splice]) -> Vec<u8> {
    let mut file = file.to_vec();
    for Splice { at, removed, inserted } in splices {
        let start = usize::from(*at) % (file.len() + 1);
        // Half the changes keep the length, and so the place of all that follows.
        let removed = if removed % 2 == 0 { inserted.len() } else { usize::from(removed / 2) };
        file.splice(start..file.len().min(start + removed), inserted.iter().copied());
    }
    file
}

/// Steps a world, queries it and empties it. Its bodies must stay finite.
pub fn exercise(mut world: World) {
    for _ in 0..3 {
        world.step(1.0 / 60.0).expect("a valid timestep");
        assert!(world.moved_bodies().all(|body| body.pose().position.is_finite()));
    }
    world.contacts();
    world.probe_all(&Probe::ray(Vec3::new(0.1, 9.0, 0.2), Vec3::NEG_Y), |_| true);
    world.probe(&Probe::point(Vec3::ONE), |_| true);
    let bodies: Vec<_> = world.colliders().map(|collider| collider.body().id()).collect();
    bodies.into_iter().for_each(|body| world.remove_body(body));
    world.step(1.0 / 60.0).expect("a valid timestep");
}
