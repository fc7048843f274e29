//! Floating, by Archimedes and by the theory of stability.

use std::f32::consts::{PI, TAU};

use cairn_physics::glam::{DVec3, Quat, Vec2, Vec3};
use cairn_physics::{
    BodyId, Effect, FieldDesc, Pose, Shape, Waking, Water, Wave, WaveFunction, Wind, WorldPoint,
    WorldPose,
};

use crate::figures::*;
use crate::rig::*;

const DENSITY: f32 = 1000.0;

fn sea_with(rate: f32, edit: impl FnOnce(&mut Water)) -> Rig {
    let (mut rig, mut water) = (Rig::new(G, rate), Water::default());
    edit(&mut water);
    rig.world.add_field(FieldDesc::new(Effect::Water(water))).unwrap();
    rig
}

fn sea(rate: f32) -> Rig {
    sea_with(rate, |_| {})
}

/// A body whose density is this share of the water's.
fn float(shape: Shape, share: f32) -> Part {
    let mass = shape.mass_properties(share * DENSITY).mass;
    Part::new(shape, mass)
}

fn corners(sides: Vec3) -> Vec<Vec3> {
    (0..8)
        .map(|i| (Vec3::new((i & 1) as f32, (i >> 1 & 1) as f32, (i >> 2) as f32) - 0.5) * sides)
        .collect()
}

/// The triangles of a box with those corners. The last two are its lid.
const BOX: [[u32; 3]; 12] = [
    [0, 2, 1],
    [1, 2, 3],
    [4, 5, 6],
    [5, 7, 6],
    [0, 4, 2],
    [2, 4, 6],
    [1, 3, 5],
    [3, 7, 5],
    [0, 1, 4],
    [1, 5, 4],
    [2, 6, 3],
    [3, 6, 7],
];

/// The x from 0 to 1 at which a rising function has this value.
fn solve(value: f32, function: impl Fn(f32) -> f32) -> f32 {
    (1..24).fold(0.0, |x, bit| {
        Some(x + 0.5f32.powi(bit)).filter(|&it| function(it) < value).unwrap_or(x)
    })
}

fn settle(rig: &mut Rig, body: BodyId, seconds: f32) {
    for _ in 0..(seconds / rig.dt) as u32 {
        rig.step();
        if rig.body(body).is_asleep() {
            return;
        }
    }
    panic!("still at {:?} and {:?}", rig.body(body).pose(), rig.body(body).velocity());
}

#[test]
fn every_shape_falls_asleep_at_archimedes_draught() {
    let lying = Quat::from_rotation_z(PI / 2.0);
    for (size, rate) in [(0.05f32, 30.0), (0.05, 144.0), (1.0, 60.0), (8.0, 30.0)] {
        for share in [0.001, 0.03, 0.4, 0.9] {
            let (sides, r) = (Vec3::new(3.0, 1.0, 4.0) * size, size / 2.0);
            let ball = |h: f32| h * h * (3.0 - 2.0 * h);
            let disc =
                |h: f32| ((1.0 - 2.0 * h).acos() - (1.0 - 2.0 * h) * 2.0 * (h - h * h).sqrt()) / PI;
            let halves = [-1.0, 1.0].map(|x| {
                (Pose::at(Vec3::X * x * size), Shape::cuboid(sides.with_x(size)).unwrap())
            });
            let cases = [
                ("box", Shape::cuboid(sides), Quat::IDENTITY, share),
                ("hull", Shape::convex_hull(&corners(sides)), Quat::IDENTITY, share),
                ("mesh", Shape::trimesh(&corners(sides), &BOX), Quat::IDENTITY, share),
                ("catamaran", Shape::compound(halves), Quat::IDENTITY, share),
                ("disc", Shape::cylinder(2.0 * size, size), Quat::IDENTITY, share),
                ("ball", Shape::sphere(r), Quat::IDENTITY, solve(share, ball)),
                ("log", Shape::cylinder(r, 4.0 * size), lying, solve(share, disc)),
                (
                    "capsule",
                    Shape::capsule(r, 4.0 * size),
                    lying,
                    solve(share, |h| (6.0 * disc(h) + ball(h)) / 7.0),
                ),
            ];
            for (name, shape, turn, draught) in cases {
                let mut rig = sea(rate);
                let body = rig.add(
                    float(shape.unwrap(), share)
                        .turned(Quat::from_rotation_x(0.1) * turn)
                        .at(Vec3::Y * size),
                );
                println!("{name} of {size} m and {share} at {rate} Hz");
                settle(&mut rig, body, 120.0);
                assert_near("draught", (r - rig.position(body).y) / size / draught, 1.0, 0.01);
            }
        }
    }
}

