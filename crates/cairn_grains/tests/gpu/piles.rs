//! Beds and heaps come to rest, and stay rigid.

use crate::rig::*;

/// Pours a bed between smooth walls, so that its floor bears all its weight. `width` and `depth`
/// are in mean diameters. It must rest without overlap within `seconds`.
#[track_caller]
fn assert_bed_rests(settings: GrainSettings, width: f32, depth: f32, seconds: f32) {
    let (least, greatest) = settings.radii.clone().into_inner();
    let mut rig = Rig::new(settings);
    let diameter = least + greatest;
    // A lattice has a grain in each cube of 1.06 greatest diameters, and a bed one in 0.85 d³.
    let height = depth * diameter * (2.12 * greatest / diameter).powi(3) / 0.85;
    let mut walls = rig.collider(tub(width * diameter, height));
    walls.material.friction_combine = cairn_physics::Combine::Min;
    walls.material.dynamic_friction = 0.0;
    rig.body(BodyDesc::new(BodyKind::Static), walls, Pose::IDENTITY);
    rig.fill(Vec3::ZERO, Vec3::new(width * diameter, height, width * diameter));
    for _ in 0..16 {
        rig.run(seconds / 16.0);
        if median_speed(&rig.copy()) < 5e-4 && rig.grains.stats().max_overlap < 0.019 {
            break;
        }
    }

    let (grains, stats) = (rig.copy(), rig.grains.stats());
    let top = quantile(grains.iter().map(|grain| grain.position.y), 1.0) / diameter;
    let (speed, overlap) = (median_speed(&grains), max_overlap(&grains));
    println!("{} grains, {top} d deep: {speed} m/s, overlap {overlap}", grains.len());
    assert!(top >= 0.85 * depth && grains.iter().all(|grain| grain.position.y > 0.0));
    assert!(speed < 1e-3 && overlap < 0.02 && stats.max_overlap < 0.02);
    assert!(stats.max_overlap >= overlap - 1e-4 && stats.refused + stats.lost == 0);
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_bed_25_diameters_deep_rests_without_overlap() {
    assert_bed_rests(gravel(), 6.5, 30.0, 6.0);
}

#[test]
#[ignore = "needs a GPU adapter"]
fn so_does_one_of_equal_marbles() {
    assert_bed_rests(marbles(0.5), 5.5, 30.0, 6.0);
}

#[test]
#[ignore = "needs a GPU adapter"]
fn so_does_one_twice_as_deep() {
    assert_bed_rests(gravel(), 4.8, 60.0, 12.0);
}

#[test]
#[ignore = "needs a GPU adapter"]
fn so_does_one_of_sand_or_of_boulders() {
    for radius in [0.001, 0.3] {
        let settings =
            GrainSettings { capacity: 2048, ..GrainSettings::with_radii(radius..=1.2 * radius) };
        assert_bed_rests(settings, 4.0, 30.0, 6.0 * (radius / R).sqrt());
    }
}

#[test]
#[ignore = "needs a GPU adapter"]
fn so_does_one_of_very_mixed_sizes() {
    let settings = GrainSettings { capacity: 4096, ..GrainSettings::with_radii(R..=3.0 * R) };
    assert_bed_rests(settings, 5.0, 22.0, 8.0);
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_heap_keeps_its_slope() {
    let mut rig = Rig::with_floor(gravel());
    let (mut emitter, source) =
        (Emitter::default(), Source { velocity: Vec3::NEG_Y * 0.4, ..Source::default() });
    for step in 0..360 {
        let height = 0.05 + 0.14 * (step as f32 / 360.0).cbrt();
        let spout = Region::new(Pose::at(Vec3::Y * height), Vec3::new(0.12, 0.0, 0.12));
        rig.grains.pour(&mut emitter, &spout, &source, 5.0, &rig.world).unwrap();
        rig.step();
    }
    // A cone of slope s and volume V has its centre of mass at a quarter of ∛(3·V·s²/π).
    let slope = |grains: &[Grain]| {
        let volume = grains.len() as f32 * std::f32::consts::FRAC_PI_6 * D.powi(3) / 0.57;
        let height =
            4.0 * grains.iter().map(|grain| grain.position.y).sum::<f32>() / grains.len() as f32;
        (height.powi(3) * std::f32::consts::PI / (3.0 * volume)).sqrt().atan().to_degrees()
    };
    rig.run(2.0);
    let before = slope(&rig.copy());
    rig.run(3.0);
    let grains = rig.copy();
    println!("{} grains: {before}°, then {}°", grains.len(), slope(&grains));
    // Rounded gravel and dry sand lie at 25° to 35°.
    assert_near(before, 30.0, 6.0);
    assert_near(slope(&grains), before, 0.1);
    assert!(median_speed(&grains) < 1e-3);
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_run_repeats_to_the_bit() {
    let run = || {
        let mut rig = Rig::with_floor(gravel());
        rig.fill(Vec3::ZERO, Vec3::splat(0.2));
        let ball = rig.release(Shape::sphere(0.05).unwrap(), Pose::at(Vec3::Y * 0.3), 1.0);
        rig.run(0.6);
        (rig.copy(), rig.position(ball))
    };
    assert!(run() == run());
}
