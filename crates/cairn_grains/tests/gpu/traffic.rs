//! Adding, counting and removing grains, and bad input.

use crate::rig::*;

fn zone(kind: ZoneKind, center: Vec3, size: Vec3, user_data: u64) -> Zone {
    Zone { region: Region::new(Pose::at(center), size), kind, user_data }
}

#[test]
#[ignore = "needs a GPU adapter"]
fn an_emitter_keeps_its_rate_and_a_thin_sink_takes_every_grain() {
    let mut rig = Rig { delay: 3, ..Rig::new(gravel()) };
    rig.zones.push(zone(ZoneKind::Sink, Vec3::NEG_Y * 5.0, Vec3::new(5.0, 0.0, 5.0), 7));
    let (mut emitter, spout) =
        (Emitter::default(), Region::new(Pose::IDENTITY, Vec3::new(0.3, 0.0, 0.3)));
    let source = Source { velocity: Vec3::NEG_Y, color: [1, 2, 3, 4], ..Source::default() };
    rig.watch(1.0, |rig| {
        rig.grains.pour(&mut emitter, &spout, &source, 12.25, &rig.world).unwrap()
    });
    assert!(
        rig.copy().iter().all(|it| it.color == source.color && gravel().radii.contains(&it.radius))
    );
    rig.run(1.5);
    assert_eq!(rig.copy().len(), 0);
    assert_eq!(rig.grains.drain_zone_counts().map(|(_, count)| count).sum::<u32>(), 735);
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_flat_sink_takes_grains_at_every_speed() {
    let mut rig = Rig::new(gravel());
    rig.zones.push(zone(ZoneKind::Sink, Vec3::ZERO, Vec3::new(5.0, 0.0, 5.0), 7));
    rig.fill(Vec3::Y * 0.001, Vec3::splat(0.25));
    rig.run(0.3);
    assert_eq!(rig.copy().len(), 0);
}

#[test]
#[ignore = "needs a GPU adapter"]
fn sensors_count_what_a_copy_has() {
    let mut rig = Rig::with_floor(gravel());
    rig.fill(Vec3::ZERO, Vec3::splat(0.2));
    let region = Region::new(
        Pose::new(Vec3::X * 0.05, Quat::from_rotation_z(0.5)),
        Vec3::new(0.1, 0.2, 0.3),
    );
    rig.zones = vec![
        zone(ZoneKind::Sensor, Vec3::Y * 9.0, Vec3::ONE, 1),
        Zone { region, kind: ZoneKind::Sensor, user_data: 2 },
    ];
    rig.step();
    let is_inside = |grain: &&Grain| {
        Vec3::from(region.pose.inverse_transform_point(grain.position.into()))
            .abs()
            .cmple(0.5 * region.size)
            .all()
    };
    let inside = rig.copy().iter().filter(is_inside).count() as u32;
    assert!(inside > 50);
    assert_eq!(rig.grains.drain_zone_counts().collect::<Vec<_>>(), [(1, 0), (2, inside)]);
}

#[test]
#[ignore = "needs a GPU adapter"]
fn grains_are_refused_where_there_is_no_room() {
    let mut rig = Rig::with_floor(GrainSettings { capacity: 100, ..marbles(0.5) });
    rig.add([Grain::new(Vec3::Y * R, R); 50]);
    rig.add([Grain::new(Vec3::new(1.0, 0.5 * R, 0.0), R)]);
    rig.step();
    assert_eq!((rig.copy().len(), rig.copy()[0].id, rig.grains.stats().refused), (1, 0, 50));
    rig.add((1..=500).map(|i| Grain::new(Vec3::new(D * i as f32, R, 0.0), R)));
    rig.run(0.1);
    assert_eq!((rig.grains.stats().count, rig.grains.stats().refused), (100, 451));
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_grain_that_leaves_the_range_is_lost() {
    let mut rig = Rig::new(marbles(0.5));
    rig.set_gravity(Vec3::ZERO);
    let edge = Vec3::X * (marbles(0.5).range() - 1.0);
    rig.add([Grain { velocity: Vec3::X * 1000.0, ..Grain::new(edge, R) }, Grain::new(-edge, R)]);
    rig.run(0.1);
    assert_eq!((rig.grains.stats().count, rig.grains.stats().lost), (1, 1));
}

#[test]
#[ignore = "needs a GPU adapter"]
fn bad_input_is_refused_by_name_and_changes_nothing() {
    let mut rig = Rig::new(marbles(0.5));
    let good = Grain::new(Vec3::ZERO, R);
    for (bad, name) in [
        (Grain { radius: 2.0 * R, ..good }, "radius"),
        (Grain { position: Vec3::NAN, ..good }, "position"),
        (Grain { position: Vec3::X * 1e4, ..good }, "position"),
        (Grain { velocity: Vec3::INFINITY, ..good }, "velocity"),
    ] {
        assert!(rig.grains.add([good, bad], &rig.world).unwrap_err().to_string().contains(name));
    }
    for size in [Vec3::splat(100.0), Vec3::NAN, -Vec3::ONE] {
        assert!(
            rig.grains
                .fill(&Region::new(Pose::IDENTITY, size), &Source::default(), &rig.world)
                .is_err()
        );
    }
    rig.step();
    assert!(rig.copy().is_empty());
    for (bad, name) in [
        (GrainSettings { capacity: u32::MAX, ..gravel() }, "capacity"),
        (GrainSettings { density: 0.0, ..gravel() }, "density"),
        (GrainSettings::with_radii(R..=9.0 * R), "radius"),
        (GrainSettings::with_radii(f32::NAN..=R), "radius"),
    ] {
        assert!(
            Grains::new(&GPU, bad, rig.world.origin()).err().unwrap().to_string().contains(name)
        );
    }
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_lost_device_is_an_error() {
    let (gpu, mut rig) = (Gpu::request().unwrap(), Rig::with_floor(gravel()));
    rig.grains = Grains::new(&gpu, gravel(), rig.world.origin()).unwrap();
    rig.fill(Vec3::ZERO, Vec3::splat(0.1));
    rig.run(0.1);
    rig.grains.step(&rig.world, DT, &[]).unwrap();
    gpu.device.destroy();
    let mut frames =
        (0..10_000).map(|_| rig.grains.step(&rig.world, DT, &[]).and_then(|()| rig.grains.wait()));
    assert!(frames.find_map(Result::err).unwrap().to_string().contains("GPU device"));
}

#[test]
#[ignore = "needs a GPU adapter"]
fn steps_are_timed_where_the_device_has_timestamps() {
    let mut rig = Rig::with_floor(gravel());
    rig.fill(Vec3::ZERO, Vec3::splat(0.1));
    rig.step();
    let has_timestamps = GPU.device.features().contains(wgpu::Features::TIMESTAMP_QUERY);
    assert_eq!(rig.grains.stats().gpu_time.is_some_and(|time| !time.is_zero()), has_timestamps);
}