#[test]
fn a_sheet_that_is_thinner_than_its_fall_in_a_step_finds_its_draught() {
    for (side, thickness, rate) in
        [(2.0, 5e-4, 60.0), (2.0, 2e-3, 30.0), (0.3, 1e-4, 60.0), (10.0, 1e-3, 30.0)]
    {
        for (share, height, tilt) in
            [(0.5, 0.1, 0.0), (0.1, -0.05, 0.0), (0.9, 0.0, 0.01), (0.5, 0.2, 0.1)]
        {
            let mut rig = sea(rate);
            let sheet = float(Shape::cuboid(Vec3::new(side, thickness, side)).unwrap(), share);
            let sheet = rig.add(sheet.at(Vec3::Y * height).turned(Quat::from_rotation_x(tilt)));
            println!("{side} by {thickness} m of {share} from {height} m at {rate} Hz");
            settle(&mut rig, sheet, 120.0);
            assert_near("draught", (0.5 - rig.position(sheet).y / thickness) / share, 1.0, 0.01);
        }
    }
}

#[test]
fn a_square_beam_floats_flat_if_light_and_on_its_edge_at_half_the_density() {
    for (side, rate) in [(0.1, 60.0), (1.0, 30.0)] {
        for (share, start, expected) in [(0.1, 35.0f32, 0.0), (0.5, 5.0, 45.0), (0.9, 35.0, 0.0)] {
            let mut rig = sea(rate);
            let shape = Shape::cuboid(Vec3::new(10.0, 1.0, 1.0) * side).unwrap();
            let beam =
                rig.add(float(shape, share).turned(Quat::from_rotation_x(start.to_radians())));
            settle(&mut rig, beam, 120.0);
            let roll = degrees(rig.axis(beam, Vec3::Y), Vec3::Y) % 90.0;
            assert_near("roll", roll.min(90.0 - roll), expected, 0.5);
        }
    }
}

#[test]
fn an_open_boat_with_heavy_cargo_rights_itself_and_displaces_both() {
    for (hull, cargo) in [(100.0, 3000.0), (1.0, 3000.0)] {
        let (mut rig, heel) = (sea(60.0), Quat::from_rotation_z(0.3));
        let boat = Shape::trimesh(&corners(Vec3::new(2.5, 1.0, 5.0)), &BOX[..10]).unwrap();
        let boat = rig.add(Part::new(boat, hull).turned(heel).at(Vec3::Y * 0.3));
        rig.add(
            Part::cuboid(1.0, 0.4, 1.0, cargo)
                .turned(heel)
                .at(Vec3::Y * 0.3 - heel * Vec3::Y * 0.3),
        );
        settle(&mut rig, boat, 60.0);
        assert_at_most("heel", degrees(rig.axis(boat, Vec3::Y), Vec3::Y), 1.0);
        assert_near(
            "draught",
            (0.5 - rig.position(boat).y) * 12.5 * DENSITY / (hull + cargo),
            1.0,
            0.01,
        );
    }
}

#[test]
fn a_light_float_that_is_thrown_in_or_held_under_neither_bursts_nor_jitters() {
    let shapes = [
        Shape::sphere(0.02),
        Shape::sphere(0.5),
        Shape::cuboid(Vec3::new(1.0, 0.01, 1.0)),
        Shape::cone(0.1, 0.3),
    ];
    for shape in shapes.map(Result::unwrap) {
        for (share, rate, height, speed) in
            [(1e-3, 30.0, 2.0, 20.0), (1e-4, 60.0, 1.0, 0.0), (1e-3, 60.0, -3.0, 0.0)]
        {
            let mut rig = sea(rate);
            let part =
                float(shape.clone(), share).turned(Quat::from_rotation_x(0.4)).at(Vec3::Y * height);
            let body = rig.add(part.moving(Vec3::NEG_Y * speed));
            println!("{shape:?} of {share} at {rate} Hz from {height} m");
            // No buoyant body rises faster than a free fall through its own length would make it.
            assert_at_most("rising speed", rig.peak(6.0, |rig| rig.velocity(body).y), 5.0);
            settle(&mut rig, body, 60.0);
        }
    }
}

#[test]
fn a_stone_sinks_at_its_terminal_speed_and_drifts_with_the_current() {
    let mut rig = sea_with(60.0, |water| (water.damping, water.current) = (0.0, Vec3::X * 2.0));
    let stone = rig.add(float(Shape::sphere(0.1).unwrap(), 2.5).at(Vec3::NEG_Y));
    rig.run(8.0);
    // (ρ_stone − ρ)·V·g = ½·ρ·A·v².
    assert_near("sinking", -rig.velocity(stone).y, (1.5 * 4.0 / 3.0 * 0.1 * G * 2.0).sqrt(), 0.005);
    assert_near("drift", rig.velocity(stone).x, 2.0, 0.005);
}

#[test]
fn a_cork_rides_a_wave_that_a_long_ship_ignores() {
    let wave = Wave { amplitude: 0.3, wavelength: 12.0, direction: Vec2::X, speed: 3.0 };
    for is_function in [false, true] {
        let mut rig = sea_with(60.0, |water| match is_function {
            true => {
                water.function =
                    Some(WaveFunction::new(0.3, move |point, time| wave.height_at(point, time)))
            }
            false => water.waves.push(wave),
        });
        let cork = rig.add(float(Shape::cuboid(Vec3::new(0.3, 0.1, 0.3)).unwrap(), 0.5));
        let ship = rig
            .add(float(Shape::cuboid(Vec3::new(24.0, 3.0, 6.0)).unwrap(), 0.5).at(Vec3::Z * 20.0));
        rig.run(5.0);
        let mut heave = 0.0f32;
        let error = rig.peak(5.0, |rig| {
            let phase = TAU * (rig.position(cork).x - 3.0 * rig.world.time() as f32) / 12.0;
            heave = heave.max(rig.position(ship).y.abs());
            (rig.position(cork).y - 0.3 * phase.sin()).abs()
        });
        assert_at_most("the cork's distance from the surface", error, 0.02);
        assert_at_most("the ship's heave", heave, 0.05);
    }
}

#[test]
fn pools_hold_only_what_is_in_them_wherever_they_are() {
    for origin in [DVec3::ZERO, DVec3::splat(-7e6)] {
        let mut rig = Rig::on_earth();
        rig.world.set_origin(WorldPoint(origin)).unwrap();
        let pool = |x: f32, level: f32| {
            let mut pool = FieldDesc::new(Effect::Water(Water::default()));
            pool.region = Shape::cuboid(Vec3::splat(4.0)).ok();
            pool.pose = WorldPose::of(Pose::at(Vec3::new(x, level - 2.0, 0.0)), WorldPoint(origin));
            pool
        };
        // The two overlap, and must not bear twice the weight there.
        let [first, _] =
            [0.0, 3.0].map(|x| pool(x, 1.0)).map(|it| rig.world.add_field(it).unwrap());
        let [alone, shared, outside] = [-1.0, 1.5, 6.0]
            .map(|x| rig.add(float(Shape::sphere(0.2).unwrap(), 0.5).at(Vec3::new(x, 1.3, 0.0))));
        settle(&mut rig, alone, 30.0);
        assert!(rig.position(outside).y < -5.0);
        [alone, shared]
            .into_iter()
            .for_each(|it| assert_near("level", rig.position(it).y, 1.0, 2e-3));

        rig.world.set_field(first, pool(0.0, 1.5)).unwrap();
        settle(&mut rig, alone, 30.0);
        assert_near("raised level", rig.position(alone).y, 1.5, 2e-3);
        assert_near(
            "own mass",
            rig.body(alone).mass_properties().mass,
            500.0 * 4.0 / 3.0 * PI * 0.008,
            1e-3,
        );
        rig.world.remove_field(first);
        rig.run(1.0);
        assert_near("fall", rig.velocity(alone).y, -G, 1e-2);
    }
}

#[test]
fn a_light_float_answers_a_push_by_its_own_mass_and_half_the_displaced() {
    for (sides, mass) in [(Vec3::new(0.6, 0.3, 4.0), 20.0), (Vec3::new(0.5, 0.08, 2.0), 0.5)] {
        for rate in [30.0, 60.0, 240.0] {
            let mut rig = sea(rate);
            let kayak = rig.add(Part::new(Shape::cuboid(sides).unwrap(), mass));
            settle(&mut rig, kayak, 60.0);
            rig.world.apply_impulse(kayak, Vec3::Z * 1.5 * mass, Vec3::ZERO, Waking::Wake).unwrap();
            assert_near("speed", rig.velocity(kayak).z, 1.0, 0.03);
        }
    }
}

#[test]
fn a_shot_slows_under_water_by_the_square_of_its_speed() {
    for (speed, rate) in [(5.0, 30.0), (300.0, 30.0), (300.0, 60.0)] {
        let (mut rig, mut water) = (Rig::new(0.0, rate), Water::default());
        water.damping = 0.0;
        rig.world.add_field(FieldDesc::new(Effect::Water(water))).unwrap();
        let shot = float(Shape::sphere(0.02).unwrap(), 7.8).at(Vec3::NEG_Y);
        let shot = rig.add(shot.moving(Vec3::X * speed));
        rig.run(1.0);
        // v′ = −k·v², where k = ½·ρ·A/((7.8 + ½)·ρ·V).
        let k = 0.375 / (0.02 * 8.3);
        assert_near("speed", rig.velocity(shot).x * (1.0 / speed + k), 1.0, 0.02);
    }
}

#[test]
fn an_open_hull_floats_upside_down_and_keeps_its_own_ballast_dry() {
    let hull = Shape::trimesh(&corners(Vec3::new(2.5, 1.0, 5.0)), &BOX[..10]).unwrap();
    let ballast = (Pose::at(Vec3::NEG_Y * 0.3), Shape::cuboid(Vec3::new(2.0, 0.3, 4.0)).unwrap());
    let laden = Shape::compound([(Pose::IDENTITY, hull.clone()), ballast]).unwrap();
    for (shape, roll, height) in [(hull.clone(), PI, 0.5), (hull, PI, -3.0), (laden, 0.0, 0.3)] {
        let mut rig = sea(60.0);
        let boat = Part::new(shape, 5000.0).turned(Quat::from_rotation_z(roll));
        let boat = rig.add(boat.at(Vec3::Y * height));
        settle(&mut rig, boat, 60.0);
        assert_near("draught", 0.5 - rig.position(boat).y, 0.4, 0.004);
    }
}

#[test]
fn nothing_falls_asleep_while_it_slowly_rises_or_drifts() {
    let mut rig = sea(60.0);
    let breeze = Wind { velocity: Vec3::X * 0.5, ..Wind::default() };
    rig.world.add_field(FieldDesc::new(Effect::Wind(breeze))).unwrap();
    let raft =
        rig.add(float(Shape::cuboid(Vec3::new(3.0, 0.4, 3.0)).unwrap(), 0.05).at(Vec3::Y * 0.18));
    let cube = rig.add(float(Shape::cuboid(Vec3::ONE).unwrap(), 0.999).at(Vec3::NEG_Y * 50.0));
    rig.run(20.0);
    assert!(rig.velocity(raft).x > 0.0 && rig.velocity(cube).y > 0.0);
}
